//! Only those above reassign, reprioritise and accept, and only a human approves.

use protocol::{Cause, Expects, Member, MemberKind, Message, Name, Task, TaskChange, TaskState, TaskStep, text::some};

use super::{
    flow::{named, order},
    worker,
};
use crate::{
    Team,
    decision::{Decision, Outcome, word},
};

impl Team {
    /// What `member` may now do with a task, other than as its worker.
    pub(crate) fn oversight(&self, member: &Member, task: &Task) -> Vec<TaskStep> {
        let approves = task.state == TaskState::Gated && self.approvers(task).contains(&member.name);
        let own: &[_] = match task.state {
            state if state.is_finished() || !self.oversees(member, task) => &[],
            TaskState::Done => &[TaskStep::Accept, TaskStep::Reject, TaskStep::Cancel],
            _ => &[TaskStep::Set, TaskStep::Cancel],
        };
        [TaskStep::Approve, TaskStep::Deny].iter().filter(|_| approves).chain(own).copied().collect()
    }

    fn oversees(&self, member: &Member, task: &Task) -> bool {
        let supervisor = self.roster().member(&task.supervisor);
        supervisor.is_some_and(|supervisor| member.name == supervisor.name || self.is_above(member, supervisor))
    }
}

impl Decision<'_> {
    pub(super) fn approve(
        &mut self,
        member: &Member,
        task: Task,
        TaskChange { step, note, .. }: TaskChange,
    ) -> Outcome {
        let (approvers, by) = (self.team.approvers(&task), &member.name);
        if member.kind != MemberKind::Human || !approvers.contains(by) {
            return Err(Cause::Forbidden
                .because(format!("only a human in charge can approve or deny a gate: {}", some(approvers, 5))));
        }
        if !task.gate {
            return Err(
                Cause::Invalid.because(format!("task {} is not a gate; `task accept` accepts a result", task.id))
            );
        }
        if task.state != TaskState::Gated {
            return Err(self.not_now(&task));
        }
        let (verdict, asker) = (if step == TaskStep::Approve { "approved" } else { "denied" }, task.supervisor.clone());
        let text = format!("The human {by} has {verdict} gate {}.\n{note}", named(&task)).trim_end().into();
        let (id, approved) = (task.id, Task { approved_by: Some(by.clone()), note: note.clone(), ..task.clone() });
        match step {
            TaskStep::Deny => self.cancel(&task, format!("denied by {by}. {note}").trim_end().into()),
            _ if task.assignee.is_none() && task.capability.is_none() => {
                self.record(Task { state: TaskState::Accepted, ..approved })
            }
            _ => self.place(approved),
        }
        if asker != *by {
            self.send(Message { task: Some(id), ..word(vec![asker], text) });
        }
        Ok(())
    }

    pub(super) fn oversee(&mut self, member: &Member, task: Task, change: TaskChange) -> Outcome {
        let (step, supervisor) = (change.step, self.team.member(&task.supervisor)?);
        if !self.team.oversees(member, &task) {
            return Err(Cause::Forbidden
                .because(format!("only {} and those above it may {step} task {}", supervisor.name, task.id)));
        }
        let obeys = |name: &&Name| {
            self.team.roster().member(name).is_some_and(|assignee| self.team.may_direct(supervisor, assignee))
        };
        let assignee = task.assignee.as_ref().filter(obeys);
        let tell = |text: String| {
            assignee.filter(|_| task.reused.is_none()).map(|to| Message {
                from: member.name.clone(),
                ..order(&task, to, [text, change.note.clone()].join("\n").trim_end().into())
            })
        };
        match step {
            _ if !self.team.oversight(member, &task).contains(&step) => return Err(self.not_now(&task)),
            TaskStep::Accept => {
                let letter = tell(format!("Task {} is accepted.", named(&task)));
                self.record(Task { state: TaskState::Accepted, ..task.clone() });
                letter
                    .into_iter()
                    .for_each(|letter| self.send(Message { waking: Some(!change.note.is_empty()), ..letter }));
            }
            TaskStep::Reject if task.reused.is_some() => self.place(Task {
                assignee: assignee.cloned(),
                note: change.note.clone(),
                output: None,
                reused: None,
                ..task.clone()
            }),
            TaskStep::Reject => {
                let letter = tell(format!("Task {} is not accepted yet, and is yours again.", named(&task)));
                self.record(Task { state: TaskState::Assigned, note: change.note.clone(), ..task.clone() });
                letter.into_iter().for_each(|letter| self.send(Message { expects: Expects::Ack, ..letter }));
            }
            TaskStep::Cancel => {
                self.cancel(&task, format!("by {}. {}", member.name, change.note).trim_end().into());
            }
            _ => return self.set(member, &task, change),
        }
        Ok(())
    }

    fn set(
        &mut self,
        member: &Member,
        before: &Task,
        TaskChange { assignee, priority, after, .. }: TaskChange,
    ) -> Outcome {
        let mut task = Task { priority: priority.unwrap_or(before.priority), ..before.clone() };
        if let Some(after) = after {
            task.after = after;
            self.check_order(member, &mut task)?;
        }
        if let Some(typed) = assignee {
            if let Some(card) = &task.via_card {
                return Err(Cause::Conflict
                    .because(format!("task {} came through the card of {}, and stays with it", task.id, card.agent)));
            }
            task.assignee = (!typed.is_empty()).then(|| self.assignee(&task, &typed)).transpose()?;
        }
        let stays = task.assignee == before.assignee && self.team.tasks.before(&task).next().is_none();
        let letter = worker(before).filter(|worker| self.team.roster().member(worker).is_some()).map(|worker| {
            let news = if stays {
                format!("now has priority {}", task.priority)
            } else {
                "is taken from you for now; stop working on it".into()
            };
            Message {
                task: Some(task.id),
                waking: Some(!stays),
                ..word(vec![worker.clone()], format!("Task {} {news}.", named(&task)))
            }
        });
        if stays && letter.is_some() {
            self.record(task)
        } else {
            self.place(task)
        }
        letter.into_iter().for_each(|letter| self.send(letter));
        Ok(())
    }
}
