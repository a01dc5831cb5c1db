//! The aggregated status topics as server-sent events, for a dashboard that has no Kafka client.

use std::{io, sync::Arc, time::Duration};

use axum::{
    extract::State,
    http::HeaderMap,
    response::{
        IntoResponse,
        sse::{Event, KeepAlive, Sse},
    },
};
use bus::Reader;
use futures::{TryStreamExt, stream};
use protocol::{Cause, Name, Status, api::EventsQuery, text::phrase};
use tokio::sync::OwnedSemaphorePermit;

use crate::{
    Shared,
    auth::Caller,
    error::ApiResult,
    extract::{Path, Query},
    view::View,
    webhooks::header,
};

const RECHECK: Duration = Duration::from_secs(1);

/// Follows `board`, `heartbeats`, `status.all`, `status.group.GROUP` or `status.agent.MEMBER`.
///
/// Each `status` event is one record of that topic, with its offset as the id. `Last-Event-ID` resumes after one; a
/// `gap` event then says if records in between are gone. Who may read which is as on Kafka.
#[utoipa::path(
    get, path = "/v1/events/{stream}",
    params(("stream" = String, Path), ("Last-Event-ID" = Option<i64>, Header), EventsQuery),
    responses((status = OK, body = Status, content_type = "text/event-stream")),
)]
pub async fn follow(
    State(gateway): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<EventsQuery>,
    headers: HeaderMap,
) -> ApiResult<impl IntoResponse> {
    let view = caller.view(&gateway, query.team.as_ref()).await?;
    let last = header(&headers, "last-event-id").map(str::parse::<i64>).transpose();
    let last = last.map_err(|_| Cause::Invalid.because("Last-Event-ID must be a number"))?;
    let (topic, permit) = (topic(&view, &name)?, view.start_reading(caller.member())?);
    let mut following = Following { reader: view.team.bus.reader(), view, caller, topic, _permit: permit };
    following.check_access()?;

    let span = following.view.team.bus.span(&following.topic).await?;
    let usual = if query.from_start.unwrap_or(name == "board") { span.start } else { span.end };
    let wanted = last.map_or(usual, |last| last.saturating_add(1));
    let has_gap = !(span.start..=span.end).contains(&wanted);
    let start = if has_gap { span.start } else { wanted };
    following.reader.add([(following.topic.clone(), start)])?;

    let opening = if has_gap { Event::default().event("gap").data("{}") } else { Event::default().comment("open") };
    // So that a client that is cut off before its first event also resumes where it was.
    let opening = opening.id((start - 1).to_string());
    let batches = stream::try_unfold(following, async |mut following| {
        let events = following.next().await.map_err(|error| io::Error::other(error.0))?;
        io::Result::Ok(Some((stream::iter(events.into_iter().map(io::Result::Ok)), following)))
    });
    let events = futures::StreamExt::chain(stream::iter([Ok(opening)]), batches.try_flatten());
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}

fn topic(view: &View, name: &str) -> ApiResult<String> {
    let (topics, listing) = (&view.team.topics, view.team.listing.borrow());
    let groups = listing.members.iter().flat_map(|member| &member.groups);
    let agents = listing.members.iter().map(|member| topics.agent_status(&member.name));
    let mut known = [topics.board(), topics.heartbeats(), topics.all_status()]
        .into_iter()
        .chain(agents)
        .chain(groups.map(|group| topics.group_status(group)));
    let wanted = [topics.root(), &Name::fold(name)].concat();
    let unknown = || {
        let streams = "board, heartbeats, status.all, status.group.GROUP and status.agent.MEMBER";
        Cause::NotFound.because(format!("the team has no stream {}; there are {streams}", phrase(name, 80))).into()
    };
    known.find(|topic| *topic == wanted).ok_or_else(unknown)
}

struct Following {
    view: Arc<View>,
    caller: Caller,
    topic: String,
    reader: Reader<Status>,
    _permit: OwnedSemaphorePermit,
}

impl Following {
    fn check_access(&self) -> ApiResult<()> {
        self.caller.verify(&self.view)?;
        let Some(viewer) = self.caller.member() else { return Ok(()) };
        let team = &self.view.replica().team;
        let hidden =
            || Cause::Forbidden.because(format!("{} has statuses that {viewer} may not see", self.topic)).into();
        team.may_read_stream(team.member(viewer)?, &self.view.team.topics, &self.topic).then_some(()).ok_or_else(hidden)
    }

    async fn next(&mut self) -> ApiResult<Vec<Event>> {
        let reads = tokio::time::timeout(RECHECK, self.reader.next()).await.unwrap_or(Ok(Vec::new()))?;
        self.check_access()?;
        let event = |read: bus::Read<Status>| {
            anyhow::Ok(Event::default().event("status").id(read.offset.to_string()).json_data(read.trusted()?)?)
        };
        Ok(reads.into_iter().map(event).collect::<Result<_, _>>()?)
    }
}
