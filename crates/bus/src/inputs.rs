//! Reading what members write, which may be anything.

use std::{collections::HashMap, time::Duration};

use anyhow::{Context, Result};
use protocol::{Control, DeadLetter, Name, Order, Position, Record, Rejection, Source, Topics};
use tokio::time::{Instant, Interval, interval_at};

use crate::{ListedTeam, Read, Reader, Writer, all_written};

/// How often handled records are deleted from input topics.
pub const TRIM_INTERVAL: Duration = Duration::from_secs(60);

impl Writer {
    /// Copies a batch's unusable records to the dead letters. It waits, so that no position moves past one before that.
    pub async fn dead_letter<T: Record>(&self, topics: &Topics, batch: &[Read<T>]) -> Result<()> {
        let mut acks = Vec::new();
        for Read { topic, offset, record, .. } in batch {
            if let Err(unusable) = record {
                let (reason, value) = (unusable.refusal.message.clone(), unusable.value.clone());
                let letter = DeadLetter { topic: topic.clone(), offset: *offset, reason, value };
                acks.push(self.send(&topics.dead_letters(), &letter)?);
                metrics::counter!("sideband_dead_letters_total").increment(1);
            }
        }
        all_written(acks).await
    }
}

pub struct MemberInput<T> {
    pub member: Name,
    /// The place after it.
    pub position: Position,
    /// Absent if it was unusable, and has been dead-lettered with a receipt.
    pub record: Option<T>,
}

/// One kind of topic of all of a team's members, including those who join later.
pub struct MemberInputs<T> {
    team: ListedTeam,
    source: Source,
    reader: Reader<T>,
    positions: HashMap<String, Position>,
    trim: Interval,
    /// If it is one replica's part of the topics, which are its.
    part: Option<Box<IsMine>>,
}

type IsMine = dyn Fn(&str) -> bool + Send + Sync;

impl<T: Record> MemberInputs<T> {
    pub fn new(team: &ListedTeam, source: Source, positions: HashMap<String, Position>) -> Self {
        let mut team = team.clone();
        team.listing.mark_changed();
        let trim = interval_at(Instant::now() + TRIM_INTERVAL, TRIM_INTERVAL);
        Self { reader: team.bus.input_reader(), team, source, positions, trim, part: None }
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
        let topics = &self.team.topics;
        writer.dead_letter(topics, &batch).await?;
        let (mut inputs, mut rejections) = (Vec::new(), Vec::new());
        for Read { topic, offset, timestamp, record } in batch {
            let member = topics.writer_of(&topic).context("not a member's topic")?;
            if let Err(unusable) = &record {
                let reason = format!("offset {offset} of {topic}: {}", unusable.refusal);
                let order = Order::Reject(Rejection { member: member.clone(), reason });
                let key = format!("{member}.{}.{offset}", self.source);
                rejections.push(writer.send(&topics.control(), &Control { key, order })?);
            }
            let position = self.positions.entry(topic).or_default();
            position.pass(offset, timestamp);
            inputs.push(MemberInput { member, position: *position, record: record.ok() });
        }
        all_written(rejections).await?;
        Ok(inputs)
    }
}
