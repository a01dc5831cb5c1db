//! Unread mail, answered from memory.

use std::time::{Duration, Instant};

use axum::Json;
use protocol::{
    Action, Cause, MarkShown, MemberKind,
    api::{Accepted, Inbox, InboxQuery},
};

use crate::{
    auth::Session,
    error::ApiResult,
    extract::{Body, Key, Query},
    frame,
};

/// How often a wait looks for mail whose lease has run out.
const RECHECK: Duration = Duration::from_secs(1);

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
    session.command(key, Action::MarkShown(shown)).await
}

async fn wait_for_mail(session: &Session, query: &InboxQuery, lease: bool) -> ApiResult<Json<Inbox>> {
    let wait = Some(query.wait.unwrap_or(0.0)).filter(|wait| (0.0..=InboxQuery::LONGEST_WAIT).contains(wait));
    let wait =
        wait.ok_or_else(|| Cause::Invalid.because(format!("wait must be 0 to {} seconds", InboxQuery::LONGEST_WAIT)))?;
    if query.budget.is_some_and(|budget| budget < frame::SMALLEST_BUDGET) {
        return Err(Cause::Invalid
            .because(format!("the budget must be at least {} tokens", frame::SMALLEST_BUDGET))
            .into());
    }
    let deadline = Instant::now() + Duration::from_secs_f64(wait);
    let mut bell = session.view.bell(&session.member);
    loop {
        let inbox = collect(session, query, lease);
        let left = deadline.saturating_duration_since(Instant::now());
        if !inbox.messages.is_empty() || left.is_zero() {
            return Ok(Json(inbox));
        }
        let _ = tokio::time::timeout(left.min(RECHECK), bell.changed()).await;
        session.verify()?;
    }
}

fn collect(session: &Session, query: &InboxQuery, lease: bool) -> Inbox {
    let (mut messages, reader) = {
        let team = &session.view.replica().team;
        let mail = team.mail().most_urgent_first(&session.member).into_iter();
        let wanted = mail.filter(|message| query.kind.is_none_or(|kind| kind == message.kind));
        (
            wanted.cloned().collect::<Vec<_>>(),
            team.roster().member(&session.member).map_or(MemberKind::Agent, |member| member.kind),
        )
    };
    let (now, mut all_leases) = (Instant::now(), session.view.leases.lock());
    let leases = all_leases.entry(session.member.clone()).or_default();
    messages.retain(|message| !(lease && leases.holds(message.id, now)));

    let (fitting, text) = query.budget.map(|budget| frame::within(budget, &messages, reader)).unzip();
    let more = messages.split_off(fitting.unwrap_or(messages.len())).len();
    if lease {
        leases.grant(messages.iter().map(|message| message.id), now);
    }
    Inbox { messages, more, text }
}
