use std::time::Duration;

use http_body_util::Full;
use hyper::{Request, body::Bytes};
use hyper_tls::HttpsConnector;
use hyper_util::{
    client::legacy::{Client, ResponseFuture, connect::HttpConnector},
    rt::TokioExecutor,
};

const CONNECT_PATIENCE: Duration = Duration::from_secs(5);

/// A pool of HTTP connections. TLS is set up only for `https`: loading the system's certificates takes many times as
/// long as a whole command.
#[derive(Clone)]
pub enum Transport {
    Plain(Client<HttpConnector, Full<Bytes>>),
    Tls(Client<HttpsConnector<HttpConnector>, Full<Bytes>>),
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

    pub fn send(&self, request: Request<Full<Bytes>>) -> ResponseFuture {
        match self {
            Self::Plain(pool) => pool.request(request),
            Self::Tls(pool) => pool.request(request),
        }
    }
}
