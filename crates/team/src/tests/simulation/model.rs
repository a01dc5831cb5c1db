//! The rules once more, from the journal alone and by brute force.

use std::collections::{BTreeMap, BTreeSet};

use super::super::*;

/// Each pattern, with the files of a small repository that it covers.
pub const PATHS: &[(&str, &str)] = &[
    ("src/**", "abc"),
    ("src/*.rs", "ab"),
    ("src/a.rs", "a"),
    ("src/b.rs", "b"),
    ("src/web/**", "c"),
    ("docs/**", "d"),
    ("db:main", "e"),
];

type Pair = (Name, Name);

#[derive(Default)]
pub struct Model {
    followed: usize,
    roster: Arc<Roster>,
    /// By message and debtor.
    asks: BTreeMap<(Seq, Name), Arc<Message>>,
    claims: BTreeMap<Seq, Claim>,
    tasks: BTreeMap<Seq, Arc<Task>>,
    presence: BTreeMap<Name, (Presence, Millis)>,
    acted_at: BTreeMap<Name, Millis>,
    read_at: BTreeMap<Name, Millis>,
    blocks: BTreeMap<Name, Blocking>,
    paused: BTreeSet<Name>,
    standing: BTreeMap<Seq, Vec<Wait>>,
    pub reported: Vec<Vec<Wait>>,
}

fn clash(one: &Claim, other: &Claim) -> bool {
    let files = |claim: &Claim| {
        PATHS
            .iter()
            .filter(|(path, _)| claim.paths.iter().any(|own| own == path))
            .map(|(_, files)| *files)
            .collect::<String>()
    };
    one.holder != other.holder
        && !(one.shared && other.shared)
        && files(one).chars().any(|file| files(other).contains(file))
}

impl Model {
    /// Checks each new entry, and then the claims.
    pub fn follow(&mut self, play: &Play, place: &str) {
        let topics = Topics::new(&name("sideband"), &name("team"));
        for entry in &play.journal[std::mem::replace(&mut self.followed, play.journal.len())..] {
            let copies = crate::copies(entry, &topics);
            assert_eq!(
                copies.iter().map(|(topic, _)| topic).collect::<BTreeSet<_>>().len(),
                copies.len(),
                "{place}: {entry:?}"
            );
            let only_blocks = matches!(entry.events[..], [Event::Blocked(_)]);
            self.acted_at.extend(entry.member.clone().filter(|_| !only_blocks).map(|member| (member, entry.at)));
            entry.events.iter().for_each(|event| self.take(event, entry, place));
            let held = || self.claims.values().filter(|claim| claim.since.is_some());
            assert!(
                held().all(|one| held().all(|other| !clash(one, other))),
                "{place}: two hold one file after {entry:?}"
            );
        }
    }

    pub fn check_all_reported(&self, play: &Play, place: &str) {
        let reported: BTreeSet<_> =
            self.standing.values().flatten().map(|wait| (wait.waiter.clone(), wait.awaited.clone())).collect();
        let missed: Vec<_> = self.cyclic_waits(play.now).difference(&reported).cloned().collect();
        assert!(missed.is_empty(), "{place}: these are in a cycle that is not reported: {missed:?}");
    }

    fn take(&mut self, event: &Event, entry: &Entry, place: &str) {
        match event {
            Event::Applied(roster) => self.roster = roster.clone(),
            Event::Sent(message) => {
                assert!(message.to.iter().all(|to| self.is_allowed(message, to)), "{place}: forbidden: {message:?}");
                let debtors = message.to.iter().filter(|to| message.asks(to) && message.kind != Kind::Alert);
                self.asks.extend(debtors.map(|to| ((message.id, to.clone()), message.clone())));
            }
            Event::Advanced(Advance { by, stage, ids, .. }) => {
                let is_met = |ask: &Message| {
                    *stage == Stage::Answered || (*stage == Stage::Acknowledged && ask.expects == Expects::Ack)
                };
                self.asks.retain(|(id, debtor), ask| !(debtor == by && ids.contains(id) && is_met(ask)));
                self.read_at.insert(by.clone(), entry.at);
            }
            Event::Claimed(claim) if claim.paths.is_empty() => _ = self.claims.remove(&claim.id),
            Event::Claimed(claim) => _ = self.claims.insert(claim.id, claim.clone()),
            Event::Tasked(task) => {
                assert!(
                    self.is_allowed_move(task, entry.member.as_ref()),
                    "{place}: {:?} became {task:?} by {:?}",
                    self.tasks.get(&task.id),
                    entry.member
                );
                let before = self.tasks.insert(task.id, task.clone());
                if before.is_some_and(|before| (before.state, &before.assignee) != (task.state, &task.assignee)) {
                    self.asks.retain(|_, ask| ask.task != Some(task.id));
                }
            }
            Event::Sighted(Sighting { member, presence, .. }) => {
                self.presence.insert(member.clone(), (*presence, entry.at));
            }
            Event::Blocked(block) => _ = self.blocks.insert(block.member.clone(), block.clone()),
            Event::Paused(pause) if pause.paused => self.paused.extend(pause.agents.iter().cloned()),
            Event::Paused(pause) => self.paused.retain(|agent| !pause.agents.contains(agent)),
            Event::Deadlocked(deadlock) if deadlock.waits.is_empty() => _ = self.standing.remove(&deadlock.id),
            Event::Deadlocked(Deadlock { id, waits, .. }) => {
                let cyclic = self.cyclic_waits(entry.at);
                assert!(
                    waits.iter().all(|wait| cyclic.contains(&(wait.waiter.clone(), wait.awaited.clone()))),
                    "{place}: false: {waits:?}"
                );
                self.standing.insert(*id, waits.clone());
                self.reported.push(waits.clone());
            }
            _ => {}
        }
    }

    fn is_above(&self, senior: &Name, junior: &Name) -> bool {
        let supervisor = self.roster.member(junior).and_then(|junior| junior.supervisor.as_ref());
        supervisor.is_some_and(|supervisor| supervisor == senior || self.is_above(senior, supervisor))
    }

    fn is_human(&self, member: &Name) -> bool {
        self.roster.member(member).is_some_and(|member| member.kind == MemberKind::Human)
    }

    fn is_allowed(&self, Message { kind, from, channel, .. }: &Message, to: &Name) -> bool {
        let owns = |human, agent: &Name| self.roster.member(agent).is_some_and(|agent| agent.owners.contains(human));
        let is_in_channel = |member: &Name| {
            self.roster.member(member).is_some_and(|member| member.channels.contains(channel.as_ref().unwrap()))
        };
        match kind {
            Kind::Upstream => self.is_above(from, to),
            Kind::Downstream => self.is_above(to, from),
            Kind::Lateral => owns(from, to) || owns(to, from),
            Kind::Peer => !from.is_system() && !self.is_above(from, to) && !self.is_above(to, from),
            Kind::Channel => is_in_channel(from) && is_in_channel(to),
            Kind::Alert => self.roster.member(to).is_some(),
        }
    }

    fn is_allowed_move(&self, task: &Task, by: Option<&Name>) -> bool {
        let before = self.tasks.get(&task.id);
        let is_upstream = by.is_some_and(|by| *by == task.supervisor || self.is_above(by, &task.supervisor));
        let is_released = task.after.iter().all(|id| self.tasks[id].state == TaskState::Accepted)
            && (!task.gate || task.approved_by.iter().any(|by| self.is_human(by)));
        let was_with = |member: Option<&Name>| {
            before.is_some_and(|before| before.assignee.as_ref() == member && before.state.is_with_its_worker())
        };
        let keeps_priority = is_upstream || before.is_none_or(|before| before.priority == task.priority);
        let is_move = before.is_none_or(|before| (before.state, &before.assignee) != (task.state, &task.assignee));
        keeps_priority
            && !before.is_some_and(|before| before.state.is_finished())
            && match task.state {
                _ if !is_move => true,
                TaskState::Waiting | TaskState::Gated | TaskState::Cancelled => true,
                TaskState::Ready => is_released,
                TaskState::Assigned => is_released && self.is_above(&task.supervisor, task.assignee.as_ref().unwrap()),
                TaskState::Taken => {
                    is_released
                        && by == task.assignee.as_ref()
                        && (was_with(by) || before.is_some_and(|it| it.state == TaskState::Ready))
                }
                TaskState::Done => was_with(by),
                TaskState::Accepted => is_released && (is_upstream || by == task.approved_by.as_ref()),
            }
    }

    fn waits(&self, member: &Name, on: Seq, if_unknown: bool, now: Millis) -> bool {
        let has_returned = |since: &Millis| self.acted_at.get(member).is_some_and(|at| *at > since + SECOND);
        let known = self
            .presence
            .get(member)
            .filter(|(presence, since)| *presence != Presence::Offline || !has_returned(since));
        let rests = known.map_or(if_unknown, |(presence, _)| *presence == Presence::Idle);
        let has_just_read = self.read_at.get(member).is_some_and(|at| now - at < 500);
        !self.paused.contains(member)
            && (self.blocked_on(member, now) == Some(on) || (rests && !has_just_read && !self.is_human(member)))
    }

    fn blocked_on(&self, member: &Name, now: Millis) -> Option<Seq> {
        self.blocks.get(member).filter(|block| now < block.until)?.on
    }

    /// Those whose move it is, for a task and all that it comes after.
    fn movers(&self, task: &Task) -> BTreeSet<Name> {
        let mover = if task.state == TaskState::Done {
            Some(&task.supervisor)
        } else {
            task.assignee.as_ref().filter(|_| task.state.is_with_its_worker())
        };
        let earlier =
            task.after.iter().map(|id| &self.tasks[id]).filter(|earlier| earlier.state != TaskState::Accepted);
        earlier.flat_map(|earlier| self.movers(earlier)).chain(mover.cloned()).collect()
    }

    fn cyclic_waits(&self, now: Millis) -> BTreeSet<Pair> {
        let mut waits = BTreeSet::new();
        for ((id, debtor), ask) in &self.asks {
            waits.extend(self.waits(&ask.from, *id, false, now).then(|| (ask.from.clone(), debtor.clone())));
        }
        for queued in
            self.claims.values().filter(|claim| claim.since.is_none() && self.waits(&claim.holder, claim.id, true, now))
        {
            let is_held_up_by_it = |other| {
                self.claims.values().any(|own| own.holder == queued.holder && own.since.is_some() && clash(own, other))
            };
            let is_ahead = |other: &Claim| other.since.is_some() || other.id < queued.id;
            let obstacles = self.claims.values().filter(|other| clash(queued, other) && is_ahead(other));
            let (held, ahead): (Vec<_>, Vec<_>) = obstacles.partition(|other| other.since.is_some());
            let obstacles = held.into_iter().chain(ahead.into_iter().rfind(|other| !is_held_up_by_it(other)));
            waits.extend(obstacles.map(|other| (queued.holder.clone(), other.holder.clone())));
        }
        for member in self.roster.members.iter().map(|member| &member.name) {
            let own = || self.tasks.values().filter(|task| task.assignee.as_ref() == Some(member));
            let blocked = own()
                .filter(|task| task.state == TaskState::Waiting && !own().any(|task| task.state.is_with_its_worker()));
            let roots = blocked.chain(self.blocked_on(member, now).and_then(|id| self.tasks.get(&id)));
            let awaited =
                roots.filter(|root| self.waits(member, root.id, true, now)).flat_map(|root| self.movers(root));
            waits.extend(awaited.map(|mover| (member.clone(), mover)));
        }
        waits.retain(|(waiter, awaited)| waiter != awaited);
        let reaches = |from: &Name, to: &Name| {
            let mut reached = vec![from];
            for at in 0..self.roster.members.len() {
                let next: Vec<_> = waits
                    .iter()
                    .filter(|(waiter, awaited)| reached.get(at) == Some(&waiter) && !reached.contains(&awaited))
                    .collect();
                reached.extend(next.into_iter().map(|(_, awaited)| awaited));
            }
            reached.contains(&to)
        };
        waits.iter().filter(|(waiter, awaited)| reaches(awaited, waiter)).cloned().collect()
    }
}
