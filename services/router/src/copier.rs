//! Copying confirmed entries to inbox, channel and receipt topics, for those who read Kafka directly.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use anyhow::{Context, Result};
use bus::{Batch, Journal, ListedTeam, Writer, all_written};
use futures::{FutureExt, StreamExt, TryFutureExt, future::BoxFuture, stream::FuturesOrdered};
use protocol::{Cursor, Delivery, Receipt, Seq, Trace};
use team::{Copy, Retention, TopicPlan, copies};
use tokio::{
    sync::{mpsc, watch},
    task::JoinSet,
};

/// Past this backlog, commands wait for the copies.
const MOST_QUEUED_BYTES: usize = 32 << 20;
/// What an entry takes in memory, beyond its size in the journal.
const ENTRY_BYTES: usize = 1024;
/// Each topic takes a request of its own, so a backlog is cheapest in large lots.
const ENTRIES_AT_ONCE: usize = 4096;
const BATCHES_IN_FLIGHT: usize = 256;
/// Nobody waits on a receipt as on mail, so receipts go in fewer, larger requests.
const RECEIPT_LINGER: Duration = Duration::from_millis(10);

/// The owner's handle on the copying task.
pub struct Copier {
    batches: mpsc::UnboundedSender<Batch>,
    queued_bytes: watch::Sender<usize>,
    copied: watch::Receiver<Cursor>,
}

impl Copier {
    /// Copies the journal from `from` to `until` by reading it again, and then the batches that it is given.
    pub fn start(team: &ListedTeam, from: Cursor, until: Cursor, tasks: &mut JoinSet<Result<()>>) -> Result<Self> {
        let ((batches, queue), queued_bytes) = (mpsc::unbounded_channel(), watch::Sender::new(0));
        let (progress, copied) = watch::channel(from);
        let (mail, receipts) = (team.bus.writer()?, team.bus.lingering_writer(RECEIPT_LINGER)?);
        let (tails, in_flight) = Default::default();
        let copying = Copying { team: team.clone(), mail, receipts, tails, in_flight, progress };
        tasks.spawn(copying.run(from, until, queue, queued_bytes.clone()));
        Ok(Self { batches, queued_bytes, copied })
    }

    pub fn copy(&self, batch: Batch) -> Result<()> {
        self.queued_bytes.send_modify(|queued| *queued += bytes(&batch));
        self.batches.send(batch).ok().context("the copier stopped")
    }

    pub fn has_room(&self) -> bool {
        *self.queued_bytes.borrow() < MOST_QUEUED_BYTES
    }

    pub async fn made_room(&self) {
        drop(self.queued_bytes.subscribe().wait_for(|queued| *queued < MOST_QUEUED_BYTES).await);
    }

    /// Every copy of the journal before this place is stored.
    pub fn copied(&self) -> Cursor {
        *self.copied.borrow()
    }
}

struct Copying {
    team: ListedTeam,
    mail: Writer,
    receipts: Writer,
    /// The last entry copied to each topic that has been needed so far.
    tails: HashMap<String, Seq>,
    in_flight: FuturesOrdered<BoxFuture<'static, Result<Cursor>>>,
    progress: watch::Sender<Cursor>,
}

impl Copying {
    async fn run(
        mut self,
        from: Cursor,
        until: Cursor,
        mut queue: mpsc::UnboundedReceiver<Batch>,
        queued_bytes: watch::Sender<usize>,
    ) -> Result<()> {
        if from.seq < until.seq {
            let mut journal = Journal::open(&self.team.bus, &self.team.topics, from)?;
            while journal.cursor().seq < until.seq {
                self.copy(vec![journal.next().await?]).await?;
            }
        }
        loop {
            tokio::select! {
                Some(first) = queue.recv() => {
                    let batches = with_those_behind(first, &mut queue);
                    let size: usize = batches.iter().map(bytes).sum();
                    self.copy(batches).await?;
                    queued_bytes.send_modify(|queued| *queued -= size);
                }
                Some(stored) = self.in_flight.next() => drop(self.progress.send_replace(stored?)),
                else => return Ok(()),
            }
        }
    }

    async fn copy(&mut self, batches: Vec<Batch>) -> Result<()> {
        while self.in_flight.len() >= BATCHES_IN_FLIGHT
            && let Some(stored) = self.in_flight.next().await
        {
            self.progress.send_replace(stored?);
        }
        let Some(cursor) = batches.last().map(|batch| batch.cursor) else { return Ok(()) };
        let mut due = Vec::new();
        for entry in batches.iter().flat_map(|batch| &batch.entries) {
            due.extend(copies(entry, &self.team.topics).into_iter().map(|(topic, copy)| (entry.seq, topic, copy)));
        }
        self.find_tails(&due).await?;

        let (mut of_mail, mut of_receipts) = (Vec::new(), Vec::new());
        for (seq, topic, copy) in due {
            let Some(tail) = self.tails.get_mut(&topic).filter(|tail| **tail < seq) else { continue };
            let previous = std::mem::replace(tail, seq);
            match copy {
                Copy::Message(message) => {
                    let trace = message.traceparent.as_ref().and_then(|header| Trace::parse(header.as_bytes()));
                    of_mail
                        .push(bus::trace::within(trace, || self.mail.send(&topic, &Delivery { previous, message }))?);
                }
                Copy::Receipt(receipt) => {
                    of_receipts.push(self.receipts.send(&topic, &Receipt { previous, ..receipt })?)
                }
            }
        }
        // Meanwhile the next lot gathers, so a busy broker gets fewer requests.
        all_written(of_mail).await?;
        self.in_flight.push_back(all_written(of_receipts).map_ok(move |()| cursor).boxed());
        Ok(())
    }

    /// Reads the last copy on each topic that this owner has not written yet.
    async fn find_tails(&mut self, due: &[(Seq, String, Copy)]) -> Result<()> {
        let (mut mail, mut receipts) = (HashSet::new(), HashSet::new());
        for (_, topic, copy) in due.iter().filter(|(_, topic, _)| !self.tails.contains_key(topic)) {
            if matches!(copy, Copy::Message(_)) { &mut mail } else { &mut receipts }.insert(topic.clone());
        }
        let plan = |name: &String| TopicPlan { name: name.clone(), retention: Retention::Forever };
        let topics: Vec<_> = mail.iter().chain(&receipts).map(plan).collect();
        if topics.is_empty() {
            return Ok(());
        }
        // Mail to a new member can be accepted before the reconciler has made its topics.
        let bus = &self.team.bus;
        bus.create_topics(&topics).await?;
        let (mail, receipts) = tokio::try_join!(
            bus.tails::<Delivery>(Vec::from_iter(mail)),
            bus.tails::<Receipt>(Vec::from_iter(receipts))
        )?;
        self.tails.extend(topics.into_iter().map(|topic| (topic.name, 0)));
        self.tails.extend(mail.into_iter().map(|(topic, last)| (topic, last.message.id)));
        self.tails.extend(receipts.into_iter().map(|(topic, last)| (topic, last.seq)));
        Ok(())
    }
}

fn with_those_behind(first: Batch, queue: &mut mpsc::UnboundedReceiver<Batch>) -> Vec<Batch> {
    let (mut entries, mut batches) = (first.entries.len(), vec![first]);
    while entries < ENTRIES_AT_ONCE
        && let Ok(batch) = queue.try_recv()
    {
        entries += batch.entries.len();
        batches.push(batch);
    }
    batches
}

fn bytes(batch: &Batch) -> usize {
    batch.bytes + batch.entries.len() * ENTRY_BYTES
}
