use std::time::Duration;

use axum::{Json, extract::State};
use protocol::{
    Cause, Member, MemberKind, Source, Status,
    api::{Activities, TeamQuery},
};

use crate::{
    Shared,
    auth::{Caller, Session},
    error::ApiResult,
    extract::{Body, Query},
};

const PATIENCE: Duration = Duration::from_secs(10);

/// Publishes my activity or stated status, and returns my status once it is on the board.
#[utoipa::path(post, path = "/v1/activity", request_body = Activities, responses((status = OK, body = Status)))]
pub async fn publish(session: Session, Body(body): Body<Activities>) -> ApiResult<Json<Status>> {
    session.check_may_write()?;
    let (view, member) = (&session.view, &session.member);
    let values = body.activities.iter().map(|activity| view.encode(activity)).collect::<ApiResult<Vec<_>>>()?;
    let acks = values.iter().map(|value| view.write(member, Source::Activity, value)).collect::<ApiResult<Vec<_>>>()?;
    let last = acks.into_iter().next_back().ok_or_else(|| Cause::Invalid.because("there is no activity to publish"))?;
    let summarized = async {
        let offset = last.offset().await?;
        let mut board = view.board.subscribe();
        let board = board.wait_for(|board| board.get(member).is_some_and(|status| status.version > offset)).await?;
        anyhow::Ok(board[member].clone())
    };
    Ok(Json(view.hear_from("summarizer", PATIENCE, summarized).await??))
}

/// The latest status of every agent, and of each human that has published one.
#[utoipa::path(get, path = "/v1/board", params(TeamQuery), responses((status = OK, body = Vec<Status>)))]
pub async fn board(
    State(gateway): State<Shared>,
    caller: Caller,
    Query(query): Query<TeamQuery>,
) -> ApiResult<Json<Vec<Status>>> {
    let view = caller.view(&gateway, query.team.as_ref()).await?;
    let roster = view.replica().team.roster().clone();
    let board = view.board.borrow();
    let status = |member: &Member| {
        let blank = || (member.kind == MemberKind::Agent).then(|| Status::blank(member.name.clone()));
        board.get(&member.name).cloned().or_else(blank)
    };
    Ok(Json(roster.members.iter().filter_map(status).collect()))
}
