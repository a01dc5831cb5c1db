//! Keeping the index of the audit trail up with the journal.
//!
//! Every gateway may, and the first to write a stretch wins. While nobody reads the index it is brought up to date only
//! now and then, and gives way to a busy team's mail.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use bus::Journal;
use parking_lot::Mutex;
use protocol::{Position, Seq};
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};

use crate::{
    audit,
    error::{ApiResult, unavailable},
    stalls,
    view::View,
};

const UNREAD_INTERVAL: Duration = Duration::from_secs(10);
/// After one reading, more are expected for this long.
const READERS_STAY: Duration = Duration::from_secs(15);
const PATIENCE: Duration = Duration::from_secs(15);
/// A team with more entries a second is busy.
const BUSY_RATE: f64 = 1000.0;
/// Indexing for a busy team rests for this many times as long as it works.
const REST: u32 = 30;
const RETRY_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Trail {
    indexed: watch::Sender<Seq>,
    read_at: Mutex<Option<Instant>>,
    reader_came: Notify,
}

impl Trail {
    pub fn expect_readers(&self) {
        let was_read = self.is_read();
        *self.read_at.lock() = Some(Instant::now());
        if !was_read {
            self.reader_came.notify_one();
        }
    }

    fn is_read(&self) -> bool {
        self.read_at.lock().is_some_and(|at| at.elapsed() < READERS_STAY)
    }
}

impl View {
    /// Waits until the index has all that this view has seen.
    pub async fn settle_trail(&self) -> ApiResult<()> {
        let (wanted, mut indexed) = (self.replica().cursor.seq, self.trail.indexed.subscribe());
        // An admin may have emptied it.
        let known = *indexed.borrow();
        if self.store.trail_end(&self.team.topics).await?.next_offset < known {
            self.trail.indexed.send_replace(0);
        }
        self.trail.expect_readers();
        let settled = timeout(PATIENCE, indexed.wait_for(|indexed| *indexed >= wanted)).await.map(drop);
        let left = || wanted - *self.trail.indexed.borrow();
        settled
            .map_err(|_| unavailable(format!("the index of the audit trail is {} entries behind; try again", left())))
    }

    /// Runs for as long as the view does, through any outage of Postgres.
    pub async fn keep_trail(self: Arc<Self>) {
        loop {
            let Err(error) = self.index_trail().await;
            tracing::warn!(error = format!("{error:#}"), "cannot index the audit trail");
            self.rest(if self.trail.is_read() { RETRY_PAUSE } else { UNREAD_INTERVAL }).await;
        }
    }

    async fn rest(&self, time: Duration) {
        tokio::select! {
            () = sleep(time) => {}
            () = self.trail.reader_came.notified() => {}
        }
    }

    async fn index_trail(&self) -> Result<!> {
        let mut journal = None;
        loop {
            let mut progress = self.progress();
            if self.trail.is_read() {
                drop(timeout(RETRY_PAUSE, progress.wait_for(|cursor| cursor.seq > *self.trail.indexed.borrow())).await);
            } else {
                // An open reader would make the broker hand out every entry once more as it comes.
                journal = None;
                self.rest(UNREAD_INTERVAL).await;
            }
            while progress.borrow().seq > *self.trail.indexed.borrow() {
                let (started, seq) = (Instant::now(), progress.borrow().seq);
                self.index_stretch(&mut journal).await?;
                let (took, grown) = (started.elapsed(), progress.borrow().seq - seq);
                if !self.trail.is_read() && grown as f64 > BUSY_RATE * took.as_secs_f64() {
                    self.rest((took * REST).min(UNREAD_INTERVAL)).await;
                } else if !self.trail.is_read() && *self.trail.indexed.borrow() >= seq {
                    break;
                }
            }
        }
    }

    async fn index_stretch(&self, journal: &mut Option<Journal>) -> Result<()> {
        let topics = &self.team.topics;
        let Position { next_offset: end, stored_at: end_at } = self.store.trail_end(topics).await?;
        if !self.reaches(end).await.map_err(|error| error.0)? {
            return self.start_trail_over().await;
        }
        journal.take_if(|journal| journal.cursor().seq > end);
        let journal = match journal {
            Some(journal) => journal,
            None => {
                journal.insert(Journal::open(&self.team.bus, topics, self.replica().place(|place| place.seq < end))?)
            }
        };
        let mut entries = Vec::new();
        while entries.is_empty() && journal.cursor().seq < self.replica().cursor.seq {
            entries = journal.next().await?.entries;
            if entries.iter().any(|entry| entry.seq == end && entry.at != end_at) {
                return self.start_trail_over().await;
            }
            entries.retain(|entry| entry.seq > end);
        }
        let Some(last) = entries.last().map(|entry| Position { next_offset: entry.seq, stored_at: entry.at }) else {
            self.trail.indexed.send_replace(end);
            return Ok(());
        };
        let (lines, news) =
            (entries.iter().flat_map(audit::lines).collect(), Vec::from_iter(entries.iter().flat_map(stalls::news)));
        if self.store.extend_trail(topics, end, last, lines, &news).await? {
            self.trail.indexed.send_replace(last.next_offset);
        }
        Ok(())
    }

    /// The index is of another journal, such as one that has since been restored from a backup.
    async fn start_trail_over(&self) -> Result<()> {
        self.store.clear_trail(&self.team.topics).await?;
        self.trail.indexed.send_replace(0);
        Ok(())
    }
}
