use axum::Json;
use protocol::{
    Care, Encode, Hit, MemoryTask, Recall, Remember, Reuse, UnitId,
    api::{Feedback, Forgotten, Handle, Remembered, Reused},
};

use crate::{
    auth::Session,
    error::ApiResult,
    extract::{Body, Path},
};

/// Stores up to 256 units or 128 KiB, and returns once they can be found. A duplicate merges into the unit before it.
#[utoipa::path(post, path = "/v1/memory", request_body = Remember, responses((status = OK, body = Remembered)))]
pub async fn remember(session: Session, Body(remember): Body<Remember>) -> ApiResult<Json<Remembered>> {
    Ok(Json(Remembered { ids: session.ask(MemoryTask::Remember(remember)).await?.ids }))
}

/// Finds the units that fit best.
#[utoipa::path(post, path = "/v1/memory/search", request_body = Recall, responses((status = OK, body = Vec<Hit>)))]
pub async fn recall(session: Session, Body(recall): Body<Recall>) -> ApiResult<Json<Vec<Hit>>> {
    session.recall(recall).await.map(Json)
}

/// The stored answer to a question that means the same, or else what came near.
#[utoipa::path(post, path = "/v1/memory/reuse", request_body = Reuse, responses((status = OK, body = Reused)))]
pub async fn reuse(session: Session, Body(reuse): Body<Reuse>) -> ApiResult<Json<Reused>> {
    Ok(Json(session.ask(MemoryTask::Reuse(reuse)).await?.into()))
}

/// Stores a text's vectors as an object, with which whoever is sent its reference can search.
#[utoipa::path(post, path = "/v1/memory/encode", request_body = Encode, responses((status = OK, body = Handle)))]
pub async fn encode(session: Session, Body(Encode { text }): Body<Encode>) -> ApiResult<Json<Handle>> {
    session.encode(text).await.map(Json)
}

/// One unit, also if it is superseded.
#[utoipa::path(get, path = "/v1/memory/{id}", params(("id" = i64, Path)), responses((status = OK, body = Hit)))]
pub async fn show(session: Session, Path(id): Path<UnitId>) -> ApiResult<Json<Hit>> {
    session.tend(id, Care::Show).await.map(Json)
}

/// Casts my one vote on a unit.
#[utoipa::path(post, path = "/v1/memory/{id}/feedback", params(("id" = i64, Path)), request_body = Feedback, responses((status = OK, body = Hit)))]
pub async fn rate(session: Session, Path(id): Path<UnitId>, Body(feedback): Body<Feedback>) -> ApiResult<Json<Hit>> {
    session.tend(id, if feedback.helpful { Care::Helpful } else { Care::Wrong }).await.map(Json)
}

/// Erases a unit of mine, or of a member in my charge.
#[utoipa::path(post, path = "/v1/memory/{id}/forget", params(("id" = i64, Path)), responses((status = OK, body = Forgotten)))]
pub async fn forget(session: Session, Path(id): Path<UnitId>) -> ApiResult<Json<Forgotten>> {
    session.forget(id).await.map(Json)
}
