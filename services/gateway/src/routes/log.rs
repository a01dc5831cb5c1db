//! The audit trail, read from the journal itself.

use std::{collections::HashMap, io, sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::State,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use bus::Journal;
use protocol::{
    Entry, Member, Name, Seq,
    api::{LogLine, LogQuery},
};
use team::Team;
use tokio::sync::OwnedSemaphorePermit;

use crate::{Shared, audit::lines, auth::Caller, error::ApiResult, extract::Query, view::View};

const RECHECK: Duration = Duration::from_secs(1);
pub const JSON_LINES: &str = "application/x-ndjson";
const MOST_CAUSES: usize = 100;
const CAUSES_PATIENCE: Duration = Duration::from_secs(25);

/// The audit trail as JSON Lines, oldest first.
///
/// A member sees what it sent or was sent, and its channels. A human also sees that of the members it supervises or
/// owns. The admin sees everything.
#[utoipa::path(
    get, path = "/v1/log", params(LogQuery),
    responses((status = OK, body = LogLine, content_type = "application/x-ndjson")),
)]
pub async fn read(State(gateway): State<Shared>, caller: Caller, Query(query): Query<LogQuery>) -> ApiResult<Response> {
    let view = caller.view(&gateway, query.team.as_ref()).await?;
    if let Some(id) = query.why {
        return Ok(
            ([(CONTENT_TYPE, JSON_LINES)], to_json_lines(why(&view, caller.member(), id).await?)?).into_response()
        );
    }
    let permit = view.start_reading(caller.member())?;
    let after = query.after.unwrap_or(0).max(query.id.map_or(0, |id| id.saturating_sub(1)));
    let (start, now) = {
        let replica = view.replica();
        if let Some(agent) = query.agent.as_ref().filter(|agent| !replica.team.is_retired(agent)) {
            replica.team.member(agent)?;
        }
        (replica.place(|place| place.seq <= after), replica.cursor.seq)
    };
    let last = query.id.unwrap_or(Seq::MAX).min(if query.follow == Some(true) { Seq::MAX } else { now });
    let journal = Journal::open(&view.team.bus, &view.team.topics, start)?;
    let reading = Reading { view, caller, query, journal, after, last, _permit: permit };
    // An error breaks the response off, so that a part is never taken for the whole.
    let chunks = futures::stream::try_unfold(reading, async |mut reading| {
        let chunk = reading.next().await.map_err(|error| io::Error::other(error.0))?;
        io::Result::Ok(chunk.map(|chunk| (chunk, reading)))
    });
    Ok(([(CONTENT_TYPE, JSON_LINES)], Body::from_stream(chunks)).into_response())
}

struct Reading {
    view: Arc<View>,
    caller: Caller,
    query: LogQuery,
    journal: Journal,
    after: Seq,
    last: Seq,
    _permit: OwnedSemaphorePermit,
}

impl Reading {
    async fn next(&mut self) -> ApiResult<Option<Vec<u8>>> {
        if self.journal.cursor().seq >= self.last {
            return Ok(None);
        }
        let batch = loop {
            self.caller.verify(&self.view)?;
            if let Ok(batch) = tokio::time::timeout(RECHECK, self.journal.next()).await {
                break batch?;
            }
        };
        // Access is judged on a state at least as new as the entries.
        self.view.reaches(batch.cursor.seq).await?;
        self.caller.verify(&self.view)?;

        let entries = batch.entries.iter().filter(|entry| self.after < entry.seq && entry.seq <= self.last);
        let lines = entries.flat_map(lines).filter(|line| matches(&self.query, line)).collect();
        to_json_lines(visible(&self.view, self.caller.member(), lines)?).map(Some)
    }
}

/// What `viewer` may see of an entry and of those that led to it, oldest first.
pub async fn why(view: &View, viewer: Option<&Name>, id: Seq) -> ApiResult<Vec<LogLine>> {
    let _permit = view.start_reading(viewer)?;
    let chain = view.hear_from("broker", CAUSES_PATIENCE, causes(view, id)).await??;
    visible(view, viewer, chain.iter().flat_map(lines).collect())
}

async fn causes(view: &View, id: Seq) -> anyhow::Result<Vec<Entry>> {
    let (mut chain, mut wanted) = (Vec::new(), Some(id).filter(|id| (1..=view.replica().cursor.seq).contains(id)));
    // Each stretch of the journal is read twice, for its causes and for the chain, so that it is never held whole.
    while let Some(last) = wanted.filter(|_| chain.len() < MOST_CAUSES) {
        let (mut cause_of, mut links) = (HashMap::new(), Vec::new());
        read_up_to(view, last, |entry| _ = cause_of.insert(entry.seq, entry.cause)).await?;
        while let Some((id, cause)) =
            wanted.and_then(|id| cause_of.remove_entry(&id)).filter(|_| chain.len() + links.len() < MOST_CAUSES)
        {
            links.push(id);
            wanted = cause.filter(|cause| *cause < id);
        }
        read_up_to(view, last, |entry| chain.extend(links.contains(&entry.seq).then_some(entry))).await?;
    }
    chain.sort_by_key(|entry| entry.seq);
    Ok(chain)
}

async fn read_up_to(view: &View, last: Seq, mut handle: impl FnMut(Entry)) -> anyhow::Result<()> {
    let start = view.replica().place(|place| place.seq < last);
    let mut journal = Journal::open(&view.team.bus, &view.team.topics, start)?;
    while journal.cursor().seq < last {
        journal.next().await?.entries.into_iter().for_each(&mut handle);
    }
    Ok(())
}

fn visible(view: &View, viewer: Option<&Name>, mut lines: Vec<LogLine>) -> ApiResult<Vec<LogLine>> {
    if let Some(viewer) = viewer {
        let team = &view.replica().team;
        let viewer = team.member(viewer)?;
        lines.retain(|line| is_visible(team, viewer, line));
    }
    Ok(lines)
}

pub fn to_json_lines(lines: Vec<LogLine>) -> ApiResult<Vec<u8>> {
    let mut chunk = Vec::new();
    for line in lines {
        serde_json::to_writer(&mut chunk, &line).map_err(anyhow::Error::from)?;
        chunk.push(b'\n');
    }
    Ok(chunk)
}

fn parties(line: &LogLine) -> impl Iterator<Item = &Name> {
    line.from.iter().chain(&line.to)
}

fn matches(query: &LogQuery, line: &LogLine) -> bool {
    query.agent.as_ref().is_none_or(|agent| parties(line).any(|party| party == agent))
        && (query.kind.is_none() || query.kind == line.kind)
}

fn is_visible(team: &Team, viewer: &Member, line: &LogLine) -> bool {
    let channel = line.message.as_ref().and_then(|message| message.channel.as_ref());
    channel.is_some_and(|channel| viewer.channels.contains(channel))
        || parties(line).any(|party| team.may_audit(viewer, party))
}
