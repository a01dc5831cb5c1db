//! Only those above reassign, reprioritise and accept, and only a human approves.

use protocol::{Cause, Expects, Member, MemberKind, Message, Name, Task, TaskChange, TaskState, TaskStep, text::some};

use super::{
    flow::{named, order},
    worker,
};
use crate::decision::{Decision, Outcome, word};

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
        if member.name != supervisor.name && !self.team.is_above(member, supervisor) {
            return Err(Cause::Forbidden
                .because(format!("only {} and those above it may {step} task {}", supervisor.name, task.id)));
        }
        let is_below = |name: &&Name| {
            self.team.roster().member(name).is_some_and(|assignee| self.team.is_above(supervisor, assignee))
        };
        let assignee = task.assignee.as_ref().filter(is_below);
        let tell = |text: String| {
            assignee.filter(|_| task.reused.is_none()).map(|to| Message {
                from: member.name.clone(),
                ..order(&task, to, [text, change.note.clone()].join("\n").trim_end().into())
            })
        };
        match (step, task.state) {
            (TaskStep::Accept, TaskState::Done) => {
                let letter = tell(format!("Task {} is accepted.", named(&task)));
                self.record(Task { state: TaskState::Accepted, ..task.clone() });
                letter
                    .into_iter()
                    .for_each(|letter| self.send(Message { waking: Some(!change.note.is_empty()), ..letter }));
            }
            (TaskStep::Reject, TaskState::Done) if task.reused.is_some() => self.place(Task {
                assignee: assignee.cloned(),
                note: change.note.clone(),
                output: None,
                reused: None,
                ..task.clone()
            }),
            (TaskStep::Reject, TaskState::Done) => {
                let letter = tell(format!("Task {} is not accepted yet, and is yours again.", named(&task)));
                self.record(Task { state: TaskState::Assigned, note: change.note.clone(), ..task.clone() });
                letter.into_iter().for_each(|letter| self.send(Message { expects: Expects::Ack, ..letter }));
            }
            (TaskStep::Cancel, state) if !state.is_finished() => {
                self.cancel(&task, format!("by {}. {}", member.name, change.note).trim_end().into());
            }
            (TaskStep::Set, state) if !state.is_finished() && state != TaskState::Done => {
                return self.set(member, &task, change);
            }
            _ => return Err(self.not_now(&task)),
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
