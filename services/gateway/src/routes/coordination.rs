//! Claims, tasks, alerts and capabilities: any command about them, their lists, and waiting for one.

use std::sync::Arc;

use axum::{Json, extract::State};
use protocol::{
    Action, Alert, Claim, Member, Refusal, Seq, Task, Wait,
    api::{Accepted, Awaited, Behind, Edits, ListQuery, Offer, TeamQuery, WaitQuery},
};
use team::Team;

use crate::{
    Gateway, Shared,
    auth::{Caller, Session},
    error::ApiResult,
    extract::{Body, Key, Path, Query},
};

/// Carries out any of a member's commands, and returns once it is in the journal.
#[utoipa::path(
    post, path = "/v1/commands", request_body = Action,
    params(("Idempotency-Key" = Option<String>, Header, description = "A retry with the same key takes effect once.")),
    responses((status = OK, body = Accepted)),
)]
pub async fn command(session: Session, key: Key, Body(action): Body<Action>) -> ApiResult<Json<Accepted>> {
    session.command(key, action).await
}

/// Reads the team's state as the caller, who is no member if it is the admin.
async fn look<T>(
    gateway: &Gateway,
    caller: Caller,
    team: Option<protocol::Name>,
    read: impl FnOnce(&Team, Option<&Member>) -> Result<T, Refusal>,
) -> ApiResult<Json<T>> {
    let view = caller.view(gateway, team.as_ref()).await?;
    let team = &view.replica().team;
    Ok(Json(read(team, caller.member().map(|name| team.member(name)).transpose()?)?))
}

/// Every claim, held or queued, oldest first.
#[utoipa::path(get, path = "/v1/claims", params(TeamQuery), responses((status = OK, body = Vec<Claim>)))]
pub async fn claims(
    State(gateway): State<Shared>,
    caller: Caller,
    Query(query): Query<TeamQuery>,
) -> ApiResult<Json<Vec<Claim>>> {
    look(&gateway, caller, query.team, |team, _| Ok(team.claims().cloned().collect())).await
}

/// The commits at which others last released these paths, each with a warning for a clone that lacks it.
#[utoipa::path(post, path = "/v1/handovers", request_body = Edits, responses((status = OK, body = Vec<Behind>)))]
pub async fn handovers(
    session: Session,
    Body(Edits { files, repository }): Body<Edits>,
) -> ApiResult<Json<Vec<Behind>>> {
    let paths = team::paths::normalize(&files)?;
    Ok(Json(session.view.replica().team.behind(&session.member, &paths, &repository)))
}

/// The tasks that I may see, oldest first.
#[utoipa::path(get, path = "/v1/tasks", params(ListQuery), responses((status = OK, body = Vec<Task>)))]
pub async fn tasks(
    State(gateway): State<Shared>,
    caller: Caller,
    Query(query): Query<ListQuery>,
) -> ApiResult<Json<Vec<Arc<Task>>>> {
    look(&gateway, caller, query.team, |team, me| {
        Ok(team.tasks(me, query.all == Some(true)).into_iter().cloned().collect())
    })
    .await
}

#[utoipa::path(get, path = "/v1/tasks/{id}", params(("id" = i64, Path), TeamQuery), responses((status = OK, body = Task)))]
pub async fn task(
    State(gateway): State<Shared>,
    caller: Caller,
    Path(id): Path<Seq>,
    Query(query): Query<TeamQuery>,
) -> ApiResult<Json<Arc<Task>>> {
    look(&gateway, caller, query.team, |team, me| team.task_or_gate(me, id)).await
}

/// The open alerts that I may see, oldest first.
#[utoipa::path(get, path = "/v1/alerts", params(ListQuery), responses((status = OK, body = Vec<Alert>)))]
pub async fn alerts(
    State(gateway): State<Shared>,
    caller: Caller,
    Query(query): Query<ListQuery>,
) -> ApiResult<Json<Vec<Alert>>> {
    let is_wanted = |alert: &&Alert| query.all == Some(true) || !alert.resolved;
    look(&gateway, caller, query.team.clone(), |team, me| Ok(team.alerts(me).filter(is_wanted).cloned().collect()))
        .await
}

/// What each member offers.
#[utoipa::path(get, path = "/v1/capabilities", params(TeamQuery), responses((status = OK, body = Vec<Offer>)))]
pub async fn capabilities(
    State(gateway): State<Shared>,
    caller: Caller,
    Query(query): Query<TeamQuery>,
) -> ApiResult<Json<Vec<Offer>>> {
    look(&gateway, caller, query.team, |team, _| Ok(team.offers(bus::now()))).await
}

/// The wait-for graph: who waits for whom now, where I or someone in my charge is one of the two.
#[utoipa::path(get, path = "/v1/waits", params(TeamQuery), responses((status = OK, body = Vec<Wait>)))]
pub async fn waits(
    State(gateway): State<Shared>,
    caller: Caller,
    Query(query): Query<TeamQuery>,
) -> ApiResult<Json<Vec<Wait>>> {
    look(&gateway, caller, query.team, |team, me| Ok(team.waits_seen_by(me, bus::now()))).await
}

/// Blocks until my ask is answered, my claim granted or a task finished. Meanwhile it counts as a wait.
#[utoipa::path(post, path = "/v1/waits/{id}", params(("id" = i64, Path), WaitQuery), responses((status = OK, body = Awaited)))]
pub async fn wait(session: Session, Path(id): Path<Seq>, Query(query): Query<WaitQuery>) -> ApiResult<Json<Awaited>> {
    session.wait(id, query.wait.unwrap_or(0.0)).await.map(Json)
}
