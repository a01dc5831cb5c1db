//! The wait-for graph, built from ordinary asks, claims and tasks.

use std::collections::{BTreeSet, HashSet};

use protocol::{
    Block, Blocking, Cause, Event, Expects, Kind, Member, MemberKind, Millis, Name, Presence, Refusal, Seq, Stage,
    Task, TaskState, Wait, WaitKind,
    api::{Awaited, Settlement},
    text::some,
};

use crate::{
    Team,
    decision::{Decision, Outcome},
};

/// An agent that has just been given mail is about to work, and its presence takes a moment to say so.
pub(crate) const SETTLE: Millis = 500;
const LONGEST_BLOCK: i32 = 3600;

impl Team {
    /// The waits in which `viewer`, or someone in its charge, is one of the two. The admin sees all.
    pub fn waits_seen_by(&self, viewer: Option<&Member>, now: Millis) -> Vec<Wait> {
        let is_its = |wait: &Wait| viewer.is_none_or(|viewer| self.may_see_wait(viewer, wait));
        self.waits(now).into_iter().filter(is_its).collect()
    }

    pub(crate) fn may_see_wait(&self, viewer: &Member, wait: &Wait) -> bool {
        [&wait.waiter, &wait.awaited].iter().any(|party| self.is_in_charge(viewer, party))
    }

    fn block_of(&self, member: &Name, now: Millis) -> Option<&Blocking> {
        self.blocks.get(member).filter(|block| now < block.until)
    }

    pub(crate) fn blocks_on(&self, member: &Name, id: Seq, now: Millis) -> bool {
        self.block_of(member, now).is_some_and(|block| block.on == Some(id))
    }

    /// Whether a member will do nothing until something reaches it. Nothing if its presence is unknown.
    fn is_at_rest(&self, member: &Member, now: Millis) -> Option<bool> {
        let (name, seen) = (&member.name, self.seen(&member.name).map(|seen| &seen.sighting));
        let waits_for_mail = self.block_of(name, now).is_some_and(|block| block.on.is_none())
            && seen.is_none_or(|seen| seen.presence == Presence::Idle);
        let will_wake = (waits_for_mail || seen.is_some_and(|seen| seen.wakeable))
            && self.mail().oldest_waking(name).next().is_some();
        if member.kind == MemberKind::Human || will_wake || now - self.mail().read_at(name) < SETTLE {
            return Some(false);
        }
        if waits_for_mail { Some(true) } else { seen.map(|seen| seen.waits && seen.presence != Presence::Offline) }
    }

    /// All that members are waiting for now. Merely having a question open is not waiting.
    pub fn waits(&self, now: Millis) -> BTreeSet<Wait> {
        self.edges(now, |waiter, kind, root| {
            let Some(member) = self.roster().member(waiter).filter(|_| self.pause_of(waiter).is_none()) else {
                return false;
            };
            // A queued claim and a blocked task are waits unless it is known to be at work.
            let by_default = matches!(kind, WaitKind::Claim | WaitKind::Task);
            self.blocks_on(waiter, root, now) || self.is_at_rest(member, now).unwrap_or(by_default)
        })
    }

    /// The edges that `counts`, given the waiter and its own ask, claim or task.
    pub(crate) fn edges(&self, now: Millis, counts: impl Fn(&Name, WaitKind, Seq) -> bool) -> BTreeSet<Wait> {
        let mut edges = BTreeSet::new();
        let mut add = |waiter: &Name, awaited: &Name, kind, on| {
            edges.extend((waiter != awaited).then(|| Wait {
                waiter: waiter.clone(),
                awaited: awaited.clone(),
                kind,
                on,
            }));
        };
        for (debtor, ask) in self.mail().all_asks().filter(|(_, ask)| ask.kind != Kind::Alert) {
            let kind = if ask.expects == Expects::Ack { WaitKind::Ack } else { WaitKind::Reply };
            if counts(&ask.from, kind, ask.id) {
                add(&ask.from, debtor, kind, ask.id);
            }
        }
        for claim in
            self.claims().filter(|claim| claim.since.is_none() && counts(&claim.holder, WaitKind::Claim, claim.id))
        {
            self.claims.obstacles(claim).for_each(|other| add(&claim.holder, &other.holder, WaitKind::Claim, claim.id));
        }
        let waiting = self.tasks.open().filter(|task| task.state == TaskState::Waiting);
        let blocked = waiting
            .filter_map(|task| Some((task.assignee.as_ref()?, task)))
            .filter(|(worker, _)| self.tasks.load(worker) == 0);
        let awaited =
            self.blocks.keys().filter_map(|member| Some((member, self.tasks.get(self.block_of(member, now)?.on?)?)));
        let mut visited = HashSet::new();
        for (waiter, root) in blocked.chain(awaited).filter(|(waiter, root)| counts(waiter, WaitKind::Task, root.id)) {
            let mut next = vec![root];
            while let Some(task) = next.pop() {
                if visited.insert((waiter, task.id)) {
                    next.extend(self.tasks.before(task));
                    next_to_act(task).into_iter().for_each(|member| add(waiter, member, WaitKind::Task, task.id));
                }
            }
        }
        edges
    }

    /// How a member's ask, claim or task stands for it. A task's id is also that of its first message.
    pub fn awaited(&self, member: &Member, id: Seq, now: Millis) -> Result<Awaited, Refusal> {
        let (name, progress) = (&member.name, || self.progress(&member.name, id, now));
        let (settlement, text) = if let Ok(task) = self.task(Some(member), id) {
            let text = format!("Task {id} is {}", task.state);
            match (task.state, &task.approved_by) {
                (TaskState::Cancelled, _) => {
                    (Settlement::Ended, format!("{text}: {}", protocol::text::phrase(&task.note, 200)))
                }
                (TaskState::Accepted, Some(human)) => {
                    (Settlement::Fulfilled, format!("Gate {id} is approved by {human}"))
                }
                (TaskState::Accepted, None) => (Settlement::Fulfilled, text),
                // Waiting on would be waiting for itself.
                (TaskState::Done, _) if task.supervisor == *name => (Settlement::Fulfilled, text),
                (TaskState::Assigned, _) if task.assignee.as_ref() == Some(name) => (Settlement::Fulfilled, text),
                _ => (Settlement::Open, text),
            }
        } else if let Some(claim) = self.claims.get(id).filter(|claim| claim.holder == *name) {
            let (first, settlement) =
                (self.claims.obstacles(claim).next(), claim.since.map_or(Settlement::Open, |_| Settlement::Fulfilled));
            (settlement, crate::describe_claim(first.filter(|_| claim.since.is_none()).unwrap_or(claim), now))
        } else if let progress @ [_, ..] = &progress()[..] {
            match some(progress.iter().filter(|one| one.missing).map(|one| &one.member), 10) {
                missing if !missing.is_empty() => (Settlement::Open, format!("{id} still waits for {missing}")),
                _ if progress.iter().any(|one| one.stage >= Stage::Acknowledged) => {
                    (Settlement::Fulfilled, format!("{id} is answered"))
                }
                _ => (Settlement::Ended, format!("Nobody owes {id} an answer")),
            }
        } else {
            return Err(Cause::NotFound.because(format!("{id} is not a task, or a claim or recent message of {name}")));
        };
        let mut freed = self.deadlocks.values().filter_map(|deadlock| deadlock.freed.as_ref());
        if settlement == Settlement::Open
            && freed.any(|wait| {
                wait.waiter == *name && (wait.on == id || wait.kind == WaitKind::Task && self.tasks.get(id).is_some())
            })
        {
            return Ok(Awaited {
                id,
                settlement: Settlement::Deadlocked,
                text: format!("{text}, in a deadlock; read your inbox"),
            });
        }
        Ok(Awaited { id, settlement, text })
    }
}

/// The one member whose move it is, if there is one.
fn next_to_act(task: &Task) -> Option<&Name> {
    match task.state {
        TaskState::Assigned | TaskState::Taken => task.assignee.as_ref(),
        TaskState::Done => Some(&task.supervisor),
        _ => None,
    }
}

impl Decision<'_> {
    pub(crate) fn block(&mut self, member: &Member, Block { awaits, seconds }: Block) -> Outcome {
        if !(0..=LONGEST_BLOCK).contains(&seconds) {
            return Err(Cause::Invalid.because(format!("a member blocks for 0 to {LONGEST_BLOCK} seconds at a time")));
        }
        self.cause = awaits.filter(|id| (1..self.seq).contains(id));
        let until = self.now + Millis::from(seconds) * 1000;
        self.events.push(Event::Blocked(Blocking { member: member.name.clone(), on: awaits, until }));
        Ok(())
    }
}
