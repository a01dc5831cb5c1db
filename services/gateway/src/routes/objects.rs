//! Stored objects, as streams in both directions.

use std::{ops::Range, time::Duration};

use axum::{
    Json,
    body::{Body, HttpBody},
    extract::State,
    http::{HeaderMap, Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use futures::StreamExt;
use protocol::{
    Cause,
    api::{Stored, TeamQuery},
};

use crate::{
    Shared,
    auth::{Caller, Session},
    error::{ApiError, ApiResult},
    extract::{Path, Query},
};

const CHUNK_PATIENCE: Duration = Duration::from_secs(300);

/// Stores the body. Its reference depends only on the content, and lets those read it to whom I send it.
#[utoipa::path(
    post, path = "/v1/objects", request_body(content = Vec<u8>, content_type = "application/octet-stream"),
    responses((status = OK, body = Stored)),
)]
pub async fn put(State(gateway): State<Shared>, session: Session, body: Body) -> ApiResult<Json<Stored>> {
    let limits = gateway.settings.bus.limits;
    let within = move |bytes| {
        if bytes > limits.object_bytes { Err(Cause::TooLarge.because(limits.object_too_large())) } else { Ok(bytes) }
    };
    within(body.size_hint().lower())?;
    let chunks = futures::stream::try_unfold((body.into_data_stream(), 0), move |(mut body, bytes)| async move {
        let broken = || Cause::Invalid.because("the upload broke off");
        let next = tokio::time::timeout(CHUNK_PATIENCE, body.next()).await.map_err(|_| broken())?;
        let Some(chunk) = next.transpose().map_err(|_| broken())? else { return Ok(None) };
        within(bytes + chunk.len() as u64).map(|bytes| Some((chunk, (body, bytes))))
    });
    session.put(chunks.boxed()).await.map(Json)
}

/// An object that I put or was sent, or one range of it.
#[utoipa::path(
    get, path = "/v1/objects/{reference}",
    params(("reference" = String, Path), ("Range" = Option<String>, Header, example = "bytes=0-999"), TeamQuery),
    responses((status = OK, body = Vec<u8>, content_type = "application/octet-stream"), (status = PARTIAL_CONTENT)),
)]
pub async fn get(
    State(gateway): State<Shared>,
    caller: Caller,
    Path(reference): Path<String>,
    Query(query): Query<TeamQuery>,
    method: Method,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let (view, reference) = (caller.view(&gateway, query.team.as_ref()).await?, reference.parse()?);
    let bytes = view.readable_bytes(caller.member(), reference).await?;
    let (status, range, place) = match headers.get(header::RANGE).map(|typed| range(typed.to_str().ok()?, bytes)) {
        None => (StatusCode::OK, 0..bytes, None),
        Some(Some(range)) => {
            let place = format!("bytes {}-{}/{bytes}", range.start, range.end - 1);
            (StatusCode::PARTIAL_CONTENT, range, Some([(header::CONTENT_RANGE, place)]))
        }
        Some(None) => {
            let refusal = Cause::Invalid.because(format!("that is not one range within the object's {bytes} bytes"));
            let size = [(header::CONTENT_RANGE, format!("bytes */{bytes}"))];
            return Ok((StatusCode::RANGE_NOT_SATISFIABLE, size, ApiError(refusal)).into_response());
        }
    };
    // Whatever it holds, no browser takes it for a page.
    let inert = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, "attachment"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::ACCEPT_RANGES, "bytes"),
    ];
    let length = [(header::CONTENT_LENGTH, range.end - range.start)];
    let range = if method == Method::HEAD { 0..0 } else { range };
    caller.member().into_iter().for_each(|member| view.note_fetch(member, range.clone()));
    let content = view.objects.get(&view.team.topics, reference, range).await?;
    Ok((status, inert, length, place, Body::from_stream(content)).into_response())
}

fn range(header: &str, bytes: u64) -> Option<Range<u64>> {
    let range = match header.strip_prefix("bytes=")?.trim().split_once('-')? {
        ("", last) => bytes.saturating_sub(last.parse().ok()?)..bytes,
        (first, "") => first.parse().ok()?..bytes,
        (first, last) => first.parse().ok()?..bytes.min(last.parse::<u64>().ok()?.saturating_add(1)),
    };
    (!range.is_empty()).then_some(range)
}
