//! Work items: their state, and who may see it.

mod adding;
mod cards;
mod flow;
mod oversight;
mod steps;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    sync::Arc,
};

use protocol::{Cause, Member, Message, Name, Refusal, Roster, Seq, Task, TaskState};
use serde::{Deserialize, Serialize};

pub(crate) use self::adding::LONGEST_TEXT;
use crate::{Mail, Team, mail::Sent};

/// How many finished tasks can still be looked up, besides those that an open one comes after.
const FINISHED: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tasks {
    open: BTreeMap<Seq, Arc<Task>>,
    finished: HashMap<Seq, Arc<Task>>,
    finishing_order: VecDeque<Seq>,
    /// What was sent about each open task in its present state.
    letters: HashMap<Seq, Vec<Sent>>,
    loads: HashMap<Name, usize>,
    /// The ready tasks whose supervisor has been told that nobody takes them.
    stalled: BTreeSet<Seq>,
}

fn worker(task: &Task) -> Option<&Name> {
    task.assignee.as_ref().filter(|_| task.state.is_with_its_worker())
}

impl Tasks {
    pub fn get(&self, id: Seq) -> Option<&Arc<Task>> {
        self.open.get(&id).or_else(|| self.finished.get(&id))
    }

    pub fn open(&self) -> impl Iterator<Item = &Arc<Task>> {
        self.open.values()
    }

    /// The latest first.
    pub fn finished(&self) -> impl Iterator<Item = &Arc<Task>> {
        self.finishing_order.iter().rev().filter_map(|id| self.finished.get(id))
    }

    pub fn load(&self, member: &Name) -> usize {
        *self.loads.get(member).unwrap_or(&0)
    }

    /// The tasks that `task` comes after and that are not accepted.
    pub fn before<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a Arc<Task>> {
        task.after.iter().filter_map(|id| self.get(*id)).filter(|earlier| earlier.state != TaskState::Accepted)
    }

    pub fn letters(&self, id: Seq) -> &[Sent] {
        self.letters.get(&id).map_or(&[], Vec::as_slice)
    }

    pub fn set(&mut self, task: &Arc<Task>, mail: &mut Mail) {
        let before = self.open.remove(&task.id);
        if let Some(before) = &before {
            worker(before).and_then(|worker| self.loads.get_mut(worker)).into_iter().for_each(|load| *load -= 1);
        }
        worker(task).into_iter().for_each(|worker| *self.loads.entry(worker.clone()).or_default() += 1);
        if let Some(before) = before.filter(|before| (before.state, &before.assignee) != (task.state, &task.assignee)) {
            self.stalled.remove(&task.id);
            for sent in self.letters.remove(&task.id).unwrap_or_default() {
                mail.settle(&sent);
                // An offer from the pool, which would only wake its reader to be refused.
                sent.to.iter().filter(|_| before.state == TaskState::Ready).for_each(|to| mail.withdraw(sent.id, to));
            }
        }
        if !task.state.is_finished() {
            self.open.insert(task.id, task.clone());
            return;
        }
        cards::withdraw_replies(task, mail);
        self.finished.insert(task.id, task.clone());
        self.finishing_order.push_back(task.id);
        // Two at a time, so that it catches up after passing over some that are still needed.
        for _ in 0..self.finishing_order.len().saturating_sub(FINISHED).min(2) {
            let Some(oldest) = self.finishing_order.pop_front() else { return };
            if self.open.values().any(|open| open.after.contains(&oldest)) {
                self.finishing_order.push_back(oldest);
            } else {
                self.finished.remove(&oldest);
            }
        }
    }

    /// Keeps what must be taken back when the task moves on: what asks for an ack, and offers.
    pub fn note(&mut self, message: &Message) {
        let Some(task) = message.task.and_then(|id| self.open.get(&id)) else { return };
        let is_offer =
            task.state == TaskState::Ready && message.waking == Some(true) && message.from == task.supervisor;
        if is_offer || (message.expects != protocol::Expects::Nothing && message.verb != protocol::Verb::Reply) {
            self.letters.entry(task.id).or_default().push(message.into());
        }
    }

    pub fn note_stall(&mut self, id: Seq) {
        self.stalled.extend(self.open.contains_key(&id).then_some(id));
    }

    /// A leaver's tasks pass to the nearest member above it that stays. An outside agent's end with it.
    pub fn bequeath(&mut self, leaver: &Member, before: &Roster, after: &Roster) {
        let heir = before.above(leaver).find(|above| after.member(&above.name).is_some());
        let Some(heir) = heir.filter(|_| !leaver.outside) else { return };
        for task in self.open.values_mut().filter(|task| task.supervisor == leaver.name) {
            Arc::make_mut(task).supervisor = heir.name.clone();
        }
    }
}

impl Team {
    /// How many triggers in a row led to the work that a member is on.
    pub(crate) fn generation_of(&self, member: &Name) -> i32 {
        let is_its = |task: &&Arc<Task>| task.assignee.as_ref() == Some(member) && task.state >= TaskState::Assigned;
        self.tasks.open().filter(is_its).map(|task| task.generation).max().unwrap_or(0)
    }

    /// The open tasks that `viewer` may see, or the latest finished ones too, by id. The admin sees all.
    pub fn tasks(&self, viewer: Option<&Member>, with_finished: bool) -> Vec<&Arc<Task>> {
        let finished = self.tasks.finished.values().filter(|_| with_finished);
        let mut tasks: Vec<_> = self
            .tasks
            .open()
            .chain(finished)
            .filter(|task| viewer.is_none_or(|viewer| self.may_see_task(viewer, task)))
            .collect();
        tasks.sort_by_key(|task| task.id);
        tasks
    }

    /// Its supervisor's whole team may, and the humans in charge.
    pub(crate) fn may_see_task(&self, viewer: &Member, task: &Task) -> bool {
        let is_below =
            self.roster().member(&task.supervisor).is_some_and(|supervisor| self.is_above(supervisor, viewer));
        is_below || task.assignee.iter().chain([&task.supervisor]).any(|party| self.is_in_charge(viewer, party))
    }

    /// Like [`Self::task`], but of a gate anyone may learn how it stands, without its words.
    pub fn task_or_gate(&self, viewer: Option<&Member>, id: Seq) -> Result<Arc<Task>, Refusal> {
        let bare = |gate: &Arc<Task>| {
            Task { goal: String::new(), input: None, note: String::new(), output: None, ..Task::clone(gate) }.into()
        };
        self.task(viewer, id)
            .cloned()
            .or_else(|hidden| self.tasks.get(id).filter(|task| task.gate).map(bare).ok_or(hidden))
    }

    pub fn task(&self, viewer: Option<&Member>, id: Seq) -> Result<&Arc<Task>, Refusal> {
        let task = self.tasks.get(id).filter(|task| viewer.is_none_or(|viewer| self.may_see_task(viewer, task)));
        task.ok_or_else(|| Cause::NotFound.because(format!("{id} is not an open or recent task that you may see")))
    }
}
