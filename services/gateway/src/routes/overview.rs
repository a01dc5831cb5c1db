//! The whole team at a glance: now, at an earlier moment, or as it changes.

use std::time::{Duration, Instant};

use axum::{
    Json,
    extract::ws::{Message, WebSocket, WebSocketUpgrade, rejection::WebSocketUpgradeRejection},
    response::Response,
};
use protocol::{
    Cause,
    api::{MomentQuery, Overview},
};
use serde_json::value::{RawValue, to_raw_value};
use team::Viewpoint;
use tokio::time::{sleep, timeout};

use super::stream::{SEND_PATIENCE, close};
use crate::{
    auth::Session,
    browser,
    changes::changes,
    error::{ApiResult, unavailable},
    extract::Query,
};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// Waits also begin and end by the clock, and a page takes silence for a lost connection.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A socket rests for this many times as long as its last frame took to make.
const REST: u32 = 10;

impl Session {
    fn overview(&self) -> ApiResult<Overview> {
        let (team, now) = (&self.view.replica().team, bus::now());
        let viewer = team.member(&self.member)?;
        let viewpoint = Viewpoint { team, present: team, viewer, now, may_act: !self.read_only };
        Ok(viewpoint.overview(self.view.team.name.clone(), self.view.rows_of(team, Some(viewer))))
    }
}

/// The team as I may see it, now or at an earlier moment.
#[utoipa::path(get, path = "/v1/overview", params(MomentQuery), responses((status = OK, body = Overview)))]
pub async fn overview(session: Session, Query(moment): Query<MomentQuery>) -> ApiResult<Json<Overview>> {
    match (moment.id, moment.at) {
        (None, None) => session.overview().map(Json),
        (Some(_), Some(_)) => Err(Cause::Invalid.because("give a moment by `id` or by `at`, not both").into()),
        _ => session.past_overview(&moment).await.map(Json),
    }
}

/// Opens a WebSocket whose first frame is an `Overview`.
///
/// Each later frame has only the fields that changed. Of a map it has the changed items, and null for those that are
/// gone. A frame comes at least every 5 s.
#[utoipa::path(get, path = "/v1/overview/live", responses((status = SWITCHING_PROTOCOLS)))]
pub async fn live(
    session: Session,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> ApiResult<Response> {
    let upgrade = upgrade.map_err(|rejection| Cause::Invalid.because(rejection.body_text()))?;
    Ok(upgrade.protocols([browser::PROTOCOL]).max_message_size(1024).read_buffer_size(1024).on_upgrade(
        async move |mut socket| {
            if let Err(error) = push(&session, &mut socket).await {
                close(socket, error).await;
            }
        },
    ))
}

async fn push(session: &Session, socket: &mut WebSocket) -> ApiResult<()> {
    let (view, mut last) = (&session.view, None::<Box<RawValue>>);
    loop {
        let (mut progress, mut statuses, started) = (view.progress(), view.board.changes(), Instant::now());
        session.verify()?;
        view.trail.expect_readers();
        let whole = to_raw_value(&session.overview()?).map_err(anyhow::Error::from)?;
        let frame =
            last.map_or_else(|| Ok(whole.clone()), |last| changes(&last, &whole)).map_err(anyhow::Error::from)?;
        last = Some(whole);
        let rest = (started.elapsed() * REST).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        let sent = timeout(SEND_PATIENCE, socket.send(Message::text(frame.get()))).await;
        sent.ok().and_then(Result::ok).ok_or_else(|| unavailable("the client is gone"))?;
        sleep(rest).await;
        tokio::select! {
            _ = progress.changed() => {}
            _ = statuses.recv() => {}
            () = sleep(LONGEST_PAUSE - rest) => {}
            () = view.closed.cancelled() => {}
            frame = socket.recv() => if !matches!(frame, Some(Ok(_))) { return Ok(()) },
        }
    }
}
