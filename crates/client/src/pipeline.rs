use std::{
    collections::VecDeque,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll},
};

use futures::{FutureExt, SinkExt, StreamExt, stream};
use protocol::{Action, Cause, Command, Limits, Seq, api::ServerFrame};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot},
    task::JoinHandle,
};
use tokio_tungstenite::tungstenite::{Message, Utf8Bytes};

use crate::{
    Client, Result,
    http::{check_size, to_json},
    new_key,
    socket::Socket,
};

/// Commands without a verdict. Far fewer than the keys that the router remembers, so all can be sent again.
const WINDOW: usize = 2048;
const QUERY: &str = "mail=false";

/// Sends commands in order without waiting for their verdicts. After a lost connection it sends those without a verdict
/// again, with their keys, so each takes effect once. Dropping it gives up on them.
pub struct Pipeline {
    queue: mpsc::UnboundedSender<Submitted>,
    window: Arc<Semaphore>,
    sending: JoinHandle<()>,
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.sending.abort();
    }
}

/// A command's id, once it is accepted. It waits through any outage.
pub struct Pending(oneshot::Receiver<Result<Seq>>);

struct Submitted {
    frame: Utf8Bytes,
    verdict: oneshot::Sender<Result<Seq>>,
    _place: OwnedSemaphorePermit,
}

impl Client {
    pub async fn pipeline(&self) -> Result<Pipeline> {
        let connection = self.open_socket(QUERY).await?;
        let (queue, commands) = mpsc::unbounded_channel();
        let sending =
            tokio::spawn(Sending { client: self.clone(), commands, unanswered: Mutex::default() }.run(connection));
        Ok(Pipeline { queue, window: Arc::new(Semaphore::new(WINDOW)), sending })
    }
}

impl Pipeline {
    /// Queues a command, waiting only while too many have no verdict yet.
    pub async fn submit(&self, action: Action) -> Pending {
        let place = self.window.clone().acquire_owned().await.expect("the window is never closed");
        let (verdict, pending) = oneshot::channel();
        match to_json(&Command { key: new_key(), action }) {
            Ok(json) => drop(self.queue.send(Submitted { frame: json.into(), verdict, _place: place })),
            Err(invalid) => drop(verdict.send(Err(invalid))),
        }
        Pending(pending)
    }
}

impl Future for Pending {
    type Output = Result<Seq>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<Seq>> {
        let dropped = |_| Err(Cause::Unknown.because("the pipeline was dropped before the verdict came"));
        self.0.poll_unpin(context).map(|verdict| verdict.unwrap_or_else(dropped))
    }
}

struct Sending {
    client: Client,
    commands: mpsc::UnboundedReceiver<Submitted>,
    /// In the order sent, which is the order of the verdicts.
    unanswered: Mutex<VecDeque<Submitted>>,
}

impl Sending {
    async fn run(mut self, mut connection: (Socket, Limits)) {
        let refusal = loop {
            if let Err(refusal) = self.exchange(connection).await {
                break refusal;
            }
            match self.client.reopen_socket(QUERY).await {
                Ok(again) => connection = again,
                Err(refusal) => break refusal,
            }
        };
        let in_doubt = Cause::Unknown.because(format!("the verdict never came: {refusal}"));
        for sent in self.unanswered.into_inner().unwrap_or_default() {
            let _ = sent.verdict.send(Err(in_doubt.clone()));
        }
        while let Some(unsent) = self.commands.recv().await {
            let _ = unsent.verdict.send(Err(refusal.clone()));
        }
    }

    /// Returns when the socket is gone. It reads while it writes, or both ends could block.
    async fn exchange(&mut self, (socket, limits): (Socket, Limits)) -> Result<()> {
        let Self { client, commands, unanswered } = self;
        let shared = &*unanswered;
        let unanswered = || shared.lock().expect("nothing panics while holding it");
        let (mut outgoing, mut incoming) = socket.split();
        let write = async {
            let mut frames: Vec<_> = unanswered().iter().map(|sent| sent.frame.clone()).collect();
            let mut batch = Vec::new();
            while outgoing.send_all(&mut stream::iter(frames.drain(..)).map(Message::Text).map(Ok)).await.is_ok()
                && commands.recv_many(&mut batch, WINDOW).await > 0
            {
                for command in batch.drain(..) {
                    if let Err(too_large) = check_size(&limits, &command.frame) {
                        let _ = command.verdict.send(Err(too_large));
                        continue;
                    }
                    frames.push(command.frame.clone());
                    unanswered().push_back(command);
                }
            }
        };
        let read = async {
            while let Some(frame) = client.next_frame(&mut incoming).await? {
                let verdict = match frame {
                    ServerFrame::Accepted { accepted, .. } => {
                        Ok(accepted.id).inspect(|id| client.see(accepted.seq.unwrap_or(*id)))
                    }
                    ServerFrame::Refused { error, .. } => Err(error),
                    _ => continue,
                };
                unanswered().pop_front().map(|sent| sent.verdict.send(verdict));
            }
            Ok(())
        };
        tokio::select! {
            () = write => Ok(()),
            outcome = read => outcome,
        }
    }
}
