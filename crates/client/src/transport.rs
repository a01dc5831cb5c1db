use std::time::Duration;

use http_body_util::combinators::UnsyncBoxBody;
use hyper::{Request, body::Bytes};
use hyper_tls::HttpsConnector;
use hyper_util::{
    client::legacy::{Client, ResponseFuture, connect::HttpConnector},
    rt::TokioExecutor,
};

pub type Body = UnsyncBoxBody<Bytes, Box<dyn std::error::Error + Send + Sync>>;

const CONNECT_PATIENCE: Duration = Duration::from_secs(5);

/// A pool of HTTP connections. TLS is set up only for `https`: loading the system's certificates takes many times as
/// long as a whole command.
#[derive(Clone)]
pub enum Transport {
    Plain(Client<HttpConnector, Body>),
    Tls(Client<HttpsConnector<HttpConnector>, Body>),
}

impl Transport {
    pub fn new(tls: bool) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.set_connect_timeout(Some(CONNECT_PATIENCE));
        tcp.set_nodelay(true);
        tcp.enforce_http(!tls);
        let pool = Client::builder(TokioExecutor::new());
        if tls { Self::Tls(pool.build(HttpsConnector::new_with_connector(tcp))) } else { Self::Plain(pool.build(tcp)) }
    }

    pub fn send(&self, request: Request<Body>) -> ResponseFuture {
        match self {
            Self::Plain(pool) => pool.request(request),
            Self::Tls(pool) => pool.request(request),
        }
    }
}
