use std::time::Duration;

use axum::Json;
use protocol::{Hit, MemoryAnswer, MemoryRequest, MemoryTask, Recall, Remember, Source, api::Remembered};

use crate::{
    auth::Session,
    error::ApiResult,
    extract::{Body, Key},
};

/// A full request takes seconds on a CPU, and may wait behind others.
const PATIENCE: Duration = Duration::from_secs(60);

/// Stores up to 256 units or 128 KiB, and returns once they can be found. Storing a unit again changes only its tags.
#[utoipa::path(post, path = "/v1/memory", request_body = Remember, responses((status = OK, body = Remembered)))]
pub async fn remember(session: Session, Body(remember): Body<Remember>) -> ApiResult<Json<Remembered>> {
    session.check_may_write()?;
    Ok(Json(Remembered { ids: ask(&session, MemoryTask::Remember(remember)).await?.ids }))
}

/// Finds the units nearest in meaning.
#[utoipa::path(post, path = "/v1/memory/search", request_body = Recall, responses((status = OK, body = Vec<Hit>)))]
pub async fn recall(session: Session, Body(recall): Body<Recall>) -> ApiResult<Json<Vec<Hit>>> {
    Ok(Json(ask(&session, MemoryTask::Recall(recall)).await?.hits))
}

pub async fn ask(Session { view, member, .. }: &Session, task: MemoryTask) -> ApiResult<MemoryAnswer> {
    task.check()?;
    let request = MemoryRequest { key: Key::fresh(), task, via_gateway: true };
    let answer = view.answers.expect(Some(member), &request.key);
    view.write(member, Source::Memory, &view.encode(&request)?)?;
    let mut answer = view.hear_from("encoder and indexer", PATIENCE, answer.answer()).await?;
    answer.refusal.take().map_or(Ok(answer), |refusal| Err(refusal.into()))
}
