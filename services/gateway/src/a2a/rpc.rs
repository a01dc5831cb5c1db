//! JSON-RPC's envelope, and A2A's error codes.

use axum::Json;
use protocol::{Cause, Refusal, text::clip};
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::value::{RawValue, to_raw_value};

use crate::error::ApiError;

pub type Result<T> = std::result::Result<T, Error>;

/// As text, since a task's JSON may hold numbers that no parser keeps.
pub type Answer = Box<RawValue>;

#[derive(Clone, Copy)]
pub enum Code {
    NotJson = -32700,
    InvalidRequest = -32600,
    NoSuchMethod = -32601,
    InvalidParams = -32602,
    Internal = -32603,
    /// Not A2A's, which leaves the code for a lack of authority to the server.
    Refused = -32000,
    NoSuchTask = -32001,
    NotCancelable = -32002,
    NoPush = -32003,
    Unsupported = -32004,
    ContentType = -32005,
    Version = -32009,
}

#[derive(Debug, Serialize)]
pub struct Error {
    pub code: i32,
    pub message: String,
}

impl Code {
    pub fn because(self, message: impl Into<String>) -> Error {
        Error { code: self as i32, message: message.into() }
    }

    fn quoting(self, error: serde_json::Error) -> Error {
        self.because(clip(&error.to_string(), 300))
    }
}

pub fn no_push() -> Error {
    Code::NoPush.because("there are no push notifications; use GetTask")
}

impl From<Refusal> for Error {
    fn from(Refusal { code, message }: Refusal) -> Self {
        match code {
            Cause::Invalid | Cause::Unreadable | Cause::TooLarge => Code::InvalidParams,
            Cause::Unauthenticated | Cause::Forbidden | Cause::NotFound | Cause::Conflict => Code::Refused,
            Cause::RateLimited | Cause::Unavailable | Cause::Unknown => Code::Internal,
        }
        .because(message)
    }
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        error.0.into()
    }
}

#[derive(Deserialize)]
pub struct Request<'a> {
    jsonrpc: String,
    #[serde(borrow)]
    id: &'a RawValue,
    pub method: String,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

impl<'a> Request<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self> {
        serde_json::from_slice::<IgnoredAny>(body).map_err(|error| Code::NotJson.quoting(error))?;
        if !body.trim_ascii_start().starts_with(b"{") {
            return Err(Code::InvalidRequest.because("a request is one JSON object; there are no batches"));
        }
        let request: Self = serde_json::from_slice(body).map_err(|error| Code::InvalidRequest.quoting(error))?;
        if request.jsonrpc != "2.0" || request.id.get().starts_with(['{', '[', 't', 'f']) {
            return Err(Code::InvalidRequest.because(r#"jsonrpc must be "2.0", and id a string or a number"#));
        }
        Ok(request)
    }

    /// Unknown fields are passed over, as A2A asks.
    pub fn params<T: DeserializeOwned>(&self) -> Result<T> {
        let json = self.params.map_or("{}", RawValue::get);
        if !json.starts_with('{') {
            return Err(Code::InvalidParams.because("params must be an object"));
        }
        serde_json::from_str(json).map_err(|error| Code::InvalidParams.quoting(error))
    }
}

pub fn answer(result: impl Serialize) -> Result<Answer> {
    to_raw_value(&result).map_err(|error| Code::Internal.quoting(error))
}

#[derive(Serialize)]
pub struct Response<'a> {
    jsonrpc: &'static str,
    id: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Answer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
}

pub fn respond<'a>(request: Option<&Request<'a>>, outcome: Result<Answer>) -> Json<Response<'a>> {
    let (result, error) = outcome.map_or_else(|error| (None, Some(error)), |result| (Some(result), None));
    Json(Response { jsonrpc: "2.0", id: request.map(|request| request.id), result, error })
}
