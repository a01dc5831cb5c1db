//! The audit trail, read from the journal itself.

use std::{io, sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::State,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use bus::Journal;
use protocol::{
    Entry, Event, Member, Name, Revocation, Seq, Tier, Watching,
    api::{Happening, LogLine, LogQuery},
};
use team::Team;
use tokio::sync::OwnedSemaphorePermit;

use crate::{Shared, auth::Caller, error::ApiResult, extract::Query, view::View};

const RECHECK: Duration = Duration::from_secs(1);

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
    Ok(([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(chunks)).into_response())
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
            self.view.check_fresh()?;
            if let Ok(batch) = tokio::time::timeout(RECHECK, self.journal.next()).await {
                break batch?;
            }
        };
        // Access is judged on a state at least as new as the entries.
        self.view.reaches(batch.cursor.seq).await?;
        let viewer = match &self.caller {
            Caller::Member(session) => session.verify().map(|()| Some(&session.member))?,
            Caller::Admin => None,
        };

        let entries = batch.entries.iter().filter(|entry| self.after < entry.seq && entry.seq <= self.last);
        let mut lines: Vec<_> = entries.flat_map(lines).filter(|line| matches(&self.query, line)).collect();
        if let Some(viewer) = viewer {
            let team = &self.view.replica().team;
            let viewer = team.member(viewer)?;
            lines.retain(|line| is_visible(team, viewer, line));
        }
        let mut chunk = Vec::new();
        for line in lines {
            serde_json::to_writer(&mut chunk, &line).map_err(anyhow::Error::from)?;
            chunk.push(b'\n');
        }
        Ok(Some(chunk))
    }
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

fn lines(entry: &Entry) -> Vec<LogLine> {
    let line = |event, to: &[Name], text| {
        let (id, at, from) = (entry.seq, entry.at, entry.member.clone());
        LogLine { id, at, event, from, to: to.to_vec(), kind: None, text, message: None }
    };
    let about = |event, member, text| line(event, std::slice::from_ref(member), text);
    if entry.is_retry() {
        return vec![line(Happening::Retry, &[], format!("same key as {}", entry.verdict.id))];
    }
    if let Some(refusal) = &entry.verdict.refusal {
        return vec![line(Happening::Refused, &[], refusal.message.clone())];
    }
    let mut lines = Vec::new();
    for event in &entry.events {
        lines.push(match event {
            Event::Sent(message) => {
                let line = line(Happening::Message, &message.to, message.text.clone());
                LogLine { kind: Some(message.kind), message: Some(message.clone()), ..line }
            }
            Event::Advanced(advance) => {
                let ids: Vec<_> = advance.ids.iter().map(Seq::to_string).collect();
                about(Happening::Receipt, &advance.sender, format!("{} {}", advance.stage, ids.join(", ")))
            }
            Event::Applied(roster) => {
                let (members, channels) = (roster.members.len(), roster.channels.len());
                line(
                    Happening::Admin,
                    &[],
                    format!("applied a team file with {members} members and {channels} channels"),
                )
            }
            Event::Issued(credential) => about(Happening::Admin, &credential.member, "issued a token".into()),
            Event::Revoked(Revocation { member, only }) => about(
                Happening::Admin,
                member,
                if only.is_some() { "gave up a token" } else { "revoked all tokens" }.into(),
            ),
            Event::Invited(invitation) => about(Happening::Admin, &invitation.member, "made an invitation".into()),
            Event::Joined(member) => about(Happening::Admin, &member.name, format!("spawned as: {}", member.role)),
            Event::Left(departure) => about(Happening::Admin, &departure.member, "retired".into()),
            Event::Watched(Watching { target, tier, .. }) => {
                line(Happening::Admin, &[], format!("watches {target}: {}", tier.map_or("off", Tier::as_str)))
            }
            Event::Sighted(sighting) => about(Happening::Presence, &sighting.member, sighting.presence.to_string()),
            Event::Noticed(notice) => line(Happening::Notice, &notice.to, notice.text.clone()),
            Event::Redeemed(_) | Event::Heeded(_) => continue,
            Event::Rejected(rejection) => about(Happening::Refused, &rejection.member, rejection.reason.clone()),
        });
    }
    lines
}
