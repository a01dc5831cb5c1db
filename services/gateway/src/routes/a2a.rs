//! Agent cards, and the JSON-RPC endpoint behind each.

use axum::{
    Json,
    extract::State,
    http::HeaderMap,
    response::{IntoResponse, Response},
};
use protocol::{Cause, text::some};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Shared,
    a2a::{self, Desk, rpc},
    auth::Outsider,
    error::ApiResult,
    extract::{Path, Query, RawBody},
    webhooks::header,
};

/// The A2A agent cards of the members that take my tasks.
#[utoipa::path(get, path = "/v1/a2a", responses((status = OK, body = Vec<Object>)))]
pub async fn cards(State(gateway): State<Shared>, Outsider(session): Outsider) -> Json<Vec<Value>> {
    let team = &session.view.replica().team;
    Json(team.cards_for(&session.member).map(|agent| a2a::card(team, agent, &gateway.settings.public_url)).collect())
}

/// One member's A2A agent card.
#[utoipa::path(
    get, path = "/v1/a2a/{name}/.well-known/agent-card.json", params(("name" = String, Path)),
    responses((status = OK, body = Object)),
)]
pub async fn card(
    State(gateway): State<Shared>,
    Outsider(session): Outsider,
    Path(name): Path<String>,
) -> ApiResult<Json<Value>> {
    let team = &session.view.replica().team;
    Ok(Json(a2a::card(team, team.card(&session.member, &name)?, &gateway.settings.public_url)))
}

/// The A2A agent card that names me, if only one does.
#[utoipa::path(get, path = "/.well-known/agent-card.json", responses((status = OK, body = Object)))]
pub async fn only_card(State(gateway): State<Shared>, Outsider(session): Outsider) -> ApiResult<Json<Value>> {
    let team = &session.view.replica().team;
    let cause = match &Vec::from_iter(team.cards_for(&session.member))[..] {
        [agent] => return Ok(Json(a2a::card(team, agent, &gateway.settings.public_url))),
        [] => format!("no member's card names {}", session.member),
        several => format!("use /v1/a2a/NAME, with one of {}", some(several.iter().map(|agent| &agent.name), 10)),
    };
    Err(Cause::NotFound.because(cause).into())
}

#[derive(Deserialize)]
pub struct VersionQuery {
    #[serde(rename = "A2A-Version")]
    version: Option<String>,
}

/// One A2A request to a member, in JSON-RPC. A2A's own errors come with status 200.
#[utoipa::path(
    post, path = "/v1/a2a/{name}", request_body = Object,
    params(("name" = String, Path), ("A2A-Version" = Option<String>, Header, description = "Must be 1.0.")),
    responses((status = OK, body = Object)),
)]
pub async fn call(
    Outsider(session): Outsider,
    Path(name): Path<String>,
    Query(query): Query<VersionQuery>,
    headers: HeaderMap,
    RawBody(body): RawBody,
) -> ApiResult<Response> {
    let agent = session.view.replica().team.card(&session.member, &name)?.name.clone();
    let request = match rpc::Request::parse(&body) {
        Ok(request) => request,
        Err(error) => return Ok(rpc::respond(None, Err(error)).into_response()),
    };
    let version = header(&headers, "a2a-version").or(query.version.as_deref());
    let outcome = Desk { session, agent }.serve(&request, version).await;
    Ok(rpc::respond(Some(&request), outcome).into_response())
}
