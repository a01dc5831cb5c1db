//! Reading what members write, which may be anything.

use std::{collections::HashMap, time::Duration};

use anyhow::{Context, Result};
use protocol::{Control, DeadLetter, Millis, Name, Order, Position, Record, Rejection, Source, Topics, Trace};
use team::Bucket;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval, interval_at};

use crate::{Ack, ListedTeam, Read, Reader, Unusable, Writer, all_written};

/// How often handled records are deleted from input topics.
pub const TRIM_INTERVAL: Duration = Duration::from_secs(60);
const SUM_INTERVAL: Duration = Duration::from_secs(1);

impl Writer {
    /// Copies an unusable record to the dead letters. No position may move past it before that is stored.
    pub fn dead_letter(&self, topics: &Topics, topic: String, offset: i64, unusable: Unusable) -> Result<Ack> {
        metrics::counter!("sideband_dead_letters_total").increment(1);
        self.send(
            &topics.dead_letters(),
            &DeadLetter { topic, offset, reason: unusable.refusal.message, value: unusable.value },
        )
    }
}

pub struct MemberInput<T> {
    pub member: Name,
    /// The place after it.
    pub position: Position,
    pub trace: Option<Trace>,
    /// Absent if it was unusable, which its writer is told.
    pub record: Option<T>,
}

/// One kind of topic of all of a team's members, including those who join later.
pub struct MemberInputs<T> {
    team: ListedTeam,
    source: Source,
    reader: Reader<T>,
    positions: HashMap<String, Position>,
    trim: Interval,
    refusals: HashMap<Name, Bucket>,
    /// The unusable records of a flood that each member has yet to be told of, and the offset of the last.
    untold: HashMap<Name, (u64, i64)>,
    sums: Interval,
    /// If it is one replica's part of the topics, which are its.
    part: Option<Box<IsMine>>,
}

type IsMine = dyn Fn(&str) -> bool + Send + Sync;

impl<T: Record> MemberInputs<T> {
    pub fn new(team: &ListedTeam, source: Source, positions: HashMap<String, Position>) -> Self {
        let mut team = team.clone();
        team.listing.mark_changed();
        let trim = interval_at(Instant::now() + TRIM_INTERVAL, TRIM_INTERVAL);
        let (refusals, untold, mut sums) = (HashMap::new(), HashMap::new(), interval(SUM_INTERVAL));
        sums.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { reader: team.bus.input_reader(), team, source, positions, trim, refusals, untold, sums, part: None }
    }

    /// Reads only some of the topics, and deletes nothing: for a replica that reads ahead of what it has handled.
    pub fn part(self, is_mine: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        Self { part: Some(Box::new(is_mine)), ..self }
    }

    /// The next records, or none once the service is stopping. Calling it says that the last ones have had their
    /// effect, and may be deleted.
    pub async fn next(&mut self, writer: &Writer) -> Result<Option<Vec<MemberInput<T>>>> {
        loop {
            tokio::select! {
                () = self.team.stop.cancelled() => return Ok(None),
                _ = self.trim.tick(), if self.part.is_none() => self.team.bus.trim(self.positions.clone()),
                _ = self.sums.tick(), if !self.untold.is_empty() => self.report_sums(writer)?,
                Ok(()) = self.team.listing.changed() => {
                    let members = self.team.listing.borrow().members.clone();
                    let topics = members.iter().map(|member| self.team.topics.source(&member.name, self.source));
                    let topics = topics.filter(|topic| self.part.as_ref().is_none_or(|is_mine| is_mine(topic)));
                    let position = |topic: String| (topic.clone(), self.positions.get(&topic).copied().unwrap_or_default());
                    let positions: Vec<_> = topics.map(position).collect();
                    self.reader.resume(positions).await?;
                }
                batch = self.reader.next() => return self.sort_out(batch?, writer).await.map(Some),
            }
        }
    }

    async fn sort_out(&mut self, batch: Vec<Read<T>>, writer: &Writer) -> Result<Vec<MemberInput<T>>> {
        let (mut inputs, mut acks) = (Vec::new(), Vec::new());
        for Read { topic, offset, timestamp, trace, record, .. } in batch {
            let member = self.team.topics.writer_of(&topic).context("not a member's topic")?;
            let position = self.positions.entry(topic.clone()).or_default();
            position.pass(offset, timestamp);
            let (position, record) =
                (*position, record.map_err(|unusable| self.refuse(writer, &member, offset, timestamp, unusable)));
            let record = match record {
                Ok(record) => Some(record),
                Err(refusing) => {
                    acks.extend(refusing?);
                    None
                }
            };
            inputs.push(MemberInput { member, position, trace, record });
        }
        all_written(acks).await?;
        Ok(inputs)
    }

    /// Dead-letters a record and has its writer told, or in a flood only counts it.
    fn refuse(
        &mut self,
        writer: &Writer,
        member: &Name,
        offset: i64,
        at: Millis,
        unusable: Unusable,
    ) -> Result<Vec<Ack>> {
        if !self.refusals.entry(member.clone()).or_default().admits_refusal(at) {
            let (count, last) = self.untold.entry(member.clone()).or_default();
            (*count, *last) = (*count + 1, offset);
            return Ok(Vec::new());
        }
        let topic = self.team.topics.source(member, self.source);
        let report =
            self.report(writer, member, offset, format!("offset {offset} of {topic}: {}", unusable.refusal))?;
        Ok(vec![report, writer.dead_letter(&self.team.topics, topic, offset, unusable)?])
    }

    fn report_sums(&mut self, writer: &Writer) -> Result<()> {
        for (member, (count, last)) in std::mem::take(&mut self.untold) {
            let topic = self.team.topics.source(&member, self.source);
            self.report(
                writer,
                &member,
                last,
                format!("{count} more records up to offset {last} of {topic} were unusable"),
            )?;
        }
        Ok(())
    }

    fn report(&self, writer: &Writer, member: &Name, offset: i64, reason: String) -> Result<Ack> {
        let order = Order::Reject(Rejection { member: member.clone(), reason });
        writer.send(&self.team.topics.reports(), &Control::new(format!("{member}.{}.{offset}", self.source), order))
    }
}
