//! Writing what one batch of activity changed.

use std::collections::BTreeMap;

use anyhow::Result;
use bus::{Ack, ListedTeam, Writer, all_written};
use protocol::{Control, Name, Order, Sighting, Summary};
use tokio::sync::watch;

use crate::{Summaries, rules};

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

    /// Writes the rest. A summary moves the position, so it goes only once all that came of it is stored.
    pub async fn finish(mut self, summaries: &watch::Sender<Summaries>) -> Result<()> {
        let (topics, writer) = (&self.team.topics, self.writer);
        for (member, Touched { changed, beat, sighting }) in &self.members {
            for (topic, _) in [(topics.board(), changed), (topics.heartbeats(), beat)].iter().filter(|(_, due)| **due) {
                self.acks.push(writer.send_keyed(topic, member, &summaries.borrow()[member].status)?);
            }
            if let Some(sighting) = sighting.clone() {
                let control = Control { key: String::new(), order: Order::Sight(sighting) };
                self.acks.push(writer.send(&topics.control(), &control)?);
            }
        }
        all_written(self.acks).await?;
        let save = |member: &Name| writer.send_keyed(&topics.summaries(), member, &summaries.borrow()[member]);
        let acks = self.members.keys().map(save).collect::<Result<_>>()?;
        all_written(acks).await
    }

    fn streams(&self, member: &Name) -> Vec<String> {
        let (listing, topics) = (self.team.listing.borrow(), &self.team.topics);
        let listed = listing.members.binary_search_by(|listed| listed.name.cmp(member)).ok();
        let groups = listed.iter().flat_map(|index| &listing.members[*index].groups);
        groups
            .map(|group| topics.group_status(group))
            .chain([topics.agent_status(member), topics.all_status()])
            .collect()
    }
}
