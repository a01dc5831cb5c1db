//! Requests to the gateway, and what their failures mean.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::{Duration, Instant},
};

use protocol::{
    Cause, Limits, Seq,
    api::{Accepted, Failure, KEY_HEADER, LIMIT_HEADER, SEEN_HEADER},
};
use reqwest::{
    Method, RequestBuilder, Response, StatusCode,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue},
};
use serde::{Serialize, de::DeserializeOwned};
use url::Url;

use crate::{Error, Result, is_transient};

pub(crate) const CONNECT_PATIENCE: Duration = Duration::from_secs(5);
/// Longer than the gateway itself waits for a router.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
pub(crate) const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// How long a command whose connection broke is tried again.
const RETRY_WINDOW: Duration = Duration::from_secs(10);

/// A connection to a gateway under one token. Clones share it. It always reads its own writes.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    base: Url,
    authorization: HeaderValue,
    seen: Arc<AtomicI64>,
}

impl Client {
    pub fn new(url: &str, token: &str) -> Result<Self> {
        let base = Url::parse(url.trim()).ok().filter(|base| matches!(base.scheme(), "http" | "https"));
        let base =
            base.ok_or_else(|| Cause::Invalid.because(format!("{url:?} is not an http:// or https:// address")))?;
        let mut authorization = HeaderValue::try_from(format!("Bearer {}", token.trim()))
            .map_err(|_| Cause::Invalid.because("the token has characters that no token has"))?;
        authorization.set_sensitive(true);

        let mut builder = reqwest::Client::builder().connect_timeout(CONNECT_PATIENCE);
        if base.scheme() == "http" {
            // A proxy would read the token.
            builder = builder.no_proxy();
        }
        let http = builder.build().map_err(|error| Cause::Invalid.because(root_cause(&error)))?;
        Ok(Self { http, base, authorization, seen: Arc::default() })
    }

    /// The last journal entry that this client knows of.
    pub fn seen(&self) -> Seq {
        self.seen.load(Ordering::Relaxed)
    }

    /// Makes later requests wait for entry `seq`, such as one that another client wrote.
    pub fn see(&self, seq: Seq) {
        self.seen.fetch_max(seq, Ordering::Relaxed);
    }

    /// Fails, with the cause, unless the gateway is ready.
    pub async fn ready(&self) -> Result<()> {
        self.respond(self.request(Method::GET, "/readyz").timeout(CONNECT_PATIENCE)).await.map(drop)
    }

    pub(crate) fn url(&self, path: &str) -> String {
        [self.base.as_str().trim_end_matches('/'), path].concat()
    }

    pub(crate) fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        headers.insert(AUTHORIZATION, self.authorization.clone());
        headers.insert(SEEN_HEADER, self.seen().into());
        headers
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, self.url(path)).headers(self.headers())
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, path: &str, query: &impl Serialize) -> Result<T> {
        self.call(self.request(Method::GET, path).query(query).timeout(PATIENCE)).await
    }

    pub(crate) async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
        patience: Duration,
    ) -> Result<T> {
        self.call(self.post_request(path, body).await?.timeout(patience)).await
    }

    /// Posts a command. If the connection breaks before the verdict, the key makes it safe to ask again.
    pub(crate) async fn command(&self, path: &str, key: &str, body: &impl Serialize) -> Result<Seq> {
        let header = HeaderValue::from_bytes(key.as_bytes())
            .map_err(|_| Cause::Invalid.because("a key cannot hold control characters"))?;
        let request = self.post_request(path, body).await?.header(KEY_HEADER, header).timeout(PATIENCE);
        let (deadline, mut in_doubt) = (Instant::now() + RETRY_WINDOW, false);
        loop {
            match self.call(request.try_clone().expect("the body is in memory")).await {
                Ok(Accepted { id }) => {
                    self.see(id);
                    return Ok(id);
                }
                Err(error) if error.code == Cause::Unknown || (in_doubt && is_transient(&error)) => {
                    if Instant::now() >= deadline {
                        return Err(Cause::Unknown.because(format!("{error}; it is safe to retry with the key {key}")));
                    }
                    in_doubt = true;
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn post_request(&self, path: &str, body: &impl Serialize) -> Result<RequestBuilder> {
        let body = to_json(body)?;
        // A gateway hangs up on a body that is too large, often before its refusal can be read.
        if body.len() > Limits::default().command_bytes {
            let response = self.respond(self.request(Method::GET, "/healthz").timeout(PATIENCE)).await?;
            check_size(&limits(response.headers()), &body)?;
        }
        Ok(self.request(Method::POST, path).header(CONTENT_TYPE, "application/json").body(body))
    }

    pub(crate) async fn call<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let body = self.respond(request).await?.bytes().await.map_err(|error| self.broken(&error))?;
        self.parse(&body)
    }

    pub(crate) async fn respond(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(|error| self.broken(&error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        Err(self.refusal(status, &response.bytes().await.unwrap_or_default()))
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T> {
        let unreadable =
            |error| Cause::Unreadable.because(format!("{} did not answer as a gateway does: {error}", self.base));
        serde_json::from_slice(json).map_err(unreadable)
    }

    /// The gateway's own refusal or, from something in front of it, what the status says.
    pub(crate) fn refusal(&self, status: StatusCode, body: &[u8]) -> Error {
        let cause = if status.is_server_error() { Cause::Unknown } else { Cause::Invalid };
        let foreign = |_| cause.because(format!("{} answered {status}", self.base));
        serde_json::from_slice(body).map_or_else(foreign, |failure: Failure| failure.error)
    }

    pub(crate) fn unreachable(&self, cause: &str) -> Error {
        Cause::Unavailable.because(format!("cannot reach the gateway at {}: {cause}", self.base))
    }

    pub(crate) fn broken(&self, error: &reqwest::Error) -> Error {
        if error.is_connect() {
            return self.unreachable(&root_cause(error));
        }
        Cause::Unknown.because(format!("the connection to {} broke: {}", self.base, root_cause(error)))
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Cause::Invalid.because(error.to_string()))
}

/// The limits that a gateway's response states.
pub(crate) fn limits(headers: &HeaderMap) -> Limits {
    let stated = headers.get(LIMIT_HEADER).and_then(|limit| limit.to_str().ok()?.parse().ok());
    stated.map_or_else(Limits::default, |command_bytes| Limits { command_bytes, ..Limits::default() })
}

pub(crate) fn check_size(limits: &Limits, json: &str) -> Result<()> {
    if json.len() > limits.command_bytes { Err(Cause::TooLarge.because(limits.too_large())) } else { Ok(()) }
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
