//! What happens to tasks by itself: they are released, dispatched, offered, and taken from the dead.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use protocol::{
    Chase, Event, Expects, Kind, Member, MemberKind, Message, Millis, Name, Presence, Seq, Task, TaskState, Verb,
    text::{line, phrase, span},
};

use super::worker;
use crate::{
    Context, Team,
    decision::{Decision, word},
};

/// A word from a task's supervisor.
pub(super) fn order(task: &Task, to: &Name, text: String) -> Message {
    Message {
        task: Some(task.id),
        ..Message::new(Kind::Upstream, Verb::Direct, task.supervisor.clone(), vec![to.clone()], text)
    }
}

pub(super) fn named(task: &Task) -> String {
    format!("{} ({})", task.id, phrase(&task.goal, 80))
}

impl Team {
    /// Where a task belongs that no worker has begun.
    fn place_of(&self, task: &Task, now: Millis) -> (TaskState, Option<Name>) {
        let assignee = task.assignee.clone();
        if self.tasks.before(task).next().is_some() {
            (TaskState::Waiting, assignee)
        } else if task.gate && task.approved_by.is_none() {
            (TaskState::Gated, assignee)
        } else {
            let assignee = assignee.or_else(|| self.dispatch(task, now));
            (if assignee.is_some() { TaskState::Assigned } else { TaskState::Ready }, assignee)
        }
    }

    pub(crate) fn approvers(&self, task: &Task) -> Vec<Name> {
        let humans = self.roster().members.iter().filter(|member| member.kind == MemberKind::Human);
        let is_in_charge = |human: &&Member| self.is_in_charge(human, &task.supervisor);
        humans.filter(is_in_charge).map(|human| human.name.clone()).collect()
    }

    /// To those whose move it is on a gate or a result.
    fn call_for_decision(&self, task: &Task) -> Message {
        let (id, supervisor) = (task.id, &task.supervisor);
        let (to, text) = match task.state {
            TaskState::Gated => (
                self.approvers(task),
                format!(
                    "{supervisor} needs a human's approval: `approve {id}`, or `approve {id} --deny`.\n{}",
                    task.goal
                ),
            ),
            _ => (
                vec![supervisor.clone()],
                format!("Task {} is done, and now yours to accept; `task show {id}` has its result.", named(task)),
            ),
        };
        Message { task: Some(id), expects: Expects::Ack, ..word(to, text) }
    }

    /// Those that may be able to move. Most urgent first, so that those get the free agents.
    pub(crate) fn tasks_to_review(&self, all: bool, now: Millis) -> Vec<Seq> {
        let is_broken = |task: &Arc<Task>| self.tasks.before(task).any(|earlier| earlier.state.is_finished());
        let has_broken_chain = self.tasks.open().any(is_broken);
        let mut is_served = HashMap::new();
        let mut may_move = |task: &Task| match (task.state, &task.capability) {
            (TaskState::Waiting, _) => has_broken_chain || self.tasks.before(task).next().is_none(),
            (TaskState::Ready, Some(name)) => *is_served
                .entry((task.supervisor.clone(), name.clone()))
                .or_insert_with(|| self.available(task, now).next().is_some()),
            (TaskState::Done, _) => task.via_card.is_some(),
            _ => false,
        };
        let mut tasks: Vec<_> = self
            .tasks
            .open()
            .filter(|task| all || may_move(task))
            .map(|task| (Reverse(task.priority), task.id))
            .collect();
        tasks.sort_unstable();
        tasks.into_iter().map(|(_, id)| id).collect()
    }

    /// One that was given to an agent already away waits for it, as mail does.
    pub(crate) fn orphaned_tasks(&self, context: &Context) -> Vec<Seq> {
        let has_lost = |task: &Task, worker| {
            self.died_at(worker, context).is_some_and(|at| task.state == TaskState::Taken || at > task.since)
        };
        self.tasks
            .open()
            .filter(|task| worker(task).is_some_and(|worker| has_lost(task, worker)))
            .map(|task| task.id)
            .collect()
    }

    fn is_free(&self, agent: &Name) -> bool {
        self.presence(agent) != Some(Presence::Offline) && self.pause_of(agent).is_none() && self.tasks.load(agent) == 0
    }

    /// Those who have been told that a task is in the pool.
    fn told_of(&self, task: &Task) -> impl Iterator<Item = &Name> {
        self.tasks.letters(task.id).iter().flat_map(|sent| &sent.to)
    }

    /// A long pool is no stall while its agents are busy, and one word is enough for a pool in which nobody works.
    pub(crate) fn stalled_tasks(&self, now: Millis) -> Vec<Seq> {
        let (patience, stalled) = (Millis::from(self.roster().limits.ask_seconds) * 1000, &self.tasks.stalled);
        let is_late = |task: &&Arc<Task>| {
            task.state == TaskState::Ready && now - task.since >= patience && !stalled.contains(&task.id)
        };
        let late: Vec<_> = self.tasks.open().filter(is_late).collect();
        let in_hand = self
            .tasks
            .open()
            .take_while(|_| !late.is_empty())
            .filter(|task| worker(task).is_some() || stalled.contains(&task.id));
        let mut in_hand: HashSet<_> = in_hand.map(|task| &task.supervisor).collect();
        let is_ignored = |task: &Task| self.told_of(task).any(|agent| self.is_free(agent));
        let due = late
            .iter()
            .filter(|task| in_hand.insert(&task.supervisor) || task.capability.is_some() || is_ignored(task));
        due.map(|task| task.id).collect()
    }

    /// Pairs tasks in a pool with free agents to tell of them: one each, so that a new task wakes one agent and not all.
    pub(crate) fn offers_due(&self) -> Vec<(Seq, Name)> {
        let pooled = self.tasks.open().filter(|task| task.state == TaskState::Ready && task.capability.is_none());
        let (offered, mut unoffered): (Vec<_>, Vec<_>) =
            pooled.partition(|task| self.told_of(task).any(|agent| self.is_free(agent)));
        if unoffered.is_empty() {
            return Vec::new();
        }
        unoffered.sort_by_key(|task| Reverse(task.priority));
        let told: HashSet<_> = offered.iter().flat_map(|task| self.told_of(task)).collect();
        let agents = self.roster().members.iter().filter(|member| member.kind == MemberKind::Agent && !member.outside);
        let mut free: Vec<_> =
            agents.filter(|agent| self.is_free(&agent.name) && !told.contains(&agent.name)).collect();
        free.sort_by_cached_key(|agent| {
            self.presence(&agent.name).map_or(1, |presence| if presence == Presence::Idle { 0 } else { 2 })
        });
        let mut exhausted = HashSet::new();
        let mut pair = |task: &Task| {
            let supervisor =
                self.roster().member(&task.supervisor).filter(|supervisor| !exhausted.contains(&supervisor.name))?;
            let place = free
                .iter()
                .position(|agent| self.is_above(supervisor, agent) && !task.dropped_by.contains(&agent.name));
            exhausted.extend((place.is_none() && task.dropped_by.is_empty()).then(|| supervisor.name.clone()));
            Some((task.id, free.remove(place?).name.clone()))
        };
        unoffered.into_iter().filter_map(|task| pair(task)).collect()
    }
}

impl Decision<'_> {
    pub(super) fn record(&mut self, task: Task) {
        let is_same =
            self.team.tasks.get(task.id).is_some_and(|old| (old.state, &old.assignee) == (task.state, &task.assignee));
        self.events.push(Event::Tasked(Task { since: if is_same { task.since } else { self.now }, ..task }.into()));
    }

    /// Records a task that no worker has begun, where it now belongs, and tells whoever is to act on it.
    pub(super) fn place(&mut self, mut task: Task) {
        let before = self.team.tasks.get(task.id).map(|old| (old.state, old.assignee.clone()));
        (task.state, task.assignee) = self.team.place_of(&task, self.now);
        let letter = match (task.state, &task.assignee) {
            _ if before == Some((task.state, task.assignee.clone())) => None,
            (TaskState::Assigned, Some(assignee)) => {
                Some(Message { payload: task.input.clone(), ..order(&task, assignee, task.goal.clone()) })
            }
            (TaskState::Gated, _) => Some(self.team.call_for_decision(&task)),
            _ => None,
        };
        self.record(task);
        letter.into_iter().for_each(|letter| self.send(Message { expects: Expects::Ack, ..letter }));
    }

    /// Moves a task on if the team has changed around it.
    pub(crate) fn review(&mut self, id: Seq) {
        let (team, roster) = (self.team, self.team.roster());
        let Some(task) = team.tasks.open.get(&id) else { return };
        self.cause = Some(id);
        let Some(supervisor) = roster.member(&task.supervisor) else {
            return self.cancel(task, "its supervisor has left the team".into());
        };
        if let Some(cancelled) = team.tasks.before(task).find(|earlier| earlier.state == TaskState::Cancelled) {
            self.cancel(task, format!("it came after {}, which was cancelled", cancelled.id));
            if cancelled.supervisor != task.supervisor {
                self.inform(
                    vec![task.supervisor.clone()],
                    format!("Task {} is cancelled, with task {} before it.", named(task), cancelled.id),
                );
            }
            return;
        }
        // A2A has no step for accepting a result.
        if task.state == TaskState::Done && task.via_card.is_some() {
            return self.record(Task { state: TaskState::Accepted, ..Task::clone(task) });
        }
        let obeys = |name: &Name| roster.member(name).is_some_and(|assignee| team.may_direct(supervisor, assignee));
        if task.state != TaskState::Done && !task.assignee.iter().all(obeys) {
            let why =
                if supervisor.outside { "no longer takes its tasks" } else { "is no longer below its supervisor" };
            return self.take_back(id, why);
        }
        if matches!(task.state, TaskState::Gated | TaskState::Done) {
            let call = team.call_for_decision(task);
            if call.to.is_empty() {
                self.cancel(task, "no human is left who could approve it".into());
            } else if !team.told_of(task).any(|told| call.to.contains(told)) {
                self.send(call);
            }
        }
        let is_unplaced = matches!(task.state, TaskState::Waiting | TaskState::Ready);
        if is_unplaced && team.place_of(task, self.now) != (task.state, task.assignee.clone()) {
            self.place(Task::clone(task));
        }
    }

    pub(super) fn cancel(&mut self, task: &Task, reason: String) {
        let text = format!("Task {} is cancelled: {}", named(task), line(&reason, 1000));
        self.record(Task { state: TaskState::Cancelled, note: reason, ..task.clone() });
        let worker = worker(task).filter(|worker| self.team.roster().member(worker).is_some()).cloned();
        worker
            .into_iter()
            .for_each(|worker| self.send(Message { task: Some(task.id), ..word(vec![worker], text.clone()) }));
    }

    pub(crate) fn take_back(&mut self, id: Seq, why: &str) {
        let Some((task, assignee)) = self.team.tasks.get(id).and_then(|task| Some((task, task.assignee.as_ref()?)))
        else {
            return;
        };
        self.cause = Some(id);
        if task.via_card.is_some() {
            return self.fail(task, assignee, why);
        }
        self.place(Task { assignee: None, ..Task::clone(task) });
        let to = self.team.remaining([assignee, &task.supervisor]);
        self.inform(to, format!("Task {} is back in the pool: {assignee} {why}.", named(task)));
    }

    pub(crate) fn offer(&mut self, id: Seq, agent: &Name) {
        let Some(task) = self.team.tasks.get(id) else { return };
        self.cause = Some(id);
        let text = format!("Task {} is in the pool; `task take {id}` takes it.", named(task));
        self.send(Message { waking: Some(true), ..order(task, agent, text) });
    }

    pub(crate) fn report_stall(&mut self, id: Seq) {
        let Some(task) = self.team.tasks.get(id) else { return };
        let lack = if task.capability.is_some() { "no live agent offers its capability" } else { "nobody takes it" };
        self.cause = Some(id);
        self.inform(
            vec![task.supervisor.clone()],
            format!("Task {} has been ready for {}, and {lack}.", named(task), span(self.now - task.since)),
        );
        self.events.push(Event::Chased(Chase { ask: id, debtors: Vec::new(), is_last: true }));
    }
}
