//! How fast a member may send, and what becomes of a flood.
//!
//! Time is that at which the broker stored each command, so a backlog that is drained quickly is no flood.

use std::collections::BTreeMap;

use protocol::{Cause, Entry, Event, Millis, Name, Payload, Position, Refusal, TeamLimits};
use serde::{Deserialize, Serialize};

use crate::{Context, Team, decision::Decision};

const BYTES_PER_SECOND: i64 = 4 << 20;
const BYTE_BURST: i64 = 1 << 30;
const REFUSALS_PER_SECOND: i64 = 20;
/// Refusals that are journalled one by one: of commands without a key, and of those that someone waits for.
const KEYLESS_REFUSAL_BURST: i64 = 100;
const REFUSAL_BURST: i64 = 1000;
/// More than a WebSocket has under way when its gateway sees a limit reached, so the router drops none of those.
const UNDER_WAY: i64 = 2500;
/// Of one member, for which the limit on accepted commands leaves that room.
const SOCKETS: i64 = 8;
const SUM_INTERVAL: Millis = 1000;

/// A count that drains at a steady rate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bucket {
    /// In thousandths.
    level: i64,
    at: Millis,
}

impl Bucket {
    fn level(self, per_second: i64, now: Millis) -> i64 {
        (self.level - (now - self.at).clamp(0, 1 << 30) * per_second).max(0)
    }

    fn add(&mut self, amount: i64, per_second: i64, now: Millis) {
        *self = Self { level: self.level(per_second, now) + amount * 1000, at: now.max(self.at) };
    }

    /// How long until it holds less than `most`.
    fn wait(self, most: i64, per_second: i64, now: Millis) -> Millis {
        (self.level(per_second, now) - (most - 1) * 1000 + per_second - 1).max(0) / per_second
    }

    /// Counts bytes that do not pass through the journal, unless there have been too many.
    pub fn admit_bytes(&mut self, bytes: usize, now: Millis) -> Result<(), Refusal> {
        if self.wait(BYTE_BURST, BYTES_PER_SECOND, now) > 0 {
            return Err(Cause::RateLimited
                .because(format!("activity and memory take {BYTES_PER_SECOND} bytes a second from a member")));
        }
        self.add(bytes as i64, BYTES_PER_SECOND, now);
        Ok(())
    }

    /// Counts an unusable record, unless there have been too many to tell of each.
    pub fn admits_refusal(&mut self, now: Millis) -> bool {
        let has_room = self.wait(KEYLESS_REFUSAL_BURST, REFUSALS_PER_SECOND, now) == 0;
        self.add(has_room.into(), REFUSALS_PER_SECOND, now);
        has_room
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pace {
    commands: Bucket,
    bytes: Bucket,
    refusals: Bucket,
}

fn is_refusal(entry: &Entry) -> bool {
    entry.verdict.refusal.is_some() && !entry.is_retry() && entry.events.is_empty()
}

impl Pace {
    pub fn count(&mut self, entry: &Entry, limits: &TeamLimits) {
        if is_refusal(entry) {
            return self.refusals.add(1, REFUSALS_PER_SECOND, entry.stored_at);
        }
        let size = |text: &str, json: &Option<Payload>| text.len() + json.as_ref().map_or(0, |json| json.0.len());
        let bytes: usize = entry
            .events
            .iter()
            .map(|event| match event {
                Event::Sent(message) => size(&message.text, &message.payload),
                Event::Tasked(task) => size(&task.goal, &task.input) + size(&task.note, &task.output),
                _ => 0,
            })
            .sum();
        self.commands.add(1, limits.commands_per_second.into(), entry.stored_at);
        self.bytes.add(bytes as i64, BYTES_PER_SECOND, entry.stored_at);
    }
}

fn too_fast(limits: &TeamLimits) -> String {
    format!("more commands than limits.commands_per_second ({}) allows", limits.commands_per_second)
}

impl Team {
    /// How long a gateway is to hold back a member's next command, and why.
    pub fn restraint(&self, member: &Name, now: Millis) -> Option<(Millis, Refusal)> {
        let (pace, limits) = (self.inlet(Some(member))?.pace, &self.roster().limits);
        let waits = [
            pace.commands.wait(limits.command_burst.into(), limits.commands_per_second.into(), now),
            pace.bytes.wait(BYTE_BURST, BYTES_PER_SECOND, now),
            pace.refusals.wait(REFUSAL_BURST, REFUSALS_PER_SECOND, now),
        ];
        let what = match waits {
            [0, 0, 0] => return None,
            [_, 0, 0] => too_fast(limits),
            [_, _, 0] => format!("more than {BYTES_PER_SECOND} bytes of messages a second"),
            _ => format!("more than {REFUSALS_PER_SECOND} commands a second that were refused"),
        };
        let wait = waits.into_iter().max()?;
        Some((wait, Cause::RateLimited.because(format!("{member} has sent {what}; try again in {wait} ms"))))
    }

    /// Why a decided entry is to be counted in a sum instead of being journalled.
    fn excess(&self, member: &Name, entry: &Entry) -> Option<Refusal> {
        let (pace, limits, now) = (self.inlet(Some(member))?.pace, &self.roster().limits, entry.stored_at);
        let is_awaited = !entry.key.is_empty();
        if is_refusal(entry) {
            let most = if is_awaited { REFUSAL_BURST + UNDER_WAY } else { KEYLESS_REFUSAL_BURST };
            return entry.verdict.refusal.clone().filter(|_| pace.refusals.wait(most, REFUSALS_PER_SECOND, now) > 0);
        }
        let most = i64::from(limits.command_burst) + if is_awaited { SOCKETS * UNDER_WAY } else { 0 };
        (pace.commands.wait(most, limits.commands_per_second.into(), now) > 0)
            .then(|| Cause::RateLimited.because(too_fast(limits)))
    }
}

/// The commands that a router has refused and not yet journalled. If it is lost, their sender only misses a count.
#[derive(Default)]
pub struct Floods(BTreeMap<Name, Flood>);

struct Flood {
    since: Millis,
    count: u64,
    first: (i64, Refusal),
    last: Position,
}

impl Floods {
    /// Says whether the entry became part of a sum, and is to be dropped.
    pub fn absorbs(&mut self, team: &Team, entry: &Entry) -> bool {
        let member = entry.member.as_ref().filter(|member| !member.is_system());
        let Some((member, cause)) = member.and_then(|member| Some((member, team.excess(member, entry)?))) else {
            return false;
        };
        let begun = || Flood { since: entry.at, count: 0, first: (entry.offset, cause), last: Position::default() };
        let flood = self.0.entry(member.clone()).or_insert_with(begun);
        flood.count += 1;
        flood.last.pass(entry.offset, entry.stored_at);
        true
    }

    /// The entry for one sum that has been gathering for a second.
    pub fn next_due(&mut self, team: &Team, context: &Context) -> Option<Entry> {
        let is_due = |_: &Name, flood: &mut Flood| (context.now - flood.since).abs() >= SUM_INTERVAL;
        let (member, Flood { count, first: (offset, cause), last, .. }) = self.0.extract_if(.., is_due).next()?;
        let last_offset = last.next_offset - 1;
        let sum = format!(
            "{count} commands between offsets {offset} and {last_offset} were refused, the first for this: {cause}"
        );
        let entry = Decision::new(team, context).into_entry(Err(Cause::RateLimited.because(sum)));
        let offset = if last.is_after(team.position(Some(&member))) { last_offset } else { Entry::NO_INPUT };
        Some(Entry { member: Some(member), offset, stored_at: last.stored_at, ..entry })
    }
}
