//! The one mapping from refusals to HTTP.

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use protocol::{Cause, Refusal, api::Failure};

pub type ApiResult<T> = Result<T, ApiError>;

#[derive(Debug)]
pub struct ApiError(pub Refusal);

pub fn unavailable(message: impl Into<String>) -> ApiError {
    Cause::Unavailable.because(message).into()
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        Self(refusal)
    }
}

/// A failure of Kafka, Postgres or the object store. Its details are for the operator.
impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        tracing::error!(error = format!("{error:#}"), "a request failed");
        unavailable("the gateway cannot reach Kafka, Postgres or the object store; its log has the cause")
    }
}

impl ApiError {
    pub fn status(&self) -> StatusCode {
        match self.0.code {
            Cause::Invalid | Cause::Unreadable => StatusCode::BAD_REQUEST,
            Cause::Unauthenticated => StatusCode::UNAUTHORIZED,
            Cause::Forbidden => StatusCode::FORBIDDEN,
            Cause::NotFound => StatusCode::NOT_FOUND,
            Cause::Conflict => StatusCode::CONFLICT,
            Cause::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Cause::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Cause::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Cause::Unknown => StatusCode::GATEWAY_TIMEOUT,
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let challenge = (self.0.code == Cause::Unauthenticated).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        // Part of the body may be left unread, so the client must not send its next request on this connection.
        let close = (self.0.code == Cause::TooLarge).then_some([(header::CONNECTION, "close")]);
        (self.status(), challenge, close, Json(Failure { error: self.0 })).into_response()
    }
}
