//! What journal entries leave outside the journal: access to the objects that they mention, and results for memory.
//!
//! Every gateway does all of it, and doing it twice changes nothing. Mail never waits for it.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::Result;
use bus::Journal;
use protocol::{
    Capture, Entry, Event, Message, Name, Origin, Payload, Position, Reference, Seq, Task, TaskState, Unit,
};
use store::{Holder, Sharing, holds};
use team::Team;
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use crate::{
    error::{ApiResult, unavailable},
    view::View,
};

const PATIENCE: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
const SAVE_INTERVAL: Duration = Duration::from_secs(10);
const SWEEP_INTERVAL: Duration = Duration::from_secs(3600);
/// Past this many, entries are read from the journal again instead of being held.
const MOST_QUEUED: usize = 10_000;

pub struct Keeper(watch::Sender<Backlog>);

struct Backlog {
    /// Entries up to this one may have been missed, and are to be read from the journal.
    missed: Option<Seq>,
    queued: Vec<Entry>,
    /// The last entry that is in need of keeping, and the last up to which all is kept.
    wanted: Seq,
    kept: Seq,
}

impl Keeper {
    /// For a view that follows the journal from `seq`.
    pub fn new(seq: Seq) -> Self {
        Self(watch::Sender::new(Backlog { missed: Some(seq), queued: Vec::new(), wanted: seq, kept: 0 }))
    }

    pub fn note(&self, entries: &[Entry]) {
        for entry in entries.iter().filter(|entry| leaves_something(entry)) {
            self.0.send_modify(|backlog| {
                backlog.wanted = entry.seq;
                backlog.queued.push(entry.clone());
                if backlog.queued.len() > MOST_QUEUED {
                    backlog.start_over();
                }
            });
        }
    }

    /// Waits until all that the view has seen is kept.
    pub async fn settle(&self) -> ApiResult<()> {
        let (wanted, mut backlog) = (self.0.borrow().wanted, self.0.subscribe());
        let settled = timeout(PATIENCE, backlog.wait_for(|backlog| backlog.kept >= wanted)).await;
        settled.map(drop).map_err(|_| unavailable("the gateway is behind on who has been sent which object"))
    }
}

impl Backlog {
    fn start_over(&mut self) {
        (self.missed, self.queued) = (Some(self.wanted.max(self.missed.unwrap_or(0))), Vec::new());
    }
}

impl View {
    /// Runs for as long as the view does, through any outage of Postgres.
    pub async fn keep(&self) -> ! {
        loop {
            let Err(error) =
                tokio::select! { outcome = self.keep_entries() => outcome, outcome = self.sweep() => outcome };
            tracing::warn!(error = format!("{error:#}"), "cannot keep track of objects and results");
            self.keeper.0.send_modify(Backlog::start_over);
            sleep(RETRY_PAUSE).await;
        }
    }

    async fn sweep(&self) -> Result<!> {
        loop {
            sleep(SWEEP_INTERVAL).await;
            self.objects.sweep(&self.team.topics, bus::now()).await?;
        }
    }

    async fn keep_entries(&self) -> Result<!> {
        let name = self.team.topics.kept_position();
        let mut saved = self.store.positions(&self.team.topics).await?.remove(&name).unwrap_or_default().next_offset;
        let (mut kept, mut backlog, mut saved_at) = (saved, self.keeper.0.subscribe(), std::time::Instant::now());
        loop {
            let (seen, mut work) = (self.progress().borrow().seq, (None, Vec::new()));
            self.keeper.0.send_modify(|backlog| work = (backlog.missed.take(), std::mem::take(&mut backlog.queued)));
            let (missed, queued) = work;
            if let Some(last) = missed.filter(|last| *last > kept) {
                let start = self.replica().place(|place| place.seq <= kept);
                let mut journal = Journal::open(&self.team.bus, &self.team.topics, start)?;
                while journal.cursor().seq < last {
                    self.keep_all(journal.next().await?.entries.iter().filter(|entry| entry.seq > kept)).await?;
                }
            }
            self.keep_all(queued.iter()).await?;
            kept = queued.last().map(|entry| entry.seq).into_iter().chain(missed).fold(kept.max(seen), Seq::max);
            self.keeper.0.send_modify(|backlog| backlog.kept = kept);
            if saved != kept && saved_at.elapsed() >= SAVE_INTERVAL {
                self.store.save_position(&name, Position { next_offset: kept, stored_at: bus::now() }).await?;
                (saved, saved_at) = (kept, std::time::Instant::now());
            }
            drop(timeout(SAVE_INTERVAL, backlog.wait_for(|backlog| backlog.wanted > kept)).await);
        }
    }

    async fn keep_all(&self, entries: impl Iterator<Item = &Entry>) -> Result<()> {
        let mut acks = Vec::new();
        for entry in entries.filter(|entry| leaves_something(entry)) {
            for event in &entry.events {
                if let Some((by, references, readers)) =
                    sharing(event).filter(|(_, references, _)| !references.is_empty())
                {
                    let sharing =
                        Sharing { references, by: self.identities(by), readers, holder: Holder::Entry(entry.seq) };
                    self.store.share(&self.team.topics, &sharing).await?;
                }
                let result = accepted(event).and_then(|task| capture(&self.replica().team, task));
                acks.extend(result.map(|result| self.writer.send(&self.team.topics.captured(), &result)).transpose()?);
            }
        }
        bus::all_written(acks).await
    }
}

fn leaves_something(entry: &Entry) -> bool {
    entry.events.iter().any(|event| match event {
        Event::Sent(message) => !of_message(message).is_empty(),
        Event::Tasked(task) => accepted(event).is_some() || !mentioned(&task.goal, &task.input).is_empty(),
        _ => false,
    })
}

fn mentioned(text: &str, json: &Option<Payload>) -> BTreeSet<Reference> {
    Reference::all_in(text).chain(json.iter().flat_map(|json| Reference::all_in(&json.0))).collect()
}

fn of_message(message: &Message) -> BTreeSet<Reference> {
    let body = message.reference.iter().flat_map(|reference| reference.parse());
    mentioned(&message.text, &message.payload).into_iter().chain(body).collect()
}

/// Who mentions which references to which readers. A task's note and output are shared by the message that carries them,
/// which alone says who wrote them.
fn sharing(event: &Event) -> Option<(&Name, BTreeSet<Reference>, Vec<String>)> {
    match event {
        Event::Sent(message) => {
            let parties = message.to.iter().chain([&message.from]).map(holds::party);
            Some((
                &message.from,
                of_message(message),
                parties.chain(message.channel.iter().map(holds::channel)).collect(),
            ))
        }
        Event::Tasked(task) => {
            let parties = task.assignee.iter().chain([&task.supervisor]).map(holds::party);
            Some((&task.supervisor, mentioned(&task.goal, &task.input), parties.collect()))
        }
        _ => None,
    }
}

/// A task with a result that a worker gave and its supervisor accepted.
fn accepted(event: &Event) -> Option<&Arc<Task>> {
    let Event::Tasked(task) = event else { return None };
    let has_result =
        task.assignee.is_some() && task.reused.is_none() && (!task.note.trim().is_empty() || task.output.is_some());
    (task.state == TaskState::Accepted && has_result).then_some(task)
}

fn capture(team: &Team, task: &Task) -> Option<Capture> {
    let text = Some(&task.note).filter(|note| !note.trim().is_empty()).or(task.output.as_ref().map(|json| &json.0))?;
    let (source, supervisor) = (task.assignee.clone()?, Some(task.supervisor.clone()));
    let unit = Unit {
        tags: vec![Origin::Task.to_string()],
        input: task.input.clone(),
        payload: task.output.clone(),
        topic: task.capability.clone(),
        visible_to: Some(team.roster().member(&source).map(|worker| worker.owners.clone()).unwrap_or_default()),
        ..Unit::answer(&task.goal, text)
    };
    Some(Capture { source, supervisor, at: task.since, origin: Origin::Task, origin_id: task.id, unit })
}
