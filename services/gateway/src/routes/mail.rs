//! Sending, and following what was sent.

use std::time::Duration;

use axum::Json;
use protocol::{
    Acknowledge, Action, Cause, Command, Draft, Refusal, Seq, Source, TaskChange, TaskStep, Verdict,
    api::{Accepted, Identity, Progress},
    check_key,
    text::phrase,
};

use crate::{
    auth::Session,
    error::ApiResult,
    extract::{Body, Key, Path},
    waiters::Waiter,
};

/// Outlasts a router's failover.
pub const VERDICT_PATIENCE: Duration = Duration::from_secs(10);

impl Session {
    /// Puts a command on the member's outbox, behind those submitted before it.
    pub fn submit(&self, command: &Command) -> ApiResult<Waiter<Verdict>> {
        self.check_may_write()?;
        if command.key.is_empty() {
            return Err(Cause::Invalid.because("the key is empty").into());
        }
        check_key(&command.key)?;
        let value = self.view.encode(command)?;
        let verdict = self.view.verdicts.expect(Some(&self.member), &command.key);
        self.view.write(&self.member, Source::Outbox, &value)?;
        Ok(verdict)
    }

    /// For how long the member is past its rate, if it is.
    pub fn restraint(&self) -> Option<(Duration, Refusal)> {
        let (millis, refusal) = self.view.replica().team.restraint(&self.member, bus::now())?;
        Some((Duration::from_millis(millis as u64), refusal))
    }

    pub async fn command(&self, Key(key): Key, mut action: Action) -> ApiResult<Json<Accepted>> {
        if let Some((_, refusal)) = self.restraint().filter(|_| !self.view.replica().team.knows_key(&self.member, &key))
        {
            return Err(refusal.into());
        }
        let mut matched = None;
        if let Action::AddTask(task) = &mut action
            && let Some(name) = self.capability_meant(task).await?
        {
            matched = Some(format!("The nearest capability is {}", phrase(&name, 128)));
            task.capability = Some(name);
        }
        let mut rejected = None;
        match &mut action {
            Action::AddTask(task) if task.reuse => task.remembered = self.known_result(task).await,
            Action::ChangeTask(TaskChange { step: TaskStep::Reject, task: Some(id), .. }) => {
                rejected = self.view.replica().team.task(None, *id).ok().and_then(|task| task.reused)
            }
            Action::Send(draft) => self.shorten(draft).await?,
            _ => {}
        }
        let verdict = self.submit(&Command { key, action })?.answer();
        let mut accepted = Accepted::try_from(self.view.hear_from("router", VERDICT_PATIENCE, verdict).await?)?;
        if let Some(unit) = rejected {
            self.distrust(unit).await;
        }
        accepted.notice = matched.into_iter().chain(accepted.notice).reduce(|all, more| format!("{all}. {more}"));
        Ok(Json(accepted))
    }
}

/// The member that the token belongs to.
#[utoipa::path(get, path = "/v1/me", responses((status = OK, body = Identity)))]
pub async fn me(session: Session) -> ApiResult<Json<Identity>> {
    let member = session.view.replica().team.member(&session.member)?.clone();
    Ok(Json(Identity { team: session.view.team.name.clone(), member, read_only: session.read_only }))
}

/// Sends a message, and returns once it is in the journal.
#[utoipa::path(
    post, path = "/v1/messages", request_body = Draft,
    params(("Idempotency-Key" = Option<String>, Header, description = "A retry with the same key takes effect once.")),
    responses((status = OK, body = Accepted)),
)]
pub async fn send(session: Session, key: Key, Body(draft): Body<Draft>) -> ApiResult<Json<Accepted>> {
    session.command(key, Action::Send(draft)).await
}

/// Acknowledges a message that I received.
#[utoipa::path(post, path = "/v1/messages/{id}/ack", params(("id" = i64, Path)), responses((status = OK, body = Accepted)))]
pub async fn acknowledge(session: Session, key: Key, Path(id): Path<Seq>) -> ApiResult<Json<Accepted>> {
    session.command(key, Action::Acknowledge(Acknowledge { id })).await
}

/// How far a message that I sent has come with each recipient.
#[utoipa::path(get, path = "/v1/messages/{id}/receipts", params(("id" = i64, Path)), responses((status = OK, body = Vec<Progress>)))]
pub async fn receipts(session: Session, Path(id): Path<Seq>) -> ApiResult<Json<Vec<Progress>>> {
    let progress = session.view.replica().team.progress(&session.member, id, bus::now());
    if progress.is_empty() {
        let cause = format!("{id} is not a recent message that {} sent; only a sender gets receipts", session.member);
        return Err(Cause::NotFound.because(cause).into());
    }
    Ok(Json(progress))
}
