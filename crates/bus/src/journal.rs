//! Following a team's journal, and the state that comes of it.

use anyhow::Result;
use protocol::{Cursor, Entry, JournalRecord, Seq, Topics};
use serde::{Deserialize, Serialize};
use team::Team;

use crate::{Bus, Reader};

/// Entries between the places from which history can be read.
const MARK_SPACING: Seq = 2000;

/// A reader of the entries that count.
pub struct Journal {
    reader: Reader<JournalRecord>,
    cursor: Cursor,
}

pub struct Batch {
    pub entries: Vec<Entry>,
    /// Their size in the journal.
    pub bytes: usize,
    /// The place after them.
    pub cursor: Cursor,
}

impl Journal {
    pub fn open(bus: &Bus, topics: &Topics, cursor: Cursor) -> Result<Self> {
        let mut reader = bus.reader();
        reader.add([(topics.journal(), cursor.offset)])?;
        Ok(Self { reader, cursor })
    }

    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    /// Waits for more of the journal, which may hold no entry that counts. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Result<Batch> {
        let reads = self.reader.next().await?;
        let (mut entries, bytes) = (Vec::with_capacity(reads.len()), reads.iter().map(|read| read.bytes).sum());
        for read in reads {
            entries.extend(self.cursor.admit(read.offset, read.timestamp, read.trusted()?));
        }
        Ok(Batch { entries, bytes, cursor: self.cursor })
    }
}

/// A team's state at a place in its journal.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Replica {
    pub team: Team,
    pub cursor: Cursor,
    marks: Vec<Cursor>,
}

impl Replica {
    /// Raise it whenever a snapshot's content changes. One of another format is not read; the journal is replayed.
    pub const FORMAT: i32 = 7;

    /// The team as it is now, and the journal from there on. A snapshot only saves time: one that cannot be had, cannot
    /// be read or was not made from this journal is passed over.
    pub async fn load(bus: &Bus, topics: &Topics, snapshot: Result<Option<Vec<u8>>>) -> Result<(Self, Journal)> {
        let end = bus.span(&topics.journal()).await?.end;
        let restored = Self::restore(bus, topics, snapshot, end).await;
        let mut replica = restored.unwrap_or_else(|error| {
            tracing::warn!(error = format!("{error:#}"), "replaying the whole journal instead of a snapshot");
            Self::default()
        });
        tracing::info!(snapshot_seq = replica.cursor.seq, "following the journal");
        let mut journal = Journal::open(bus, topics, replica.cursor)?;
        while replica.cursor.offset < end {
            replica.apply(&journal.next().await?);
        }
        Ok((replica, journal))
    }

    async fn restore(bus: &Bus, topics: &Topics, snapshot: Result<Option<Vec<u8>>>, end: i64) -> Result<Self> {
        let Some(snapshot) = snapshot? else { return Ok(Self::default()) };
        let replica: Self = tokio::task::spawn_blocking(move || serde_json::from_slice(&snapshot)).await??;
        anyhow::ensure!((1..=end).contains(&replica.cursor.offset), "the snapshot is ahead of the journal");
        let mut last = bus.reader::<JournalRecord>();
        last.add([(topics.journal(), replica.cursor.offset - 1)])?;
        let timestamp = last.next().await?[0].timestamp;
        anyhow::ensure!(timestamp == replica.cursor.timestamp, "the snapshot is of another journal");
        Ok(replica)
    }

    pub fn snapshot(&self) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(self)?)
    }

    pub fn apply(&mut self, batch: &Batch) {
        batch.entries.iter().for_each(|entry| self.team.apply(entry));
        self.cursor = batch.cursor;
        if self.cursor.seq >= self.marks.last().map_or(0, |mark| mark.seq) + MARK_SPACING {
            self.marks.push(self.cursor);
        }
    }

    /// The latest remembered place that is `early_enough`, or the journal's start.
    pub fn place(&self, early_enough: impl Fn(&Cursor) -> bool) -> Cursor {
        self.marks.iter().copied().rfind(early_enough).unwrap_or_default()
    }
}
