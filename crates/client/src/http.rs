//! Requests to the gateway, and what their failures mean.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::{Duration, Instant},
};

use http_body_util::{BodyExt, Full};
use hyper::{
    HeaderMap, Method, Request, Response, StatusCode,
    body::{Body, Bytes, Incoming},
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue},
};
use protocol::{
    Cause, Limits, Seq, Trace,
    api::{Accepted, BEFORE_PIN, Failure, KEY_HEADER, LIMIT_HEADER, OBJECT_LIMIT_HEADER, SEEN_HEADER},
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::time::timeout;
use url::Url;

use crate::{Error, Result, is_transient, status::Summarize, transport::Transport};

/// Longer than the gateway itself waits for a router.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
pub(crate) const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// How long a command whose connection broke is tried again.
const RETRY_WINDOW: Duration = Duration::from_secs(10);

type Outgoing = Request<Full<Bytes>>;

/// A request's body, whole or as a stream.
pub(crate) trait Content: Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send + 'static {}
impl<T: Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send + 'static> Content for T {}

/// A connection to a gateway under one token. Clones share it. It always reads its own writes.
#[derive(Clone)]
pub struct Client {
    pub(crate) transport: Transport,
    base: Url,
    authorization: HeaderValue,
    seen: Arc<AtomicI64>,
    trace: Option<HeaderValue>,
    pub(crate) summarize: Option<Arc<Summarize>>,
}

impl Client {
    /// An address that ends in `#pin=` and a certificate's SHA-256 trusts only that certificate.
    pub fn new(url: &str, token: &str) -> Result<Self> {
        let (url, pin) = url.trim().split_once(BEFORE_PIN).map_or((url, None), |(url, pin)| (url, Some(pin)));
        let pin = pin
            .map(hex::FromHex::from_hex)
            .transpose()
            .map_err(|_| invalid("the address's pin is not 64 hex digits"))?;
        let base = Url::parse(url.trim()).ok().filter(|base| matches!(base.scheme(), "http" | "https"));
        let base =
            base.ok_or_else(|| Cause::Invalid.because(format!("{url:?} is not an http:// or https:// address")))?;
        if base.fragment().is_some() || (pin.is_some() && base.scheme() != "https") {
            return Err(invalid("only an https:// address has a pin, and nothing else comes after #"));
        }
        let mut authorization = HeaderValue::try_from(format!("Bearer {}", token.trim()))
            .map_err(|_| Cause::Invalid.because("the token has characters that no token has"))?;
        authorization.set_sensitive(true);

        Ok(Self {
            transport: Transport::new(base.scheme() == "https", pin).map_err(invalid)?,
            trace: None,
            base,
            authorization,
            seen: Arc::default(),
            summarize: None,
        })
    }

    /// Makes its requests part of a W3C trace, which messages then carry on. A header that is not valid is ignored.
    pub fn traced(mut self, traceparent: &str) -> Self {
        self.trace = Trace::parse(traceparent.as_bytes()).and_then(|trace| trace.to_string().try_into().ok());
        self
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
        self.respond(self.request(Method::GET, "/readyz", &())?, PATIENCE).await.map(drop)
    }

    pub(crate) fn url(&self, path: &str) -> String {
        [self.base.as_str().trim_end_matches('/'), path].concat()
    }

    pub(crate) fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        headers.insert(AUTHORIZATION, self.authorization.clone());
        headers.insert(SEEN_HEADER, self.seen().into());
        headers.extend(self.trace.clone().map(|trace| (HeaderName::from_static(Trace::HEADER), trace)));
        headers
    }

    pub(crate) fn request(&self, method: Method, path: &str, query: &impl Serialize) -> Result<Outgoing> {
        let query = serde_urlencoded::to_string(query).map_err(invalid)?;
        let url = format!("{}?{query}", self.url(path));
        let mut request =
            Request::builder().method(method).uri(url.trim_end_matches('?')).body(Full::default()).map_err(invalid)?;
        *request.headers_mut() = self.headers();
        Ok(request)
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, path: &str, query: &impl Serialize) -> Result<T> {
        self.call(self.request(Method::GET, path, query)?, PATIENCE).await
    }

    pub(crate) async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
        patience: Duration,
    ) -> Result<T> {
        self.call(self.post_request(path, body).await?, patience).await
    }

    /// Posts a command. If the connection breaks before the verdict, the key makes it safe to ask again.
    pub(crate) async fn command(&self, path: &str, key: &str, body: &impl Serialize) -> Result<Accepted> {
        let header =
            HeaderValue::from_bytes(key.as_bytes()).map_err(|_| invalid("a key cannot hold control characters"))?;
        let mut request = self.post_request(path, body).await?;
        request.headers_mut().insert(KEY_HEADER, header);
        let (deadline, mut in_doubt) = (Instant::now() + RETRY_WINDOW, false);
        loop {
            match self.call(request.clone(), PATIENCE).await {
                Ok(accepted @ Accepted { id, seq, .. }) => {
                    self.see(seq.unwrap_or(id));
                    return Ok(accepted);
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

    async fn post_request(&self, path: &str, body: &impl Serialize) -> Result<Outgoing> {
        let body = to_json(body)?;
        // A gateway hangs up on a body that is too large, often before its refusal can be read.
        if body.len() > Limits::default().command_bytes {
            let response = self.respond(self.request(Method::GET, "/healthz", &())?, PATIENCE).await?;
            check_size(&limits(response.headers()), &body)?;
        }
        let mut request = self.request(Method::POST, path, &())?.map(|_| body.into());
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Ok(request)
    }

    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        request: Request<impl Content>,
        patience: Duration,
    ) -> Result<T> {
        self.parse(&self.body(self.respond(request, patience).await?).await?)
    }

    /// A successful response, whose body is still to be read.
    pub(crate) async fn respond(
        &self,
        request: Request<impl Content>,
        patience: Duration,
    ) -> Result<Response<Incoming>> {
        let request = request.map(|body| body.map_err(Into::into).boxed_unsync());
        let response = match timeout(patience, self.transport.send(request)).await.map_err(|late| self.broken(&late))? {
            Ok(response) => response,
            Err(error) if error.is_connect() => return Err(self.unreachable(&root_cause(&error))),
            Err(error) => return Err(self.broken(&error)),
        };
        match response.status() {
            status if status.is_success() => Ok(response),
            status => Err(self.refusal(status, &self.body(response).await?)),
        }
    }

    pub(crate) async fn body(&self, response: Response<Incoming>) -> Result<Bytes> {
        let body = timeout(PATIENCE, response.into_body().collect()).await.map_err(|late| self.broken(&late))?;
        body.map(|body| body.to_bytes()).map_err(|error| self.broken(&error))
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

    pub(crate) fn broken(&self, error: &dyn std::error::Error) -> Error {
        Cause::Unknown.because(format!("the connection to {} broke: {}", self.base, root_cause(error)))
    }
}

fn invalid(cause: impl ToString) -> Error {
    Cause::Invalid.because(cause.to_string())
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(invalid)
}

/// The limits that a gateway's response states.
pub(crate) fn limits(headers: &HeaderMap) -> Limits {
    let (stated, usual) = (|name| headers.get(name)?.to_str().ok()?.parse::<u64>().ok(), Limits::default());
    let command_bytes = stated(LIMIT_HEADER).map_or(usual.command_bytes, |bytes| bytes as usize);
    Limits { command_bytes, object_bytes: stated(OBJECT_LIMIT_HEADER).unwrap_or(usual.object_bytes), ..usual }
}

pub(crate) fn check_size(limits: &Limits, json: &str) -> Result<()> {
    if json.len() > limits.command_bytes { Err(Cause::TooLarge.because(limits.too_large())) } else { Ok(()) }
}

pub(crate) fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
