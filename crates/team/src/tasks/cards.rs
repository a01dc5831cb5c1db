//! Tasks that outside agents give through agent cards. Such a task never reaches a pool: only its worker has opted in.

use std::sync::Arc;

use protocol::{Cause, Expects, Member, Message, Name, NewTask, Refusal, Seq, Task, TaskState, Verb, ViaCard};

use super::{Tasks, flow::named};
use crate::{
    Mail, Team,
    decision::{Decision, check_length},
    unknown,
};

const LONGEST_CONTEXT: usize = 256;

impl Team {
    /// The members whose card names `caller`.
    pub fn cards_for<'a>(&'a self, caller: &'a Name) -> impl Iterator<Item = &'a Member> {
        self.roster().members.iter().filter(move |member| member.card.contains(caller))
    }

    /// The refusal does not tell whether there is such a member.
    pub fn card<'a>(&'a self, caller: &'a Name, typed: &str) -> Result<&'a Member, Refusal> {
        let (folded, names) = (Name::fold(typed), self.cards_for(caller).map(|member| &member.name));
        let found = self.cards_for(caller).find(|member| *member.name == *folded);
        found.ok_or_else(|| Cause::NotFound.because(unknown("agent card", typed, names)))
    }

    /// The open and recent tasks that `caller` gave through the card of `agent`.
    pub fn card_tasks<'a>(&'a self, caller: &'a Name, agent: &'a Name) -> impl Iterator<Item = &'a Arc<Task>> {
        self.tasks.open().chain(self.tasks.finished()).filter(|task| is_between(task, caller, agent))
    }

    pub fn card_task(&self, caller: &Name, agent: &Name, id: Seq) -> Option<&Arc<Task>> {
        self.tasks.get(id).filter(|task| is_between(task, caller, agent))
    }

    /// What the worker has said about an open task: its oldest unanswered question, or else its latest reply.
    pub fn word_on<'a>(&'a self, task: &'a Task) -> Option<&'a Arc<Message>> {
        let replies = || self.tasks.replies(task, self.mail()).filter(|_| !task.state.is_finished());
        replies().find(|reply| reply.expects == Expects::Reply).or_else(|| replies().last())
    }

    pub(super) fn via_card(&self, member: &Member, new: &NewTask) -> Result<Option<ViaCard>, Refusal> {
        match (member.outside, &new.a2a_context, &new.assignee) {
            (false, None, _) => Ok(None),
            (true, Some(context), Some(typed)) => {
                self.check_unpaused(member)?;
                check_length("a context's id", context, LONGEST_CONTEXT)?;
                Ok(Some(ViaCard { agent: self.card(&member.name, typed)?.name.clone(), context: context.clone() }))
            }
            _ => Err(Cause::Invalid.because("a task has an a2a_context and an assignee if it is an outside agent's")),
        }
    }
}

fn is_between(task: &Task, caller: &Name, agent: &Name) -> bool {
    task.supervisor == *caller && task.via_card.as_ref().is_some_and(|card| card.agent == *agent)
}

impl Tasks {
    /// A reply to a later message than the task's own names no task, so it counts for each older one of the same two.
    fn is_about(&self, task: &Task, message: &Message) -> bool {
        let answers = |id| id == task.id || (id > task.id && self.get(id).is_none());
        message.verb == Verb::Reply
            && message.reply_to.is_some_and(answers)
            && message.to.iter().any(|caller| is_between(task, caller, &message.from))
    }

    fn replies<'a>(&'a self, task: &'a Task, mail: &'a Mail) -> impl Iterator<Item = &'a Arc<Message>> {
        mail.unread_after(&task.supervisor, task.id).filter(move |message| self.is_about(task, message))
    }

    /// An outside agent has no inbox to empty, and owes no answer about a task that has ended.
    pub(super) fn withdraw_replies(&self, ended: &Task, mail: &mut Mail) {
        if ended.via_card.is_none() {
            return;
        }
        let stale = self.replies(ended, mail).filter(|reply| !self.open().any(|open| self.is_about(open, reply)));
        for id in Vec::from_iter(stale.map(|reply| reply.id)) {
            mail.withdraw(id, &ended.supervisor);
        }
    }
}

impl Decision<'_> {
    /// Ends a task that has lost its worker.
    pub(super) fn fail(&mut self, task: &Task, worker: &Name, why: &str) {
        let note = format!("{worker} {why}");
        let text = format!("Task {} of {} is cancelled: {note}.", named(task), task.supervisor);
        self.record(Task { state: TaskState::Cancelled, assignee: None, note, ..task.clone() });
        if self.team.roster().member(worker).is_some() {
            self.inform(vec![worker.clone()], text);
        }
    }
}
