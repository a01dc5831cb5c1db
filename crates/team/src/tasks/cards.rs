//! Tasks that outside agents give through agent cards. Such a task never reaches a pool: only its worker has opted in.

use std::sync::Arc;

use protocol::{Cause, Expects, Member, Message, Name, NewTask, Refusal, Seq, Task, TaskState, Verb, ViaCard};

use super::flow::named;
use crate::{
    Mail, Team,
    decision::{Decision, check_length},
    unknown,
};

const LONGEST_CONTEXT: usize = 256;
/// So that no outside agent can use up the team's.
const OPEN_TASKS_EACH: usize = 100;

impl Team {
    pub(crate) fn is_outside(&self, name: &Name) -> bool {
        self.roster().member(name).is_some_and(|member| member.outside)
    }

    /// An outside agent has no inbox, so anything but a reply to an open task would wait for ever.
    pub(crate) fn check_heard_outside(&self, message: &Message) -> Result<(), Refusal> {
        let is_open = || message.task.and_then(|id| self.tasks.get(id)).is_some_and(|task| !task.state.is_finished());
        match message.to.iter().find(|name| self.is_outside(name)) {
            Some(name) if !is_open() => Err(Cause::Forbidden
                .because(format!("{name} is an outside agent, and hears only a `reply` to a task that is still open"))),
            _ => Ok(()),
        }
    }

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
        let said = || replies(task, self.mail()).filter(|_| !task.state.is_finished());
        said().find(|reply| reply.expects == Expects::Reply).or_else(|| said().last())
    }

    /// Makes the worker's last reply the result, since an outside agent no longer sees replies once its task has ended.
    pub(super) fn end_on_last_reply(&self, task: &mut Task) {
        let last = replies(task, self.mail()).filter(|reply| reply.expects != Expects::Reply).last().cloned();
        if let Some((reply, card)) = last.zip(task.via_card.as_mut()) {
            (task.note, task.output, card.whole_note) =
                (reply.text.clone(), reply.payload.clone(), reply.reference.clone());
        }
    }

    /// The worker of an outside agent's own task. Its further word to that worker is a reply to the task.
    pub(crate) fn card_worker(&self, caller: &Member, id: Seq) -> Option<&Name> {
        let task = self.tasks.get(id).filter(|task| caller.outside && task.supervisor == caller.name)?;
        task.via_card.as_ref().map(|card| &card.agent)
    }

    /// The task that a reply to or from an outside agent belongs to.
    pub(crate) fn card_task_of(&self, from: &Member, reply_to: Seq) -> Option<Seq> {
        let answered = || {
            let envelope = self.mail().envelope(&from.name, reply_to)?;
            envelope.task.filter(|_| from.outside || self.is_outside(&envelope.from))
        };
        self.card_worker(from, reply_to).map(|_| reply_to).or_else(answered)
    }

    pub(super) fn via_card(&self, member: &Member, new: &NewTask) -> Result<Option<ViaCard>, Refusal> {
        match (member.outside, &new.a2a_context, &new.assignee) {
            (false, None, _) => Ok(None),
            (true, Some(context), Some(typed)) => {
                self.check_unpaused(member)?;
                check_length("a context's id", context, LONGEST_CONTEXT)?;
                if self.tasks.open().filter(|task| task.supervisor == member.name).count() >= OPEN_TASKS_EACH {
                    return Err(
                        Cause::TooLarge.because(format!("an outside agent has at most {OPEN_TASKS_EACH} open tasks"))
                    );
                }
                Ok(Some(ViaCard {
                    agent: self.card(&member.name, typed)?.name.clone(),
                    context: context.clone(),
                    whole_note: None,
                }))
            }
            _ => Err(Cause::Invalid.because("a task has an a2a_context and an assignee if it is an outside agent's")),
        }
    }
}

fn is_between(task: &Task, caller: &Name, agent: &Name) -> bool {
    task.supervisor == *caller && task.via_card.as_ref().is_some_and(|card| card.agent == *agent)
}

fn replies<'a>(task: &'a Task, mail: &'a Mail) -> impl Iterator<Item = &'a Arc<Message>> {
    let unread = mail.unread_after(&task.supervisor, task.id);
    unread.filter(|message| task.via_card.is_some() && message.verb == Verb::Reply && message.task == Some(task.id))
}

/// An outside agent has no inbox to empty, and owes no answer about a task that has ended.
pub(super) fn withdraw_replies(ended: &Task, mail: &mut Mail) {
    if ended.via_card.is_some() {
        for id in Vec::from_iter(replies(ended, mail).map(|reply| reply.id)) {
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
