//! A member's mail.

use std::time::Duration;

use hyper::Method;
use protocol::{
    Draft, Limits, MarkShown, Seq,
    api::{Accepted, Identity, Inbox, InboxQuery, Progress},
};

use crate::{
    Client, Result,
    http::{PATIENCE, to_json},
    new_key,
};

pub(crate) const MEMORY_PATIENCE: Duration = Duration::from_secs(90);
/// Of text, however JSON escapes it.
const FITS_ANY_COMMAND: usize = 128 << 10;
const IDS_PER_REQUEST: usize = 10_000;

impl Client {
    pub async fn me(&self) -> Result<Identity> {
        self.get("/v1/me", &()).await
    }

    /// Sends a message, and gives its id once it is in the journal. A long text arrives as a preview and a reference.
    pub async fn send(&self, draft: &Draft) -> Result<Seq> {
        Ok(self.send_once(&new_key(), draft).await?.id)
    }

    /// Like [`Self::send`], but a repeat with the same key sends nothing and gets the first verdict, which also says
    /// if a recipient cannot be woken.
    pub async fn send_once(&self, key: &str, draft: &Draft) -> Result<Accepted> {
        if draft.reference.is_some()
            || draft.text.len() < FITS_ANY_COMMAND
            || to_json(draft)?.len() <= Limits::default().command_bytes
        {
            return self.command("/v1/messages", key, draft).await;
        }
        let mut draft = draft.clone();
        draft.reference = Some(self.put(std::mem::take(&mut draft.text)).await?.reference.to_string());
        self.command("/v1/messages", key, &draft).await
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
}
