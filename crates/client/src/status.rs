//! Publishing what I do, and reading what the others do.

use std::{fmt::Display, sync::Arc, time::Duration};

use protocol::{
    Activity, Cause, Finish, Name, Status, StatusUpdate, Step,
    api::{Activities, BoardRow, HistoryQuery, Moment, TeamQuery},
};

use crate::{
    Client, Result,
    http::{PATIENCE, to_json},
};

const BYTES_PER_REQUEST: usize = 256 << 10;
/// How long an agent's own work waits for a broadcast.
const BROADCAST_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) type Summarize = dyn Fn(&[Step]) -> Option<StatusUpdate> + Send + Sync;

impl Client {
    /// Words my status with `summarize` instead of the server's rules. It is given each batch of raw activity, which
    /// then stays on this host; only what it returns is published, with my presence.
    pub fn summarizing(mut self, summarize: impl Fn(&[Step]) -> Option<StatusUpdate> + Send + Sync + 'static) -> Self {
        self.summarize = Some(Arc::new(summarize));
        self
    }

    /// Steps as they may leave this host.
    pub(crate) fn outgoing(&self, steps: impl IntoIterator<Item = Step>) -> Vec<Activity> {
        let mut steps: Vec<_> = steps.into_iter().collect();

        if let Some(summarize) = self.summarize.as_ref().filter(|_| steps.iter().any(Step::is_deed)) {
            let raw: Vec<_> = steps.extract_if(.., |step| step.is_deed()).collect();
            steps.extend(summarize(&raw).map(Step::Status));
            steps.push(match raw.last() {
                Some(Step::Finish(finish)) => Step::Finish(Finish { summary: String::new(), failed: finish.failed }),
                _ => Step::prompt(""),
            });
        }
        steps.into_iter().map(|step| Activity { step: mask::step(step) }).collect()
    }

    /// States my status, and returns it as the board now has it.
    pub async fn set_status(&self, update: StatusUpdate) -> Result<Status> {
        self.publish([Step::Status(update)]).await
    }

    /// Publishes activity, with credentials masked, and returns the status that comes of it.
    pub async fn publish(&self, steps: impl IntoIterator<Item = Step>) -> Result<Status> {
        let (mut activities, mut status) = (self.outgoing(steps).into_iter().peekable(), None);
        while activities.peek().is_some() {
            let (mut batch, mut bytes) = (Activities { activities: Vec::new() }, 0);
            while bytes < BYTES_PER_REQUEST
                && let Some(activity) = activities.next()
            {
                bytes += to_json(&activity)?.len();
                batch.activities.push(activity);
            }
            status = Some(self.post("/v1/activity", &batch, PATIENCE).await?);
        }
        status.ok_or_else(|| Cause::Invalid.because("there is no activity to publish"))
    }

    /// Publishes activity without waiting for the status, and says whether a gateway took it within a second.
    pub async fn broadcast(&self, steps: impl IntoIterator<Item = Step>) -> Result<()> {
        let sent = tokio::time::timeout(BROADCAST_PATIENCE, self.hear(Moment::Busy, steps)).await;
        sent.map_err(|late| self.broken(&late))?.map(drop)
    }

    /// Does `work`, and broadcasts its start and its finish or error. The work goes on if Sideband is down.
    pub async fn task<T, E: Display>(
        &self,
        goal: &str,
        work: impl Future<Output = std::result::Result<T, E>>,
    ) -> std::result::Result<T, E> {
        let _ = self.broadcast([Step::prompt(goal)]).await;
        let outcome = work.await;
        let error = outcome.as_ref().err().map(ToString::to_string);
        let _ = self
            .broadcast([Step::Finish(Finish { failed: error.is_some(), summary: error.unwrap_or_default() })])
            .await;
        outcome
    }

    /// Everyone's status. Only an admin of several teams needs to name one.
    pub async fn board(&self, team: Option<Name>) -> Result<Vec<BoardRow>> {
        self.get("/v1/board", &TeamQuery { team }).await
    }

    /// The latest versions of a member's status, oldest first.
    pub async fn history(&self, member: &Name, query: &HistoryQuery) -> Result<Vec<Status>> {
        self.get(&format!("/v1/members/{member}/history"), query).await
    }
}
