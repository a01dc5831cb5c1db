//! Adding a task, and what any task must be like.

use std::collections::{HashMap, hash_map::Entry};

use protocol::{
    Cause, Expects, KnownResult, Member, Message, Name, NewTask, Payload, Refusal, Seq, Task, TaskState, text::some,
};

use super::flow::named;
use crate::{
    capabilities::check_input,
    decision::{Decision, Outcome, check_length, word},
    schema,
};

const MOST_OPEN: usize = 10_000;
const MOST_BEFORE: usize = 256;
pub(crate) const LONGEST_TEXT: usize = 64 << 10;

impl Decision<'_> {
    pub(crate) fn add_task(&mut self, member: &Member, new: NewTask, generation: i32) -> Outcome {
        let (team, via_card) = (self.team, self.team.via_card(member, &new)?);
        let NewTask { goal, assignee, capability, input, after, priority, gate, reuse, remembered, .. } = new;
        if goal.trim().is_empty() {
            return Err(Cause::Invalid.because("the task has no goal"));
        }
        self.check_content("a task's goal", &goal, input.as_ref())?;
        if (reuse || remembered.is_some()) && (gate || !after.is_empty()) {
            return Err(
                Cause::Invalid.because("a task with a gate, or after others, cannot take its result from memory")
            );
        }
        if team.tasks.open.len() >= MOST_OPEN {
            return Err(Cause::TooLarge.because(format!("a team has at most {MOST_OPEN} open tasks")));
        }
        let (approved_by, dropped_by, note, output, confidence, reused) = Default::default();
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
            reused,
            since,
            via_card,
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
        let Some(KnownResult { unit, note, output }) = remembered.filter(|known| self.fits(member, &task, known))
        else {
            self.place(task);
            return Ok(());
        };
        let text = format!(
            "Task {} is done from memory {unit}; `task accept {id}` accepts it, and `task reject {id}` gives it to an agent.",
            named(&task)
        );
        let letter = Message { task: Some(id), expects: Expects::Ack, ..word(vec![member.name.clone()], text) };
        self.record(Task { state: TaskState::Done, reused: Some(unit), note, output, ..task });
        self.send(letter);
        Ok(())
    }

    /// Whether a worker could have handed that in.
    fn fits(&self, supervisor: &Member, task: &Task, KnownResult { note, output, .. }: &KnownResult) -> bool {
        let fits_schema = |name: &String| {
            let check = |schema: Option<&Payload>| schema::check(schema, output.as_ref(), String::new).is_ok();
            self.team.offering(supervisor, name).any(|(_, capability)| check(capability.output_schema.as_ref()))
        };
        self.check_content("a result", note, output.as_ref()).is_ok() && task.capability.iter().all(fits_schema)
    }

    pub(super) fn check_content(&self, what: &str, text: &str, json: Option<&Payload>) -> Outcome {
        check_length(what, text, LONGEST_TEXT)?;
        json.iter().try_for_each(|json| {
            check_length("a task's JSON", &json.0, LONGEST_TEXT)
                .and_then(|()| json.check(self.context.limits.json_depth))
        })
    }

    /// The member that `typed` names, if the task can be given to it.
    pub(super) fn assignee(&self, task: &Task, typed: &str) -> Result<Name, Refusal> {
        let (supervisor, assignee) = (self.team.member(&task.supervisor)?, self.team.member(typed)?);
        if assignee.outside {
            return Err(Cause::Forbidden.because(format!("{} is an outside agent, and takes no tasks", assignee.name)));
        }
        if !self.team.may_direct(supervisor, assignee) {
            let (by, to) = (&supervisor.name, &assignee.name);
            return Err(Cause::Forbidden
                .because(format!("cannot give {to} a task: {by} does not supervise it; ask with `tell` or `report`")));
        }
        self.check_able(assignee, task).map(|()| assignee.name.clone())
    }

    pub(super) fn check_able(&self, member: &Member, task: &Task) -> Outcome {
        let Some(name) = &task.capability else { return Ok(()) };
        let lacks = || Cause::Forbidden.because(format!("{} does not offer the task's capability", member.name));
        check_input(self.team.capability(member, name).ok_or_else(lacks)?.as_ref(), task.input.as_ref())
    }

    /// Sorts what a task comes after, and refuses what is unknown, cancelled or would make a cycle.
    pub(super) fn check_order(&self, member: &Member, task: &mut Task) -> Outcome {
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
}
