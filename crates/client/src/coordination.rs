//! Claims, tasks, alerts and capabilities.

use std::time::{Duration, Instant};

use hyper::Method;
use protocol::{
    Action, Alert, Claim, Name, Seq, Task, Wait,
    api::{Accepted, Awaited, Behind, Edits, ListQuery, Offer, Settlement, TeamQuery, WaitQuery},
};

use crate::{
    Client, Result,
    http::{PATIENCE, RETRY_PAUSE},
    is_transient, new_key,
};

impl Client {
    /// Carries out any command, such as [`Action::Claim`] or [`Action::AddTask`], and returns once it is in the journal.
    pub async fn act(&self, action: &Action) -> Result<Accepted> {
        self.command("/v1/commands", &new_key(), action).await
    }

    /// Every claim, held or queued. Only an admin of several teams needs to name one.
    pub async fn claims(&self, team: Option<Name>) -> Result<Vec<Claim>> {
        self.get("/v1/claims", &TeamQuery { team }).await
    }

    /// The commits at which others last released these paths.
    pub async fn handovers(&self, paths: &Edits) -> Result<Vec<Behind>> {
        self.post("/v1/handovers", paths, PATIENCE).await
    }

    pub async fn tasks(&self, query: &ListQuery) -> Result<Vec<Task>> {
        self.get("/v1/tasks", query).await
    }

    pub async fn task_by_id(&self, id: Seq, team: Option<Name>) -> Result<Task> {
        self.get(&format!("/v1/tasks/{id}"), &TeamQuery { team }).await
    }

    pub async fn alerts(&self, query: &ListQuery) -> Result<Vec<Alert>> {
        self.get("/v1/alerts", query).await
    }

    pub async fn capabilities(&self, team: Option<Name>) -> Result<Vec<Offer>> {
        self.get("/v1/capabilities", &TeamQuery { team }).await
    }

    /// Who waits for whom now.
    pub async fn waits(&self, team: Option<Name>) -> Result<Vec<Wait>> {
        self.get("/v1/waits", &TeamQuery { team }).await
    }

    /// Blocks, through any outage, until my ask is answered, my claim granted or a task finished, or `patience` is over.
    pub async fn wait(&self, id: Seq, patience: Duration) -> Result<Awaited> {
        let start = Instant::now();
        loop {
            let wait = patience.saturating_sub(start.elapsed()).min(Duration::from_secs_f64(WaitQuery::LONGEST));
            let request =
                self.request(Method::POST, &format!("/v1/waits/{id}"), &WaitQuery { wait: Some(wait.as_secs_f64()) })?;
            let outcome: Result<Awaited> = self.call(request, wait + PATIENCE).await;
            let goes_on = outcome.as_ref().map_or_else(is_transient, |awaited| awaited.settlement == Settlement::Open);
            if !goes_on || start.elapsed() >= patience {
                return outcome;
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }
}
