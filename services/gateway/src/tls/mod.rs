//! Serving other hosts.

mod certificate;

use std::{io, net::SocketAddr, time::Duration};

use anyhow::Result;
use axum::serve::Listener;
pub use certificate::Certificate;
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::timeout,
};
use tokio_native_tls::{
    TlsAcceptor, TlsStream,
    native_tls::{self, Protocol},
};
use tokio_util::either::Either;

const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);
const HANDSHAKE_RECORD: u8 = 0x16;
const USE_TLS: &str = "HTTP/1.1 426 Upgrade Required\r\nconnection: close\r\ncontent-type: application/json\r\n\r\n\
    {\"error\": {\"code\": \"invalid\", \"message\": \"this address takes https://, not http://\"}}";

type Connection = Either<TlsStream<TcpStream>, TcpStream>;

/// Takes TLS from anywhere, and plain HTTP only from loopback, so that it can have the port that local clients know.
pub struct TlsListener {
    tcp: TcpListener,
    acceptor: TlsAcceptor,
    /// Side by side, so that a silent client holds up nobody.
    handshakes: JoinSet<Option<(Connection, SocketAddr)>>,
    pub(crate) pin: Option<String>,
}

impl TlsListener {
    pub fn new(tcp: TcpListener, Certificate { identity, pin }: Certificate) -> Result<Self> {
        let acceptor =
            native_tls::TlsAcceptor::builder(identity).min_protocol_version(Some(Protocol::Tlsv12)).build()?;
        Ok(Self { tcp, acceptor: acceptor.into(), handshakes: JoinSet::new(), pin })
    }
}

impl Listener for TlsListener {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        loop {
            tokio::select! {
                (tcp, peer) = Listener::accept(&mut self.tcp) => {
                    let greeting = timeout(HANDSHAKE_PATIENCE, greet(self.acceptor.clone(), tcp, peer));
                    self.handshakes.spawn(async move { Some((greeting.await.ok()??, peer)) });
                }
                Some(ended) = self.handshakes.join_next() => if let Ok(Some(connection)) = ended { return connection },
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}

async fn greet(acceptor: TlsAcceptor, mut tcp: TcpStream, peer: SocketAddr) -> Option<Connection> {
    let mut first = [0];
    tcp.set_nodelay(true).and(tcp.peek(&mut first).await).ok()?;
    if first == [HANDSHAKE_RECORD] {
        return acceptor.accept(tcp).await.ok().map(Either::Left);
    }
    if peer.ip().to_canonical().is_loopback() {
        return Some(Either::Right(tcp));
    }
    tcp.write_all(USE_TLS.as_bytes()).await.and(tcp.shutdown().await).ok()?;
    // Closing with the request unread would reset the connection, and the answer with it.
    tokio::io::copy(&mut tcp, &mut tokio::io::sink()).await.ok().and(None)
}
