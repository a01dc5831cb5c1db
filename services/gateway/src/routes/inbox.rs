//! Unread mail, answered from memory.

use std::time::{Duration, Instant};

use axum::Json;
use protocol::{
    Action, Cause, Command, MarkShown, Seq,
    api::{Accepted, Inbox, InboxQuery},
};

use tokio::task::JoinHandle;

use super::mail::VERDICT_PATIENCE;
use crate::{
    auth::Session,
    blocking::Blocked,
    context::{check_budget, mail},
    error::ApiResult,
    extract::{Body, Key, Query},
};

/// How often a wait looks for mail whose lease has run out.
const RECHECK: Duration = Duration::from_secs(1);
const BLOCKED_AFTER: Duration = Duration::from_millis(250);

/// My unread mail, changing nothing.
#[utoipa::path(get, path = "/v1/inbox", params(InboxQuery), responses((status = OK, body = Inbox)))]
pub async fn peek(session: Session, Query(query): Query<InboxQuery>) -> ApiResult<Json<Inbox>> {
    wait_for_mail(&session, &query, false).await
}

/// My unread mail, which this gateway then gives to no other taker for 5 s. Show it, then mark it as shown.
#[utoipa::path(post, path = "/v1/inbox/take", params(InboxQuery), responses((status = OK, body = Inbox)))]
pub async fn take(session: Session, Query(query): Query<InboxQuery>) -> ApiResult<Json<Inbox>> {
    session.check_may_write().map_err(|error| Cause::Forbidden.because(format!("{}; it can only peek", error.0)))?;
    wait_for_mail(&session, &query, true).await
}

/// Takes messages out of my unread mail.
#[utoipa::path(post, path = "/v1/inbox/shown", request_body = MarkShown, responses((status = OK, body = Accepted)))]
pub async fn mark_shown(session: Session, key: Key, Body(shown): Body<MarkShown>) -> ApiResult<Json<Accepted>> {
    session.mark_shown(key, shown.ids)?.await.map_err(anyhow::Error::from)?
}

impl Session {
    /// Holds the mail back from other takers until the router has it. It goes on if the handle is dropped.
    pub fn mark_shown(&self, Key(key): Key, mut ids: Vec<Seq>) -> ApiResult<JoinHandle<ApiResult<Json<Accepted>>>> {
        ids.sort_unstable();
        let verdict = self.submit(&Command { key, action: Action::MarkShown(MarkShown { ids: ids.clone() }) })?;
        let Self { view, member, .. } = self.clone();
        // An id that is not yet given out may be that of the next message.
        let last = view.replica().team.seq();
        ids.retain(|id| *id <= last);
        view.attention.lock().entry(member.clone()).or_default().hold(&ids);
        Ok(tokio::spawn(async move {
            let verdict = view.hear_from("router", VERDICT_PATIENCE, verdict.answer()).await?;
            view.attention.lock().entry(member).or_default().release(&ids);
            Ok(Json(verdict.try_into()?))
        }))
    }
}

async fn wait_for_mail(session: &Session, query: &InboxQuery, lease: bool) -> ApiResult<Json<Inbox>> {
    let wait = Some(query.wait.unwrap_or(0.0)).filter(|wait| (0.0..=InboxQuery::LONGEST_WAIT).contains(wait));
    let wait =
        wait.ok_or_else(|| Cause::Invalid.because(format!("wait must be 0 to {} seconds", InboxQuery::LONGEST_WAIT)))?;
    query.budget.map(check_budget).transpose()?;
    let deadline = Instant::now() + Duration::from_secs_f64(wait);
    let (mut bell, _listener) = (session.view.bell(&session.member), (wait > 0.0).then(|| session.listen()));
    // A taker that goes on waiting, with an ask of its own open, is blocked on that.
    let (mut blocked, mut blocks_at) = (None, lease.then(|| Instant::now() + BLOCKED_AFTER));
    loop {
        let left = deadline.saturating_duration_since(Instant::now());
        if let Some(inbox) = collect(session, query, lease, left.is_zero()) {
            blocked.filter(|_| inbox.messages.is_empty()).into_iter().for_each(Blocked::run_out);
            return Ok(Json(inbox));
        }
        if blocks_at.take_if(|at| *at <= Instant::now()).is_some() {
            let has_asked = session.view.replica().team.mail().all_asks().any(|(_, ask)| ask.from == session.member);
            blocked = has_asked.then(|| session.block(None, left)).transpose()?;
        }
        let _ = tokio::time::timeout(left.min(blocks_at.map_or(RECHECK, |_| BLOCKED_AFTER)), bell.changed()).await;
        session.verify()?;
    }
}

/// The mail, if some of it ends a wait or the wait is over.
fn collect(session: &Session, query: &InboxQuery, lease: bool, is_over: bool) -> Option<Inbox> {
    let mut messages: Vec<_> = {
        let team = &session.view.replica().team;
        let mail = team.mail().most_urgent_first(&session.member).into_iter();
        let mail = mail.filter(|message| query.kind.is_none_or(|kind| kind == message.kind));
        mail.filter(|message| query.waking != Some(true) || team.wakes(&session.member, message)).cloned().collect()
    };
    let (now, mut readers) = (Instant::now(), session.view.attention.lock());
    let attention = readers.entry(session.member.clone()).or_default();
    messages.retain(|message| !(lease && attention.is_leased(message.id, now)));
    if !is_over && messages.iter().all(|mail| mail.is_routine()) {
        return None;
    }
    let inbox = match query.budget {
        Some(budget) => {
            let mail::Fitting { text, messages, rest } = mail::within(budget, messages, session.kind);
            Inbox { messages, more: rest.len(), text: Some(text) }
        }
        None => Inbox { messages, more: 0, text: None },
    };
    if lease {
        attention.lease(inbox.messages.iter().map(|message| message.id), now);
    }
    Some(inbox)
}
