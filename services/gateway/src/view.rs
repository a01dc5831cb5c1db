//! One team as this gateway sees it, kept up to date from the journal, the board and the memory answers.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use bus::{Ack, Batch, Board, Journal, ListedTeam, Reader, Replica, Writer};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use protocol::{Cause, Cursor, Event, MemoryAnswer, Name, Record, Seq, Source, Verdict};
use store::{Objects, Store, Tally};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, watch},
    time::timeout,
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    Shared,
    attention::Attention,
    error::{ApiResult, unavailable},
    keeper::Keeper,
    past::Past,
    trail::Trail,
    waiters::Waiters,
};

const FRESHNESS_CHECK: Duration = Duration::from_secs(2);
/// A view not known to have caught up within this time answers nothing.
const STALE_AFTER: Duration = Duration::from_secs(10);

/// Each reading of the log or of a history has a Kafka consumer of its own.
const READINGS_EACH: usize = 16;

pub struct View {
    pub team: ListedTeam,
    pub writer: Writer,
    pub store: Store,
    pub objects: Objects,
    pub keeper: Keeper,
    pub trail: Trail,
    pub past: Past,
    /// Not yet added to the store's.
    pub tallies: Mutex<HashMap<Name, Tally>>,
    pub store_stalled_at: Mutex<Option<Instant>>,
    pub verdicts: Waiters<Verdict>,
    pub answers: Waiters<MemoryAnswer>,
    /// Locks are taken in this order: the replica, the board, the attention.
    pub board: Arc<Board>,
    pub attention: Mutex<HashMap<Name, Attention>>,
    /// The readings of Kafka that each member, or the admin, may still start.
    readings: Mutex<HashMap<Option<Name>, Arc<Semaphore>>>,
    /// Cancelled when this view is no longer kept up to date.
    pub closed: CancellationToken,
    replica: RwLock<Replica>,
    cursor: watch::Sender<Cursor>,
    /// Each rings when its member has mail or a notice, or may have lost its access.
    bells: Mutex<HashMap<Name, watch::Sender<()>>>,
    /// What this gateway has written for each member besides its commands. Its own Kafka user has no quota.
    written: Mutex<HashMap<Name, team::Bucket>>,
    fresh_at: Mutex<Instant>,
}

/// Keeps a view of `team` in the gateway until it fails or the gateway stops.
pub async fn follow(gateway: Shared, team: ListedTeam) -> Result<()> {
    let (bus, topics) = (team.bus.clone(), team.topics.clone());
    gateway.teams.set(&team.name, None);
    let writer = bus.writer()?;
    let snapshot = gateway.store.snapshot(&topics, Replica::FORMAT).await;
    let mut answers = bus.reader();
    answers.add([(topics.gateway_answers(), bus.span(&topics.gateway_answers()).await?.end)])?;
    let ((replica, journal), (board, following)) =
        tokio::try_join!(Replica::load(&bus, &topics, snapshot), Board::open(&team))?;

    let view = Arc::new(View {
        writer,
        store: gateway.store.clone(),
        objects: gateway.objects.clone(),
        keeper: Keeper::new(replica.cursor.seq),
        trail: Trail::default(),
        past: Past::default(),
        tallies: Mutex::default(),
        store_stalled_at: Mutex::default(),
        verdicts: Waiters::new(),
        answers: Waiters::new(),
        board,
        attention: Mutex::default(),
        readings: Mutex::default(),
        closed: team.stop.child_token(),
        cursor: watch::Sender::new(replica.cursor),
        replica: RwLock::new(replica),
        bells: Mutex::default(),
        written: Mutex::default(),
        fresh_at: Mutex::new(Instant::now()),
        team,
    });
    let _close = view.closed.clone().drop_guard();
    gateway.teams.set(&view.team.name, Some(view.clone()));
    // A task of its own, so that it never holds up the following of the journal.
    let indexing = AbortOnDropHandle::new(tokio::spawn(view.clone().keep_trail()));
    let outcome = tokio::select! {
        () = view.closed.cancelled() => Ok(()),
        outcome = view.follow_journal(journal) => outcome,
        outcome = view.keep_fresh() => outcome,
        outcome = following => outcome,
        never = view.keep() => never,
        Err(panic) = indexing => Err(panic.into()),
        never = view.keep_tallies() => never,
        outcome = view.keep_announcing() => outcome,
        outcome = for_each(answers, |answer: MemoryAnswer| view.pass_on(&answer)) => outcome,
    };
    gateway.teams.set(&view.team.name, None);
    outcome
}

async fn for_each<T: Record>(mut reader: Reader<T>, handle: impl Fn(T)) -> Result<()> {
    loop {
        reader.next().await?.into_iter().try_for_each(|read| read.trusted().map(&handle))?;
    }
}

impl View {
    pub fn replica(&self) -> RwLockReadGuard<'_, Replica> {
        self.replica.read()
    }

    /// Changes with each batch of entries.
    pub fn progress(&self) -> watch::Receiver<Cursor> {
        self.cursor.subscribe()
    }

    pub fn bell(&self, member: &Name) -> watch::Receiver<()> {
        self.bells.lock().entry(member.clone()).or_default().subscribe()
    }

    pub fn start_reading(&self, reader: Option<&Name>) -> ApiResult<OwnedSemaphorePermit> {
        let mut readings = self.readings.lock();
        let own = readings.entry(reader.cloned()).or_insert_with(|| Semaphore::new(READINGS_EACH).into());
        let busy = |_| {
            unavailable(format!(
                "one reader can have at most {READINGS_EACH} readings of the log, a history or a stream open"
            ))
        };
        own.clone().try_acquire_owned().map_err(busy)
    }

    pub fn check_fresh(&self) -> ApiResult<()> {
        if self.closed.is_cancelled() || self.fresh_at.lock().elapsed() > STALE_AFTER {
            return Err(unavailable("the gateway is stopping, or is cut off from Kafka"));
        }
        Ok(())
    }

    /// Waits until all that the journal holds now is applied.
    pub async fn catch_up(&self) -> ApiResult<()> {
        let asked = Instant::now();
        let catch_up = async {
            let end = self.team.bus.span(&self.team.topics.journal()).await?.end;
            self.cursor.subscribe().wait_for(|cursor| cursor.offset >= end).await?;
            anyhow::Ok(())
        };
        timeout(STALE_AFTER, catch_up)
            .await
            .map_err(|_| unavailable("the gateway is behind, or cut off from Kafka"))??;
        *self.fresh_at.lock() = asked;
        Ok(())
    }

    /// Waits for entry `seq`; false if the journal does not have it.
    pub async fn reaches(&self, seq: Seq) -> ApiResult<bool> {
        if self.cursor.borrow().seq < seq {
            self.catch_up().await?;
        }
        Ok(self.cursor.borrow().seq >= seq)
    }

    /// Encodes a member's record, refusing what the service that reads it would refuse for its size.
    pub fn encode<T: Record>(&self, record: &T) -> ApiResult<Vec<u8>> {
        let (value, limits) = (self.writer.encode(record)?, &self.team.bus.settings().limits);
        if value.len() > limits.command_bytes {
            Err(Cause::TooLarge.because(limits.too_large()).into())
        } else {
            Ok(value)
        }
    }

    pub fn write(&self, member: &Name, source: Source, value: &[u8]) -> ApiResult<Ack> {
        if source != Source::Outbox {
            self.written.lock().entry(member.clone()).or_default().admit_bytes(value.len(), bus::now())?;
        }
        let seen = self.cursor.borrow().seq;
        Ok(self.writer.send_after(seen, &self.team.topics.source(member, source), value)?)
    }

    /// Waits for what `service` should do. Without an answer, nobody can say whether it was done.
    pub async fn hear_from<T>(
        &self,
        service: &str,
        patience: Duration,
        answer: impl Future<Output = T>,
    ) -> ApiResult<T> {
        match timeout(patience, self.closed.run_until_cancelled(answer)).await {
            Ok(Some(answer)) => Ok(answer),
            _ => {
                let cause =
                    format!("no answer from the {service}; the outcome is unknown, and it may still take effect");
                Err(Cause::Unknown.because(cause).into())
            }
        }
    }

    async fn follow_journal(&self, mut journal: Journal) -> Result<()> {
        loop {
            self.apply(journal.next().await?);
        }
    }

    /// State comes first, so that whoever is woken finds what woke it.
    fn apply(&self, batch: Batch) {
        let mut replica = self.replica.write();
        let access_seq = replica.team.access_seq();
        replica.apply(&batch);
        let access_changed = access_seq != replica.team.access_seq();
        drop(replica);
        self.keeper.note(&batch.entries);
        self.cursor.send_replace(batch.cursor);
        metrics::counter!("sideband_gateway_entries_total").increment(batch.entries.len() as u64);

        let bells = self.bells.lock();
        if access_changed {
            bells.values().for_each(|bell| bell.send_replace(()));
        }
        for entry in batch.entries {
            self.verdicts.answer(entry.member, entry.key, &entry.verdict);
            for event in &entry.events {
                let to = match event {
                    Event::Sent(message) => &message.to,
                    Event::Noticed(notice) => &notice.to,
                    _ => continue,
                };
                to.iter().filter_map(|member| bells.get(member)).for_each(|bell| bell.send_replace(()));
            }
        }
    }

    fn pass_on(&self, answer: &MemoryAnswer) {
        self.answers.answer(Some(answer.member.clone()), answer.key.clone(), answer);
    }

    async fn keep_fresh(&self) -> Result<()> {
        loop {
            tokio::time::sleep(FRESHNESS_CHECK).await;
            self.writer.check()?;
            self.past.forget_if_unused();
            if let Err(behind) = self.catch_up().await {
                tracing::warn!(cause = %behind.0, "not up to date");
            }
        }
    }
}
