//! Deciding a team's commands, for as long as the journal says that this router may.

use std::{collections::VecDeque, time::Duration};

use anyhow::{Result, anyhow};
use bus::{Batch, ListedTeam, Read, TRIM_INTERVAL, Writer, all_written, trace};
use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, OptionFuture},
    stream::FuturesOrdered,
};
use protocol::{
    Action, Beat, Cause, Command, Control, Entry, JournalBody, JournalRecord, Millis, Name, Order, Record, Seq,
    Service, TaskStep, Trace,
};
use team::{Context, Floods, Input, Request, Team, Upkeep, decide};
use tokio::{
    task::JoinSet,
    time::{Instant, MissedTickBehavior, interval, interval_at},
};

use crate::{
    copier::Copier,
    election::BEAT_INTERVAL,
    follower::Follower,
    inputs::{Inputs, Opening, control_positions, outbox_positions},
    reconciler::Reconciler,
    standby::Claim,
    statuses::Statuses,
};

/// Batches decided but not yet read back. Past it, commands wait in their outboxes and make larger batches.
const BATCHES_AHEAD: usize = 16;
/// The same in entries, which is how much of a flood another member's command can find in front of it.
const ENTRIES_AHEAD: Seq = 2048;
/// A new owner first works off the commands that waited for it.
const SNAPSHOT_DELAY: Millis = 3000;
const RECORD_FRAMING: usize = 4096;
const TIMER_INTERVAL: Duration = Duration::from_millis(Upkeep::INTERVAL as u64 + 1);

pub struct Owner<'a> {
    team: ListedTeam,
    router: String,
    epoch: i64,
    writer: Writer,
    follower: &'a mut Follower,
    /// The state with every entry decided, read back or not. It is dropped with the owner.
    ahead: Team,
    /// The last entry of each batch that is not yet read back.
    unconfirmed: VecDeque<Seq>,
    writes: FuturesOrdered<BoxFuture<'static, Result<()>>>,
    copier: Copier,
    reconciler: Reconciler,
    statuses: Statuses,
    upkeep: Upkeep,
    floods: Floods,
    since: Millis,
    /// The copier's, the reconciler's and the board's, which end only by failing.
    tasks: JoinSet<Result<()>>,
}

struct Decided {
    /// Encoded entries, in order.
    values: Vec<(Vec<u8>, Option<Trace>)>,
    dead_letters: Vec<bus::Ack>,
}

impl<'a> Owner<'a> {
    pub fn new(
        team: &ListedTeam,
        router: String,
        writer: Writer,
        follower: &'a mut Follower,
        claim: Claim,
    ) -> Result<Self> {
        let mut tasks = JoinSet::new();
        Ok(Self {
            copier: Copier::start(team, claim.copied, follower.replica.cursor, &mut tasks)?,
            reconciler: Reconciler::start(team, &follower.replica.team, &mut tasks)?,
            ahead: follower.replica.team.clone(),
            team: team.clone(),
            router,
            epoch: claim.epoch,
            writer,
            follower,
            unconfirmed: VecDeque::new(),
            writes: FuturesOrdered::new(),
            statuses: Statuses::default(),
            upkeep: Upkeep::default(),
            floods: Floods::default(),
            since: bus::now(),
            tasks,
        })
    }

    /// Returns when deposed, stopped or failed, having told the standbys that they need not wait.
    pub async fn serve(mut self, inputs: Option<Opening>) -> Result<()> {
        tracing::info!(epoch = self.epoch, seq = self.ahead.seq(), "took over");
        metrics::counter!("sideband_takeovers_total").increment(1);
        let stop = self.team.stop.clone();
        let outcome = stop.run_until_cancelled(self.route(inputs)).await;

        let resignation = self.beat(true);
        let resign = async { resignation?.offset().await };
        if !matches!(tokio::time::timeout(BEAT_INTERVAL * 2, resign).await, Ok(Ok(_))) {
            tracing::warn!("could not resign; a standby will wait for the silence");
        }
        if outcome.is_none() {
            self.follower.save_snapshot().await;
        }
        outcome.unwrap_or(Ok(()))
    }

    async fn route(&mut self, inputs: Option<Opening>) -> Result<()> {
        let (bus, topics) = (self.team.bus.clone(), self.team.topics.clone());
        self.beat(false)?;
        let early = OptionFuture::from(inputs.filter(|inputs| inputs.seq == self.ahead.seq()).map(Opening::finish));
        let Inputs { mut outboxes, mut control } = match early.await {
            Some(Ok(inputs)) => inputs,
            // An early one may have failed in an outage that is now over.
            _ => Opening::start(&self.team, &self.ahead).finish().await?,
        };
        self.team.listing.mark_changed();
        let mut beats = interval(BEAT_INTERVAL);
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut trims = interval_at(Instant::now() + TRIM_INTERVAL, TRIM_INTERVAL);

        let mut timers = interval(TIMER_INTERVAL);
        timers.set_missed_tick_behavior(MissedTickBehavior::Delay);

        loop {
            let entries_ahead = self.ahead.seq() - self.follower.replica.cursor.seq;
            let has_room =
                self.unconfirmed.len() < BATCHES_AHEAD && entries_ahead < ENTRIES_AHEAD && self.copier.has_room();
            tokio::select! {
            batch = outboxes.next(), if has_room => {
                let request = |member: Option<Name>, command: Command| {
                    (command.key, Request::Member(member.expect("an outbox has a writer"), command.action))
                };
                let batch = batch?;
                if batch.iter().any(|read| read.record.as_ref().is_ok_and(|command| self.needs_status(&command.action))) {
                    self.statuses.catch_up(&self.team, &mut self.tasks).await?;
                }
                self.decide(batch, request).await?;
            }
            batch = control.next(), if has_room => {
                let batch = batch?;
                batch.iter().filter(|read| read.topic == topics.control()).for_each(|read| self.note_password(read));
                self.decide(batch, as_order).await?;
            }
            batch = self.follower.next() => {
                if self.follower.epoch() != Some(self.epoch) {
                    tracing::warn!(epoch = self.epoch, "another router took over");
                    return Ok(());
                }
                self.confirm(batch?)?;
            }
            () = self.copier.made_room(), if !self.copier.has_room() => {}
            Some(written) = self.writes.next() => written?,
            Some(ended) = self.tasks.join_next() => return ended?.and(Err(anyhow!("a task of the owner ended"))),
            Ok(()) = self.team.listing.changed() => outboxes.resume(outbox_positions(&self.team, &self.ahead)).await?,
            _ = beats.tick() => {
                self.beat(false)?;
                if bus::now() - self.since > SNAPSHOT_DELAY {
                    self.follower.save_snapshot_if_due();
                }
            }
            _ = timers.tick(), if has_room => self.decide(Vec::<Read<Control>>::new(), as_order).await?,
            _ = trims.tick() => {
                let confirmed = &self.follower.replica.team;
                bus.trim(outbox_positions(&self.team, confirmed).into_iter().chain(control_positions(&self.team, confirmed)));
            }
            }
        }
    }

    fn note_password(&self, read: &Read<Control>) {
        if let Ok(Control { order: Order::Issue(credential), kafka_password: Some(password), .. }) = &read.record {
            credential.kafka_user.iter().for_each(|user| self.reconciler.expect_user(user, password));
        }
    }

    /// Whether deciding a command takes a member's status.
    fn needs_status(&self, action: &Action) -> bool {
        match action {
            Action::Send(draft) => draft.if_version.is_some(),
            Action::ChangeTask(change) => {
                change.step == TaskStep::Done
                    && change.confidence.is_none()
                    && !self.ahead.roster().policy.triggers.is_empty()
            }
            _ => false,
        }
    }

    /// Decides a batch on the state ahead, does the chores that are then due, and appends the entries of both.
    async fn decide<T: Record>(
        &mut self,
        batch: Vec<Read<T>>,
        request: impl Fn(Option<Name>, T) -> (String, Request),
    ) -> Result<()> {
        let changed = self.statuses.changed(self.ahead.roster(), &self.team, &mut self.tasks).await?;
        let Decided { values, dead_letters } = self.make_entries(batch, request, changed)?;
        all_written(dead_letters).await?;
        let journal = self.team.topics.journal();
        let append =
            |(value, trace): (Vec<u8>, _)| trace::within(trace, || self.writer.send_bytes(&journal, None, &value));
        let acks = values.into_iter().map(append).collect::<Result<Vec<_>>>()?;
        if !acks.is_empty() {
            self.unconfirmed.push_back(self.ahead.seq());
            self.writes.push_back(all_written(acks).boxed());
        }
        Ok(())
    }

    fn make_entries<T: Record>(
        &mut self,
        batch: Vec<Read<T>>,
        request: impl Fn(Option<Name>, T) -> (String, Request),
        changed: Vec<Name>,
    ) -> Result<Decided> {
        let (topics, limits) = (&self.team.topics, &self.team.bus.settings().limits);
        let status = &|member: &Name| self.statuses.of(member);
        let context = Context { limits, epoch: self.epoch, now: bus::now(), steady_since: self.since, status };
        let encode = |entry: &Entry| self.writer.encode(&JournalRecord { body: JournalBody::Entry(entry.clone()) });
        let (mut values, mut dead_letters, mut refused, mut summed) =
            (Vec::with_capacity(batch.len()), Vec::new(), 0, 0);
        for Read { topic, offset, timestamp: stored_at, trace, seen, record, .. } in batch {
            let member = topics.writer_of(&topic);
            let ((key, request), unusable) = match record {
                Ok(record) => (request(member, record), None),
                Err(unusable) => {
                    let refusal =
                        unusable.refusal.code.because(format!("offset {offset} of {topic}: {}", unusable.refusal));
                    ((String::new(), Request::Unusable(member, refusal)), Some(unusable))
                }
            };
            let request = match (request, seen) {
                (Request::Member(member, action), Some(seen)) => match self.ahead.check_timely(&member, &key, seen) {
                    Ok(()) => Request::Member(member, action),
                    Err(late) => Request::Unusable(Some(member), late),
                },
                (request, _) => request,
            };
            let mut entry = decide(&self.ahead, Input { offset, stored_at, key, request }, &context);
            if self.floods.absorbs(&self.ahead, &entry) {
                summed += 1;
                continue;
            }
            dead_letters
                .extend(unusable.map(|unusable| self.writer.dead_letter(topics, topic, offset, unusable)).transpose()?);
            let trace = trace::step(Service::Router, trace).inspect(|trace| entry.set_trace(*trace));
            let mut value = encode(&entry)?;
            // Kafka would refuse it, and every later router would decide it the same way.
            if value.len() > limits.record_bytes() - RECORD_FRAMING {
                entry.refuse(Cause::TooLarge.because("the command changes too much at once; do it in parts"));
                value = encode(&entry)?;
            }
            self.ahead.apply(&entry);
            refused += u64::from(entry.verdict.refusal.is_some());
            values.push((value, trace));
        }
        for (verdict, count) in [("accepted", values.len() as u64 - refused), ("refused", refused), ("summed", summed)]
        {
            metrics::counter!("sideband_commands_total", "verdict" => verdict).increment(count);
        }
        while let Some(sum) = self.floods.next_due(&self.ahead, &context) {
            self.ahead.apply(&sum);
            values.push((encode(&sum)?, None));
        }
        for entry in self.upkeep.run(&mut self.ahead, &context, changed) {
            metrics::counter!("sideband_chores_total").increment(1);
            values.push((encode(&entry)?, None));
        }
        Ok(Decided { values, dead_letters })
    }

    /// Acts on entries that have been read back, and so are certain.
    fn confirm(&mut self, batch: Batch) -> Result<()> {
        self.unconfirmed.retain(|seq| *seq > batch.cursor.seq);
        self.reconciler.follow(&self.follower.replica.team);
        self.copier.copy(batch)
    }

    fn beat(&self, resigned: bool) -> Result<bus::Ack> {
        let beat =
            Beat { router: self.router.clone(), epoch: Some(self.epoch), resigned, copied: self.copier.copied() };
        self.writer.send_keyed(&self.team.topics.routers(), "owner", &beat)
    }
}

fn as_order(writer: Option<Name>, Control { key, order, .. }: Control) -> (String, Request) {
    (key, if writer.is_some() { Request::Report(order) } else { Request::Control(order) })
}
