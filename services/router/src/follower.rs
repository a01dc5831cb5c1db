use std::time::{Duration, Instant};

use anyhow::Result;
use bus::{Batch, Journal, ListedTeam, Replica};
use protocol::{Seq, Topics};
use store::Store;

/// Postgres being away must not hold up a takeover for long: the journal has everything.
const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(30);
const SNAPSHOT_INTERVAL: Duration = Duration::from_secs(30);

/// The team as its journal has it, which is all that anyone may be told.
pub struct Follower {
    pub replica: Replica,
    journal: Journal,
    store: Store,
    topics: Topics,
    /// Kept across turns as the owner, so that frequent failovers do not put every snapshot off.
    last_snapshot: (Instant, Seq),
}

impl Follower {
    pub async fn load(team: &ListedTeam, store: Store) -> Result<Self> {
        let snapshot = tokio::time::timeout(SNAPSHOT_PATIENCE, store.snapshot(&team.topics, Replica::FORMAT)).await;
        let snapshot = snapshot.unwrap_or_else(|late| Err(late.into()));
        let (replica, journal) = Replica::load(&team.bus, &team.topics, snapshot).await?;
        Ok(Self { replica, journal, store, topics: team.topics.clone(), last_snapshot: (Instant::now(), 0) })
    }

    /// Applies the next entries and returns them. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Result<Batch> {
        let batch = self.journal.next().await?;
        self.replica.apply(&batch);
        Ok(batch)
    }

    pub fn epoch(&self) -> Option<i64> {
        self.replica.cursor.epoch
    }

    pub fn save_snapshot_if_due(&mut self) {
        let ((at, seq), now) = (self.last_snapshot, self.replica.cursor.seq);
        if seq != now && at.elapsed() >= SNAPSHOT_INTERVAL {
            self.last_snapshot = (Instant::now(), now);
            tokio::spawn(self.save_snapshot());
        }
    }

    /// Saves the state as it is now. A failure only makes the next start slower.
    pub fn save_snapshot(&self) -> impl Future<Output = ()> + use<> {
        let (replica, store, topics) = (self.replica.clone(), self.store.clone(), self.topics.clone());
        async move {
            let save = async {
                let state = tokio::task::spawn_blocking(move || replica.snapshot()).await??;
                store.save_snapshot(&topics, Replica::FORMAT, &state).await
            };
            if let Err(error) = save.await {
                tracing::warn!(error = format!("{error:#}"), "cannot save a snapshot");
            }
        }
    }
}
