//! The team's one ordered record, and the rule for which of its entries count.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Alert, Blocking, Chase, Claim, Credential, Deadlock, Handover, Invitation, Member, Message, Millis, Muting, Name,
    NewTask, Notice, Offering, Pause, Redemption, Refusal, Rejection, Repeat, Revocation, Roster, Seq, Sighting,
    Spending, Stage, Task, Tier, Trace, Verdict, Watermark,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JournalRecord {
    pub body: JournalBody,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum JournalBody {
    Entry(Entry),
    Takeover(Takeover),
}

/// A router's claim to the journal. The record's offset is the router's epoch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Takeover {
    pub router: String,
}

/// One input, and everything that came of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub epoch: i64,
    pub seq: Seq,
    pub at: Millis,
    /// Whose outbox the input was on; sideband for the reports topic, and absent for the control topic.
    pub member: Option<Name>,
    /// The input's offset there, and when the broker stored it. A chore of the router's own has [`Entry::NO_INPUT`].
    pub offset: i64,
    pub stored_at: Millis,
    pub key: String,
    pub verdict: Verdict,
    pub events: Vec<Event>,
    /// The earlier entry that led to it: what it answers or acts on, or else the mail that its member last read.
    pub cause: Option<Seq>,
}

impl Entry {
    pub const NO_INPUT: i64 = -1;

    /// Makes it change nothing but its input's position.
    pub fn refuse(&mut self, refusal: Refusal) {
        (self.events, self.verdict) =
            (Vec::new(), Verdict { id: self.seq, refusal: Some(refusal), notice: None, subject: None });
    }

    /// An entry sends at most one, whose id is its own.
    pub fn message(&self) -> Option<&Arc<Message>> {
        self.events.iter().find_map(|event| if let Event::Sent(message) = event { Some(message) } else { None })
    }

    /// Lets the reader of its message go on with a trace.
    pub fn set_trace(&mut self, trace: Trace) {
        for event in &mut self.events {
            if let Event::Sent(message) = event {
                Arc::make_mut(message).traceparent = Some(trace.to_string());
            }
        }
    }

    /// Whether the input was a retry, which repeats an earlier verdict and changes nothing.
    pub fn is_retry(&self) -> bool {
        self.verdict.id != self.seq
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Sent(Arc<Message>),
    Advanced(Advance),
    Applied(Arc<Roster>),
    Issued(Credential),
    Revoked(Revocation),
    Rejected(Rejection),
    Invited(Invitation),
    Redeemed(Redemption),
    Sighted(Sighting),
    Noticed(Notice),
    Heeded(Heeding),
    Watched(Watching),
    Joined(Member),
    Left(Departure),
    Queued(Followup),
    FollowedUp(FollowedUp),
    Chased(Chase),
    Alerted(Alert),
    Repeated(Repeat),
    Signalled(Watermark),
    Silenced(Muting),
    Spent(Spending),
    Rang(Ringing),
    Claimed(Claim),
    HandedOver(Handover),
    Tasked(Arc<Task>),
    Announced(Offering),
    Blocked(Blocking),
    Deadlocked(Deadlock),
    Echoed(Echo),
    Paused(Pause),
}

/// What an entry leaves for a later one to do, since it sends at most one message itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Followup {
    pub cause: Option<Seq>,
    pub pending: Pending,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pending {
    Letter(Arc<Message>),
    Firing(Box<Firing>),
}

/// A task that a trigger is to add.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Firing {
    pub trigger: Name,
    pub actor: Name,
    pub task: NewTask,
    pub generation: i32,
}

/// The oldest follow-ups were done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FollowedUp {
    pub count: i32,
}

/// A timer rang, a budget passed a threshold, or a trigger's condition on a status began or ceased to hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ringing {
    pub rule: Name,
    /// Whose status.
    pub about: Option<Name>,
    /// Of a budget, the thresholds passed. Of a condition, 1 if it holds.
    pub level: i32,
}

/// What the entry's message is like, which answers or follows another agent's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Echo {
    /// A hash that its repeats share.
    pub shape: i64,
    /// The same, but for a notice of failure without its numbers.
    pub outline: i64,
    /// How far into a chain of repeats it is; 0 if it says something new.
    pub depth: i32,
}

/// Notices were shown to one of those that they are for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Heeding {
    pub by: Name,
    pub ids: Vec<Seq>,
}

/// A member chose a tier for a member, a group or all. With no tier it hears nothing of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Watching {
    pub by: Name,
    pub target: Name,
    pub tier: Option<Tier>,
}

/// A spawned member was retired.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Departure {
    pub member: Name,
}

/// Messages from one sender reached a stage with one recipient.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Advance {
    pub by: Name,
    pub sender: Name,
    pub stage: Stage,
    pub ids: Vec<Seq>,
}

/// A place in the journal, with what a reader must know to go on from there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    /// The next offset to read.
    pub offset: i64,
    /// The offset of the latest takeover, if there was one.
    pub epoch: Option<i64>,
    /// The last entry that counted.
    pub seq: Seq,
    /// Kafka's timestamp on the last record read, which tells this journal from one made anew.
    pub timestamp: Millis,
}

impl Cursor {
    /// Moves past a record, and returns its entry if that counts.
    ///
    /// This is the whole of fencing: a deposed router can still append, but its entries carry an old epoch.
    pub fn admit(&mut self, offset: i64, timestamp: Millis, record: JournalRecord) -> Option<Entry> {
        self.offset = offset + 1;
        self.timestamp = timestamp;
        match record.body {
            JournalBody::Takeover(_) => {
                self.epoch = Some(offset);
                None
            }
            JournalBody::Entry(entry) if Some(entry.epoch) == self.epoch && entry.seq == self.seq + 1 => {
                self.seq = entry.seq;
                Some(entry)
            }
            JournalBody::Entry(_) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_counts_only_with_the_latest_epoch_and_the_next_number() {
        let takeover = || JournalBody::Takeover(Takeover { router: String::new() });
        let entry = |epoch, seq| {
            let verdict = Verdict { id: seq, refusal: None, notice: None, subject: None };
            let (key, events, cause) = Default::default();
            JournalBody::Entry(Entry {
                epoch,
                seq,
                at: 0,
                member: None,
                offset: 0,
                stored_at: 0,
                key,
                verdict,
                events,
                cause,
            })
        };
        let (gap, stale, repeat) = (entry(0, 3), entry(0, 2), entry(3, 2));
        let journal = [takeover(), entry(0, 1), gap, takeover(), stale, entry(3, 2), repeat, entry(3, 3)];

        let mut cursor = Cursor::default();
        let counted: Vec<_> = (0..)
            .zip(journal)
            .filter_map(|(offset, body)| cursor.admit(offset, 0, JournalRecord { body }).map(|_| offset))
            .collect();
        assert_eq!(counted, [1, 5, 7]);
    }
}
