//! Writing what one batch of activity changed.

use std::collections::BTreeMap;

use anyhow::Result;
use bus::{Ack, ListedTeam, Writer, all_written};
use protocol::{Capture, Control, Name, Order, Sighting, Status, Summary, Unit, text::line};
use tokio::sync::watch;

use crate::{
    Summaries,
    rules::{self, Lessons},
};

const TOPIC_CHARS: usize = 80;

pub struct Outgoing<'a> {
    team: &'a ListedTeam,
    writer: &'a Writer,
    acks: Vec<Ack>,
    members: BTreeMap<Name, Touched>,
}

#[derive(Default)]
struct Touched {
    changed: bool,
    beat: bool,
    /// The last change of presence.
    sighting: Option<Sighting>,
}

impl<'a> Outgoing<'a> {
    pub fn new(team: &'a ListedTeam, writer: &'a Writer) -> Self {
        Self { team, writer, acks: Vec::new(), members: BTreeMap::new() }
    }

    /// Notes a summary as one step left it. Every change goes on the streams, which are its history.
    pub fn add(&mut self, summary: &Summary, before: &Sighting, changed: bool, beat: bool) -> Result<()> {
        let (member, now) = (&summary.status.agent, rules::sighting(summary));
        let touched = self.members.entry(member.clone()).or_default();
        touched.changed |= changed;
        touched.beat |= beat;
        if (now.presence, now.wakeable, now.waits) != (before.presence, before.wakeable, before.waits) {
            touched.sighting = Some(now);
        }
        if changed {
            let value = self.writer.encode(&summary.status)?;
            for stream in self.streams(member) {
                self.acks.push(self.writer.send_bytes(&stream, Some(member), &value)?);
            }
        }
        Ok(())
    }

    /// Sends to memory what a status has learnt beyond `known`, for those who may see that status.
    pub fn capture(&mut self, summary: &Summary, known: &Lessons) -> Result<()> {
        let Status { agent, current_goal, updated_at, version, .. } = &summary.status;
        let listing = self.team.listing.borrow();
        let Some(member) = listing.member(agent) else { return Ok(()) };
        for (origin, text) in rules::lessons(summary).into_iter().filter(|lesson| !known.contains(lesson)) {
            let unit = Unit {
                tags: vec![origin.to_string()],
                topic: (!current_goal.is_empty()).then(|| line(current_goal, TOPIC_CHARS)),
                visible_to: member
                    .visible_to
                    .as_ref()
                    .map(|allowed| allowed.iter().chain(member.in_charge()).cloned().collect()),
                ..Unit::new(text)
            };
            let capture =
                Capture { source: agent.clone(), at: *updated_at, origin, origin_id: *version, supervisor: None, unit };
            self.acks.push(self.writer.send(&self.team.topics.captured(), &capture)?);
        }
        Ok(())
    }

    /// Writes the rest. A summary moves the position, so it goes only once all that came of it is stored.
    pub async fn finish(mut self, summaries: &watch::Sender<Summaries>) -> Result<()> {
        let (topics, writer) = (&self.team.topics, self.writer);
        for (member, Touched { changed, beat, sighting }) in &self.members {
            for (topic, _) in [(topics.board(), changed), (topics.heartbeats(), beat)].iter().filter(|(_, due)| **due) {
                self.acks.push(writer.send_keyed(topic, member, &summaries.borrow()[member].status)?);
            }
            if let Some(sighting) = sighting.clone() {
                self.acks.push(writer.send(&topics.reports(), &Control::new("", Order::Sight(sighting)))?);
            }
        }
        all_written(self.acks).await?;
        let save = |member: &Name| writer.send_keyed(&topics.summaries(), member, &summaries.borrow()[member]);
        let acks = self.members.keys().map(save).collect::<Result<_>>()?;
        all_written(acks).await
    }

    fn streams(&self, member: &Name) -> Vec<String> {
        let (listing, topics) = (self.team.listing.borrow(), &self.team.topics);
        let groups = listing.member(member).into_iter().flat_map(|listed| &listed.groups);
        groups
            .map(|group| topics.group_status(group))
            .chain([topics.agent_status(member), topics.all_status()])
            .collect()
    }
}
