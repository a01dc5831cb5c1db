//! What a member can do.

use std::time::Duration;

use hyper::Method;
use protocol::{
    Activity, Cause, Draft, Hit, MarkShown, Name, Recall, Remember, Seq, Status, StatusUpdate, Step, Unit,
    api::{Activities, Identity, Inbox, InboxQuery, Progress, Remembered, TeamQuery},
};

use crate::{
    Client, Result,
    http::{PATIENCE, to_json},
    mask::masked,
    new_key,
};

const MEMORY_PATIENCE: Duration = Duration::from_secs(90);
const IDS_PER_REQUEST: usize = 10_000;
const ACTIVITY_BYTES_PER_REQUEST: usize = 256 << 10;

impl Client {
    pub async fn me(&self) -> Result<Identity> {
        self.get("/v1/me", &()).await
    }

    /// Sends a message, and gives its id once it is in the journal.
    pub async fn send(&self, draft: &Draft) -> Result<Seq> {
        self.send_once(&new_key(), draft).await
    }

    /// Like [`Self::send`], but a repeat with the same key sends nothing and gets the first verdict.
    pub async fn send_once(&self, key: &str, draft: &Draft) -> Result<Seq> {
        self.command("/v1/messages", key, draft).await
    }

    pub async fn acknowledge(&self, id: Seq) -> Result<()> {
        self.command(&format!("/v1/messages/{id}/ack"), &new_key(), &()).await.map(drop)
    }

    /// How far a message that I sent has come with each recipient.
    pub async fn receipts(&self, id: Seq) -> Result<Vec<Progress>> {
        self.get(&format!("/v1/messages/{id}/receipts"), &()).await
    }

    /// My unread mail, changing nothing.
    pub async fn peek(&self, query: &InboxQuery) -> Result<Inbox> {
        self.inbox(Method::GET, "/v1/inbox", query).await
    }

    /// My unread mail, held back from other takers for a moment. Show it, then call [`Self::mark_shown`].
    pub async fn take(&self, query: &InboxQuery) -> Result<Inbox> {
        self.inbox(Method::POST, "/v1/inbox/take", query).await
    }

    async fn inbox(&self, method: Method, path: &str, query: &InboxQuery) -> Result<Inbox> {
        let wait =
            Duration::try_from_secs_f64(query.wait.unwrap_or(0.0).min(InboxQuery::LONGEST_WAIT)).unwrap_or_default();
        self.call(self.request(method, path, query)?, wait + PATIENCE).await
    }

    pub async fn mark_shown(&self, ids: &[Seq]) -> Result<()> {
        for ids in ids.chunks(IDS_PER_REQUEST) {
            self.command("/v1/inbox/shown", &new_key(), &MarkShown { ids: ids.to_vec() }).await?;
        }
        Ok(())
    }

    /// States my status, and returns it as the board now has it.
    pub async fn set_status(&self, update: StatusUpdate) -> Result<Status> {
        self.publish([Step::Status(update)]).await
    }

    /// Publishes activity, with credentials masked, and returns the status that comes of it.
    pub async fn publish(&self, steps: impl IntoIterator<Item = Step>) -> Result<Status> {
        let mut activities = steps.into_iter().map(|step| Activity { step: masked(step) }).peekable();
        let mut status = None;
        while activities.peek().is_some() {
            let (mut batch, mut bytes) = (Activities { activities: Vec::new() }, 0);
            while bytes < ACTIVITY_BYTES_PER_REQUEST
                && let Some(activity) = activities.next()
            {
                bytes += to_json(&activity)?.len();
                batch.activities.push(activity);
            }
            status = Some(self.post("/v1/activity", &batch, PATIENCE).await?);
        }
        status.ok_or_else(|| Cause::Invalid.because("there is no activity to publish"))
    }

    /// Everyone's status. Only an admin of several teams needs to name one.
    pub async fn board(&self, team: Option<Name>) -> Result<Vec<Status>> {
        self.get("/v1/board", &TeamQuery { team }).await
    }

    /// Stores units and gives their ids, once they can be found. If any is invalid, none is stored; after any other
    /// failure it is safe to store them all again.
    pub async fn remember(&self, units: Vec<Unit>) -> Result<Vec<i64>> {
        units.iter().try_for_each(Unit::check)?;
        let mut ids = Vec::new();
        for batch in Remember::batches(units) {
            ids.extend(self.post::<Remembered>("/v1/memory", &batch, MEMORY_PATIENCE).await?.ids);
        }
        Ok(ids)
    }

    /// The units nearest in meaning to `query`, nearest first.
    pub async fn recall(&self, query: &str, limit: i32) -> Result<Vec<Hit>> {
        self.post("/v1/memory/search", &Recall { query: query.into(), limit }, MEMORY_PATIENCE).await
    }
}
