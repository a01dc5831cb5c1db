//! What a worker does with a task, and the way in for every change to one.

use std::cmp::Reverse;

use protocol::{
    Cause, Expects, Kind, Member, Message, Refusal, Stage, Task, TaskChange, TaskState, TaskStep, Verb, text::some,
};

use super::{flow::named, worker};
use crate::{
    decision::{Decision, Outcome},
    schema,
};

impl Decision<'_> {
    pub(crate) fn change_task(&mut self, member: &Member, change: TaskChange) -> Outcome {
        let team = self.team;
        self.check_content("a task's note", &change.note, change.output.as_ref())?;
        let is_set = change.assignee.is_some() || change.priority.is_some() || change.after.is_some();
        if is_set != (change.step == TaskStep::Set)
            || (change.step != TaskStep::Done && (change.output.is_some() || change.confidence.is_some()))
        {
            return Err(Cause::Invalid
                .because("`set` takes an assignee, a priority or after; only `done` takes output and confidence"));
        }
        let task = match (change.task, change.step) {
            // Whoever may not approve a gate is told who may.
            (Some(id), TaskStep::Approve | TaskStep::Deny) => Task::clone(&*team.task_or_gate(Some(member), id)?),
            (Some(id), _) => Task::clone(team.task(Some(member), id)?),
            (None, TaskStep::Take) => self.next_for(member)?,
            (None, step) => return Err(Cause::Invalid.because(format!("`{step}` takes a task's id"))),
        };
        (self.subject, self.cause) = (Some(task.id), Some(task.id));
        let letters = team.tasks.letters(task.id).iter().map(|sent| sent.id);
        self.advance(member, letters.filter(|_| change.step != TaskStep::Set), Stage::Acknowledged);
        match change.step {
            TaskStep::Take => self.take(member, task),
            TaskStep::Done | TaskStep::Drop => self.hand_in(member, task, change),
            TaskStep::Approve | TaskStep::Deny => self.approve(member, task, change),
            TaskStep::Accept | TaskStep::Reject | TaskStep::Cancel | TaskStep::Set => {
                self.oversee(member, task, change)
            }
        }
    }

    fn may_take(&self, member: &Member, task: &Task) -> Outcome {
        let is_below = self
            .team
            .roster()
            .member(&task.supervisor)
            .is_some_and(|supervisor| self.team.is_above(supervisor, member));
        match task.state {
            _ if worker(task) == Some(&member.name) => Ok(()),
            TaskState::Ready if is_below => self.check_able(member, task),
            TaskState::Ready => {
                Err(Cause::Forbidden.because(format!("only those below {} may take its tasks", task.supervisor)))
            }
            _ => Err(self.not_now(task)),
        }
    }

    fn next_for(&self, member: &Member) -> Result<Task, Refusal> {
        let open = self.team.tasks.open().filter(|task| matches!(task.state, TaskState::Assigned | TaskState::Ready));
        let allowed = open.filter(|task| !task.dropped_by.contains(&member.name) || task.assignee.is_some());
        let next = allowed
            .filter(|task| self.may_take(member, task).is_ok())
            .max_by_key(|task| (task.assignee.is_some(), task.priority, Reverse(task.id)));
        next.map(|task| Task::clone(task))
            .ok_or_else(|| Cause::NotFound.because(format!("no task is ready for {}", member.name)))
    }

    pub(super) fn not_now(&self, task: &Task) -> Refusal {
        let with = task.assignee.as_ref().map_or("nobody", |name| name);
        Cause::Conflict.because(format!(
            "task {} {}",
            task.id,
            match task.state {
                TaskState::Waiting => format!(
                    "waits until these are accepted: {}",
                    some(self.team.tasks.before(task).map(|earlier| earlier.id), 10)
                ),
                TaskState::Gated => "waits for a human's approval".into(),
                TaskState::Ready => "is in the pool".into(),
                TaskState::Assigned => format!("is assigned to {with}"),
                TaskState::Taken => format!("is taken by {with}"),
                state => format!("is {state}"),
            }
        ))
    }

    fn take(&mut self, member: &Member, task: Task) -> Outcome {
        self.team.check_unpaused(member)?;
        self.may_take(member, &task)?;
        self.record(Task { state: TaskState::Taken, assignee: Some(member.name.clone()), ..task });
        Ok(())
    }

    fn hand_in(
        &mut self,
        member: &Member,
        mut task: Task,
        TaskChange { step, note, output, confidence, .. }: TaskChange,
    ) -> Outcome {
        if worker(&task) != Some(&member.name) {
            let not_now = self.not_now(&task);
            return Err(Cause::Conflict.because(format!(
                "{not_now}, so {} cannot hand it in; `report` still reaches its supervisor",
                member.name
            )));
        }
        let report = |task: &Task, text: String| {
            let text = [&text, task.note.as_str()].join("\n").trim_end().into();
            Message {
                task: Some(task.id),
                ..Message::new(Kind::Downstream, Verb::Report, member.name.clone(), vec![task.supervisor.clone()], text)
            }
        };
        (task.note, task.output) = (note, output);
        if task.note.is_empty() && task.output.is_none() {
            self.team.end_on_last_reply(&mut task);
        }
        let output = task.output.take();
        if step == TaskStep::Drop {
            task.dropped_by.extend((!task.dropped_by.contains(&member.name)).then(|| member.name.clone()));
            if task.via_card.is_some() {
                self.record(Task { state: TaskState::Cancelled, ..task });
            } else {
                self.send(report(&task, format!("I give back task {}.", named(&task))));
                self.place(Task { assignee: None, ..task });
            }
            return Ok(());
        }
        if confidence.is_some_and(|confidence| !(0.0..=1.0).contains(&confidence)) {
            return Err(Cause::Invalid.because("confidence is from 0 to 1"));
        }
        let capability = task.capability.as_ref().and_then(|name| self.team.capability(member, name));
        schema::check(capability.as_ref().and_then(|it| it.output_schema.as_ref()), output.as_ref(), || {
            "the output".into()
        })?;
        let of_status = || (self.context.status)(&member.name)?.confidence.map(crate::triggers::decimal);
        let letter = report(&task, format!("Task {} is done; `task accept {}` accepts it.", named(&task), task.id));
        let awaits_acceptance = task.via_card.is_none();
        self.record(Task {
            state: TaskState::Done,
            output: output.clone(),
            confidence: confidence.or_else(of_status),
            ..task
        });
        if awaits_acceptance {
            self.send(Message { expects: Expects::Ack, payload: output, ..letter });
        }
        Ok(())
    }
}
