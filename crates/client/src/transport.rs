use std::{
    task::{Context, Poll},
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use http_body_util::combinators::UnsyncBoxBody;
use hyper::{Request, Uri, body::Bytes};
use hyper_tls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::{
    client::legacy::{Client, ResponseFuture, connect::HttpConnector},
    rt::{TokioExecutor, TokioIo},
};
use sha2::{Digest, Sha256};
use tokio::net::TcpStream;
use tokio_native_tls::native_tls::{self, TlsConnector};
use tower_service::Service;

type AnyError = Box<dyn std::error::Error + Send + Sync>;
pub type Body = UnsyncBoxBody<Bytes, AnyError>;
pub type Connection = MaybeHttpsStream<TokioIo<TcpStream>>;
/// The SHA-256 of the only certificate to trust.
pub type Pin = [u8; 32];

const CONNECT_PATIENCE: Duration = Duration::from_secs(5);

/// A pool of HTTP connections.
#[derive(Clone)]
pub struct Transport {
    pool: Client<Connector, Body>,
    connector: Connector,
}

/// TLS is set up only for `https`: loading the system's certificates takes many times as long as a whole command.
#[derive(Clone)]
enum Connector {
    Plain(HttpConnector),
    Tls(HttpsConnector<HttpConnector>, Option<Pin>),
}

impl Transport {
    pub fn new(tls: bool, pin: Option<Pin>) -> native_tls::Result<Self> {
        let mut tcp = HttpConnector::new();
        tcp.set_connect_timeout(Some(CONNECT_PATIENCE));
        tcp.set_nodelay(true);
        tcp.enforce_http(!tls);
        let connector = if tls {
            // The pin then stands in for every check, and is compared before anything is sent.
            let tls = TlsConnector::builder().danger_accept_invalid_certs(pin.is_some()).build()?;
            Connector::Tls((tcp, tls.into()).into(), pin)
        } else {
            Connector::Plain(tcp)
        };
        Ok(Self { pool: Client::builder(TokioExecutor::new()).build(connector.clone()), connector })
    }

    pub fn send(&self, request: Request<Body>) -> ResponseFuture {
        self.pool.request(request)
    }

    /// A connection outside the pool.
    pub async fn connect(&self, address: Uri) -> Result<Connection, AnyError> {
        self.connector.clone().call(address).await
    }
}

impl Service<Uri> for Connector {
    type Response = Connection;
    type Error = AnyError;
    type Future = BoxFuture<'static, Result<Connection, AnyError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), AnyError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, address: Uri) -> Self::Future {
        match self {
            Self::Plain(tcp) => tcp.call(address).map(|connected| Ok(MaybeHttpsStream::Http(connected?))).boxed(),
            Self::Tls(tls, pin) => {
                let pin = *pin;
                tls.call(address).map(move |connected| check_pin(connected?, pin)).boxed()
            }
        }
    }
}

fn check_pin(connection: Connection, pin: Option<Pin>) -> Result<Connection, AnyError> {
    let shown = match &connection {
        MaybeHttpsStream::Https(tls) if pin.is_some() => tls.inner().get_ref().peer_certificate()?,
        _ => None,
    };
    let digest = shown.map(|certificate| certificate.to_der()).transpose()?.map(|der| Sha256::digest(der).into());
    if digest == pin {
        Ok(connection)
    } else {
        Err("its certificate is not the pinned one; ask for a new invitation if it was replaced".into())
    }
}
