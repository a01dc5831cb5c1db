//! The WebSocket: mail and statuses pushed as they arrive, and commands without waiting for each verdict.

use std::time::Duration;

use axum::{
    body::Bytes,
    extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code, rejection::WebSocketUpgradeRejection},
    response::Response,
};
use futures::{
    FutureExt, SinkExt, StreamExt,
    future::{BoxFuture, OptionFuture},
    stream::FuturesOrdered,
};
use protocol::{
    Action, Cause, Command, Refusal, Seq,
    api::{Accepted, PING_INTERVAL, ServerFrame, StreamQuery},
    text::clip,
};
use serde::Deserialize;
use tokio::time::{Instant, interval_at};

use super::{feed::Feed, mail::VERDICT_PATIENCE};
use crate::{
    auth::Session,
    error::{ApiError, ApiResult, unavailable},
    extract::{Query, strict_json},
};

/// Commands without a verdict, past which the socket is not read.
const MOST_PENDING: usize = 2048;
/// Frames handled at once, in either direction.
const BATCH: usize = 256;
const STORED_AT_ONCE: usize = 16;
/// A client that takes nothing for this long is dropped. It resumes from its cursor.
pub const SEND_PATIENCE: Duration = Duration::from_secs(60);

/// Opens a WebSocket of JSON text frames: `Command` from the client, and `ServerFrame` from the gateway.
#[utoipa::path(get, path = "/v1/stream", params(StreamQuery), responses((status = SWITCHING_PROTOCOLS)))]
pub async fn open(
    session: Session,
    Query(query): Query<StreamQuery>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> ApiResult<Response> {
    let upgrade = upgrade.map_err(|rejection| Cause::Invalid.because(rejection.body_text()))?;
    // A frame somewhat too large is still read, so that it gets a refusal and not a closed socket.
    let largest = session.view.team.bus.settings().limits.command_bytes * 2;
    let cursor = query.mail.unwrap_or(true).then(|| query.after.unwrap_or(0));
    Ok(upgrade.max_message_size(largest).read_buffer_size(16 << 10).on_upgrade(async move |mut socket| {
        let open = metrics::gauge!("sideband_open_streams");
        open.increment(1);
        let (_listener, feed) =
            (cursor.and_then(|_| session.listen()), (query.statuses == Some(true)).then(|| Feed::new(&session)));
        if let Err(error) = (Stream { session, cursor, feed, pending: FuturesOrdered::new() }).serve(&mut socket).await
        {
            close(socket, error).await;
        }
        open.decrement(1);
    }))
}

pub async fn close(mut socket: WebSocket, cause: ApiError) {
    let close = CloseFrame { code: close_code::AWAY, reason: cause.0.code.as_str().into() };
    let _ = tokio::time::timeout(Duration::from_secs(1), socket.send(Message::Close(Some(close)))).await;
}

struct Stream {
    session: Session,
    /// The last message pushed; none if the client wants no mail.
    cursor: Option<Seq>,
    feed: Option<Feed>,
    pending: FuturesOrdered<BoxFuture<'static, ServerFrame>>,
}

impl Stream {
    async fn serve(mut self, socket: &mut WebSocket) -> ApiResult<()> {
        let view = self.session.view.clone();
        let mut bell = view.bell(&self.session.member);
        bell.mark_changed();
        let mut pings = interval_at(Instant::now() + PING_INTERVAL, PING_INTERVAL);
        let mut answered_at = Instant::now();
        let mut incoming = socket.ready_chunks(BATCH);
        loop {
            // Past its rate the socket is not read, so that nothing is refused and order holds.
            let held_for = self.session.restraint().map(|(time, _)| tokio::time::sleep(time));
            let outgoing = tokio::select! {
                frames = incoming.next(), if self.pending.len() < MOST_PENDING && held_for.is_none() => {
                    let Some(frames) = frames else { return Ok(()) };
                    self.session.verify()?;
                    self.accept(frames).await?;
                    continue;
                }
                Some(()) = OptionFuture::from(held_for) => continue,
                Some(verdict) = self.pending.next() => {
                    answered_at = Instant::now();
                    let ready = std::iter::from_fn(|| self.pending.next().now_or_never().flatten());
                    [verdict].into_iter().chain(ready).map(text).collect()
                }
                _ = bell.changed() => {
                    let mut frames = self.mail();
                    if frames.len() == BATCH {
                        bell.mark_changed();
                    }
                    frames.extend(self.feed.iter_mut().flat_map(Feed::team_news).map(text));
                    frames
                }
                Some(frames) = OptionFuture::from(self.feed.as_mut().map(Feed::next)) => frames.into_iter().map(text).collect(),
                _ = pings.tick() => {
                    // Closing says that the outcome is unknown, and that the client should send again with its keys.
                    if self.pending.is_empty() {
                        answered_at = Instant::now();
                    } else if answered_at.elapsed() > VERDICT_PATIENCE + PING_INTERVAL {
                        return Err(Cause::Unknown.because("no answer from the router").into());
                    }
                    vec![Message::Ping(Default::default())]
                }
                () = view.closed.cancelled() => Vec::new(),
            };
            self.session.verify()?;
            let mut outgoing = futures::stream::iter(outgoing).map(Ok);
            let sent = tokio::time::timeout(SEND_PATIENCE, incoming.get_mut().send_all(&mut outgoing)).await;
            sent.ok().and_then(Result::ok).ok_or_else(|| unavailable("the client is gone"))?;
        }
    }

    /// Fails if a command could not be queued: going on would let later ones overtake it.
    async fn accept(&mut self, frames: Vec<Result<Message, axum::Error>>) -> ApiResult<()> {
        let is_broken = frames.iter().any(Result::is_err);
        let frames = frames
            .into_iter()
            .map_while(Result::ok)
            .filter(|frame| matches!(frame, Message::Text(_) | Message::Binary(_)));
        // Long bodies are stored side by side, and submitted in order.
        let mut commands = futures::stream::iter(Vec::from_iter(frames))
            .map(|frame| prepare(&self.session, frame.into_data()))
            .buffered(STORED_AT_ONCE);
        while let Some((json, command)) = commands.next().await {
            let answer = match command.and_then(|command| Ok((self.session.submit(&command)?, command.key))) {
                Ok((verdict, key)) => verdict.answer().map(|verdict| answer(key, verdict.try_into())).boxed(),
                Err(error) if error.0.code == Cause::Unavailable => return Err(error),
                Err(error) => std::future::ready(answer(key_of(&json), Err(error.0))).boxed(),
            };
            self.pending.push_back(answer);
        }
        if is_broken { Err(Cause::Unreadable.because("bad frame").into()) } else { Ok(()) }
    }

    fn mail(&mut self) -> Vec<Message> {
        let Some(cursor) = &mut self.cursor else { return Vec::new() };
        let mail: Vec<_> = {
            let replica = self.session.view.replica();
            replica.team.mail().unread_after(&self.session.member, *cursor).take(BATCH).cloned().collect()
        };
        *cursor = mail.last().map_or(*cursor, |message| message.id);
        mail.into_iter().map(ServerFrame::Message).map(text).collect()
    }
}

async fn prepare(session: &Session, json: Bytes) -> (Bytes, ApiResult<Command>) {
    let command = async {
        let (mut command, limits) = (strict_json::<Command>(&json)?, session.view.team.bus.settings().limits);
        if let Action::Send(draft) = &mut command.action
            && draft.text.len() <= limits.command_bytes
            && session.may_shorten(draft)
        {
            Box::pin(session.shorten(draft)).await?;
        }
        Ok(command)
    };
    let command = command.await;
    (json, command)
}

fn answer(key: String, verdict: Result<Accepted, Refusal>) -> ServerFrame {
    match verdict {
        Ok(accepted) => ServerFrame::Accepted { key, accepted },
        Err(error) => ServerFrame::Refused { key, error },
    }
}

/// The key of a frame that was refused, if it has one.
fn key_of(json: &[u8]) -> String {
    #[derive(Deserialize)]
    struct Keyed {
        key: String,
    }
    serde_json::from_slice(json).map(|keyed: Keyed| clip(&keyed.key, 256)).unwrap_or_default()
}

fn text(frame: ServerFrame) -> Message {
    Message::text(serde_json::to_string(&frame).expect("the router accepts only payloads that are JSON"))
}
