//! Reading requests, with a refusal that names the cause when that fails.

use axum::{
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Request, rejection::PathRejection, rejection::QueryRejection},
    http::{StatusCode, request::Parts},
};
use protocol::{Cause, Refusal, api::KEY_HEADER, text::clip};
use serde::de::DeserializeOwned;

use crate::{Shared, error::ApiError};

/// Parses JSON, refusing unknown fields. The types themselves allow them, since in Avro they are a newer writer's.
pub fn strict_json<T: DeserializeOwned>(json: &[u8]) -> Result<T, Refusal> {
    let (mut parser, mut unknown) = (serde_json::Deserializer::from_slice(json), None);
    let parsed = serde_ignored::deserialize(&mut parser, |field| unknown = Some(field.to_string().replace("?.", "")));
    match (parsed.and_then(|value| parser.end().map(|()| value)), unknown) {
        (_, Some(field)) => Err(Cause::Invalid.because(format!("unknown field {:?}", clip(&field, 80)))),
        (Err(error), _) => Err(Cause::Invalid.because(format!("invalid JSON: {}", clip(&error.to_string(), 300)))),
        (Ok(value), None) => Ok(value),
    }
}

/// A body within the limit of a command.
pub struct RawBody(pub Bytes);

impl FromRequest<Shared> for RawBody {
    type Rejection = ApiError;

    async fn from_request(request: Request, gateway: &Shared) -> Result<Self, ApiError> {
        let bytes = Bytes::from_request(request, gateway).await.map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => Cause::TooLarge.because(gateway.settings.bus.limits.too_large()),
            _ => Cause::Invalid.because(rejection.body_text()),
        })?;
        Ok(Self(bytes))
    }
}

/// A JSON body.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Shared> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, gateway: &Shared) -> Result<Self, ApiError> {
        Ok(Self(strict_json(&RawBody::from_request(request, gateway).await?.0)?))
    }
}

#[derive(FromRequestParts)]
#[from_request(via(axum::extract::Query), rejection(ApiError))]
pub struct Query<T>(pub T);

#[derive(FromRequestParts)]
#[from_request(via(axum::extract::Path), rejection(ApiError))]
pub struct Path<T>(pub T);

impl From<QueryRejection> for ApiError {
    fn from(rejection: QueryRejection) -> Self {
        Cause::Invalid.because(rejection.body_text()).into()
    }
}

impl From<PathRejection> for ApiError {
    fn from(rejection: PathRejection) -> Self {
        Cause::Invalid.because(rejection.body_text()).into()
    }
}

/// The sender's key for a command, or a fresh one.
pub struct Key(pub String);

impl Key {
    pub fn fresh() -> String {
        uuid::Uuid::new_v4().simple().to_string()
    }
}

impl FromRequestParts<Shared> for Key {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Result<Self, ApiError> {
        let Some(key) = parts.headers.get(KEY_HEADER) else { return Ok(Self(Self::fresh())) };
        let key = str::from_utf8(key.as_bytes()).map_err(|_| Cause::Invalid.because("the key is not UTF-8"))?;
        Ok(Self(key.to_owned()))
    }
}
