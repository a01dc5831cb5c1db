//! What members do with tasks. Only those above assign, reprioritise and accept, and only a human approves.

use std::{
    cmp::Reverse,
    collections::{HashMap, hash_map::Entry},
};

use protocol::{
    Cause, Expects, Kind, Member, MemberKind, Message, Name, NewTask, Payload, Refusal, Seq, Stage, Task, TaskChange,
    TaskState, TaskStep, Verb, text::some,
};

use super::{
    flow::{named, order},
    worker,
};
use crate::{
    capabilities::check_input,
    decision::{Decision, Outcome, check_length, word},
    draft::check_payload,
    schema,
};

const MOST_OPEN: usize = 10_000;
const MOST_BEFORE: usize = 256;
const LONGEST_TEXT: usize = 64 << 10;

impl Decision<'_> {
    pub(crate) fn add_task(&mut self, member: &Member, new: NewTask, generation: i32) -> Outcome {
        let (team, NewTask { goal, assignee, capability, input, after, priority, gate }) = (self.team, new);
        if goal.trim().is_empty() {
            return Err(Cause::Invalid.because("the task has no goal"));
        }
        self.check_content("a task's goal", &goal, input.as_ref())?;
        if team.tasks.open.len() >= MOST_OPEN {
            return Err(Cause::TooLarge.because(format!("a team has at most {MOST_OPEN} open tasks")));
        }
        let (approved_by, dropped_by, note, output, confidence) = Default::default();
        let (id, supervisor, state, since) = (self.seq, member.name.clone(), TaskState::Waiting, self.now);
        let mut task = Task {
            id,
            goal,
            capability,
            input,
            gate,
            state,
            supervisor,
            assignee: None,
            after,
            priority,
            approved_by,
            dropped_by,
            note,
            output,
            confidence,
            generation,
            since,
        };
        self.check_order(member, &mut task)?;
        match (assignee, &task.capability) {
            (Some(typed), _) => task.assignee = Some(self.assignee(&task, &typed)?),
            (None, Some(name)) => team.check_offered(member, name, task.input.as_ref())?,
            (None, None) if gate || team.roster().members.iter().any(|other| team.is_above(member, other)) => {}
            (None, None) => {
                let cause = format!(
                    "{} supervises nobody, and only a supervisor gives tasks; use `report` or `tell`",
                    member.name
                );
                return Err(Cause::Forbidden.because(cause));
            }
        }
        if gate && team.approvers(&task).is_empty() {
            return Err(Cause::Forbidden
                .because(format!("no human supervises or owns {}, so nobody could approve it", member.name)));
        }
        self.place(task);
        Ok(())
    }

    fn check_content(&self, what: &str, text: &str, json: Option<&Payload>) -> Outcome {
        check_length(what, text, LONGEST_TEXT)?;
        json.iter().try_for_each(|json| {
            check_length("a task's JSON", &json.0, LONGEST_TEXT)
                .and_then(|()| check_payload(json, self.context.limits.json_depth))
        })
    }

    /// The member that `typed` names, if the task can be given to it.
    fn assignee(&self, task: &Task, typed: &str) -> Result<Name, Refusal> {
        let (supervisor, assignee) = (self.team.member(&task.supervisor)?, self.team.member(typed)?);
        if !self.team.is_above(supervisor, assignee) {
            let (by, to) = (&supervisor.name, &assignee.name);
            return Err(Cause::Forbidden
                .because(format!("cannot give {to} a task: {by} does not supervise it; ask with `tell` or `report`")));
        }
        self.check_able(assignee, task).map(|()| assignee.name.clone())
    }

    fn check_able(&self, member: &Member, task: &Task) -> Outcome {
        let Some(name) = &task.capability else { return Ok(()) };
        let lacks = || Cause::Forbidden.because(format!("{} does not offer the task's capability", member.name));
        check_input(self.team.capability(member, name).ok_or_else(lacks)?.as_ref(), task.input.as_ref())
    }

    /// Sorts what a task comes after, and refuses what is unknown, cancelled or would make a cycle.
    fn check_order(&self, member: &Member, task: &mut Task) -> Outcome {
        task.after.sort_unstable();
        task.after.dedup();
        if task.after.len() > MOST_BEFORE {
            return Err(Cause::TooLarge.because(format!("a task comes after at most {MOST_BEFORE} others")));
        }
        for id in &task.after {
            if self.team.task(Some(member), *id)?.state == TaskState::Cancelled {
                return Err(Cause::Conflict.because(format!("task {id} is cancelled, so nothing can come after it")));
            }
        }
        // Nothing comes after a new task yet.
        let (mut follows, mut next) = (HashMap::new(), Vec::from_iter((task.id != self.seq).then_some(&*task)));
        while let Some(later) = next.pop() {
            for earlier in self.team.tasks.before(later) {
                if earlier.id == task.id {
                    let mut cycle: Vec<Seq> =
                        std::iter::successors(Some(later.id), |id| follows.get(id).copied()).collect();
                    cycle.reverse();
                    return Err(Cause::Conflict.because(format!(
                        "that makes a cycle: {} would each come after the next, and the last after {}",
                        some(cycle, 20),
                        task.id
                    )));
                }
                if let Entry::Vacant(unseen) = follows.entry(earlier.id) {
                    unseen.insert(later.id);
                    next.push(earlier);
                }
            }
        }
        Ok(())
    }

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

    fn not_now(&self, task: &Task) -> Refusal {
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
        task.note = note;
        if step == TaskStep::Drop {
            task.dropped_by.extend((!task.dropped_by.contains(&member.name)).then(|| member.name.clone()));
            self.send(report(&task, format!("I give back task {}.", named(&task))));
            self.place(Task { assignee: None, ..task });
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
        self.record(Task {
            state: TaskState::Done,
            output: output.clone(),
            confidence: confidence.or_else(of_status),
            ..task
        });
        self.send(Message { expects: Expects::Ack, payload: output, ..letter });
        Ok(())
    }

    fn approve(&mut self, member: &Member, task: Task, TaskChange { step, note, .. }: TaskChange) -> Outcome {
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

    fn oversee(&mut self, member: &Member, task: Task, change: TaskChange) -> Outcome {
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
            assignee.map(|to| Message {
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
