//! The WebSocket under pipelines and subscriptions.

use futures::{Stream, StreamExt};
use hyper_util::rt::TokioIo;
use protocol::{
    Limits,
    api::{PING_INTERVAL, ServerFrame},
};
use tokio::time::{sleep, timeout};
use tokio_tungstenite::{
    WebSocketStream, client_async_with_config,
    tungstenite::{self, Message, client::IntoClientRequest, protocol::WebSocketConfig},
};

use crate::{
    Client, Result,
    http::{PATIENCE, RETRY_PAUSE, limits, root_cause},
    is_transient,
    transport::Connection,
};

pub type Socket = WebSocketStream<TokioIo<Connection>>;

impl Client {
    pub(crate) async fn open_socket(&self, query: &str) -> Result<(Socket, Limits)> {
        let url = self.url(&format!("/v1/stream?{query}"));
        let connect = async {
            let connection = self.transport.connect(url.parse()?).await.map_err(std::io::Error::other)?;
            let mut request = url.replacen("http", "ws", 1).into_client_request()?;
            request.headers_mut().extend(self.headers());
            client_async_with_config(
                request,
                TokioIo::new(connection),
                Some(WebSocketConfig::default().read_buffer_size(16 << 10)),
            )
            .await
        };
        match timeout(PATIENCE, connect).await.map_err(|_| self.unreachable("no answer"))? {
            Ok((socket, response)) => Ok((socket, limits(response.headers()))),
            Err(tungstenite::Error::Http(response)) => {
                Err(self.refusal(response.status(), response.body().as_deref().unwrap_or_default()))
            }
            Err(error) => Err(self.unreachable(&root_cause(&error))),
        }
    }

    /// Tries until the socket is open, or is refused for good.
    pub(crate) async fn reopen_socket(&self, query: &str) -> Result<(Socket, Limits)> {
        let mut pause = RETRY_PAUSE;
        loop {
            sleep(pause).await;
            match self.open_socket(query).await {
                Err(error) if is_transient(&error) => pause = (pause * 2).min(RETRY_PAUSE * 20),
                outcome => return outcome,
            }
        }
    }

    /// The next frame, or none once the socket is closed or has missed its pings.
    pub(crate) async fn next_frame(
        &self,
        socket: &mut (impl Stream<Item = tungstenite::Result<Message>> + Unpin),
    ) -> Result<Option<ServerFrame>> {
        loop {
            match timeout(PING_INTERVAL * 3, socket.next()).await {
                Ok(Some(Ok(Message::Text(json)))) => return self.parse(json.as_bytes()).map(Some),
                Ok(Some(Ok(Message::Close(_)) | Err(_)) | None) | Err(_) => return Ok(None),
                Ok(Some(Ok(_))) => {}
            }
        }
    }
}
