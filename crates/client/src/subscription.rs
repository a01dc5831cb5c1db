use std::sync::Arc;

use protocol::{Message, Seq, api::ServerFrame};

use crate::{Client, Result, socket::Socket};

/// My unread mail, pushed in order of id, each once. Mail stays unread until it is marked as shown.
pub struct Subscription {
    client: Client,
    socket: Socket,
    cursor: Seq,
}

impl Client {
    /// Subscribes to mail with ids above `cursor`; 0 gives all that is unread.
    pub async fn subscribe(&self, cursor: Seq) -> Result<Subscription> {
        let (socket, _) = self.open_socket(&format!("after={cursor}")).await?;
        Ok(Subscription { client: self.clone(), socket, cursor })
    }
}

impl Subscription {
    /// Waits for the next message, through any outage. It fails only if the token no longer holds.
    /// Cancelling it loses nothing.
    pub async fn next(&mut self) -> Result<Arc<Message>> {
        loop {
            match self.client.next_frame(&mut self.socket).await? {
                Some(ServerFrame::Message(message)) => {
                    self.cursor = message.id;
                    self.client.see(message.id);
                    return Ok(message);
                }
                Some(_) => {}
                None => (self.socket, _) = self.client.reopen_socket(&format!("after={}", self.cursor)).await?,
            }
        }
    }
}
