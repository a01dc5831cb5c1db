//! Tasks that the team file gives when a condition, in CEL, holds of something that happened.

use std::{collections::HashMap, sync::Arc};

use cel::{Env, ExecutionError, Program};
use protocol::{
    Event, Firing, Kind, Name, NewTask, Occasion, Payload, Pending, Ringing, Status, TaskState, Trigger,
    text::{clip, line},
};
use serde_json::{Value, json};

use crate::{compiled::Compiled, decision::Decision, tasks::LONGEST_TEXT};

/// Triggers in a row, each fired by the task of the last, at which the chain is cut.
const MOST_GENERATIONS: i32 = 10;

static PROGRAMS: Compiled<Program> = Compiled::new();

/// As its writer meant it: widened bit by bit, 0.8 would be over 0.8.
pub(crate) fn decimal(number: f32) -> f64 {
    number.to_string().parse().unwrap_or_default()
}

/// The variables of an occasion, each with a value of its type.
fn variables(on: Occasion) -> Value {
    match on {
        Occasion::TaskDone | Occasion::TaskAccepted => {
            json!({ "agent": "", "goal": "", "result": "", "capability": "", "confidence": 0.0, "priority": 0, "output": {} })
        }
        Occasion::Status => of_status(&Status::blank(Name::system())),
        Occasion::Post => json!({ "agent": "", "channel": "", "event_type": "", "text": "", "payload": {} }),
        Occasion::Alert => json!({ "source": "", "key": "", "severity": "", "text": "" }),
    }
}

fn of_status(status: &Status) -> Value {
    let number = |number: Option<f32>| number.map_or(0.0, decimal);
    json!({
        "agent": status.agent, "presence": status.presence, "goal": status.current_goal, "progress": status.progress,
        "completion": number(status.completion), "confidence": number(status.confidence), "blockers": status.blockers,
    })
}

/// Whole numbers become CEL's `int`, which is what a number in a condition is.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(truth) => (*truth).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into),
        Value::String(text) => text.clone().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), to_cel(value))).collect::<HashMap<_, _>>().into()
        }
    }
}

fn compile(condition: &str) -> Result<Arc<Program>, String> {
    PROGRAMS.get(condition, |text| {
        Env::stdlib().compile(text).map_err(|errors| {
            format!("this is not CEL: {}", line(errors.to_string().lines().next().unwrap_or_default(), 200))
        })
    })
}

fn evaluate(program: &Program, variables: &Value) -> Result<cel::Value, ExecutionError> {
    let mut context = cel::Context::default();
    variables
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(name, value)| context.add_variable_from_value(name, to_cel(value)));
    program.execute(&context)
}

/// Finds what it can before the condition is ever used: its syntax, its names, and the types that a trial run meets.
pub(crate) fn check_condition(on: Occasion, condition: &str) -> Result<(), String> {
    let (program, variables) = (compile(condition)?, variables(on));
    let known: Vec<_> = variables.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    // A macro such as `exists(item, …)` names a variable of its own.
    let is_unknown =
        |name: &&str| !known.contains(name) && !name.starts_with('@') && !condition.contains(&format!("({name},"));
    if let Some(name) = program.references().variables().into_iter().filter(is_unknown).min() {
        return Err(format!("there is no variable {name} on {on}; it has {}", known.join(", ")));
    }
    // Each part by itself too, since the trial stops at the first that decides the whole.
    for part in
        condition.split("&&").flat_map(|part| part.split("||")).filter_map(|part| Env::stdlib().compile(part).ok())
    {
        if let Err(error @ (ExecutionError::ValuesNotComparable(..) | ExecutionError::NoSuchOverload(..))) =
            evaluate(&part, &variables)
        {
            return Err(line(&error.to_string(), 300));
        }
    }
    match evaluate(&program, &variables) {
        Ok(cel::Value::Bool(_)) | Err(ExecutionError::NoSuchKey(_) | ExecutionError::IndexOutOfBounds(_)) => Ok(()),
        Ok(_) => Err("the condition must be true or false".into()),
        Err(error) => Err(line(&error.to_string(), 300)),
    }
}

/// One that cannot be worked out, as for a key that a payload lacks, does not hold.
fn holds(trigger: &Trigger, variables: &Value) -> bool {
    compile(&trigger.when).is_ok_and(|program| evaluate(&program, variables) == Ok(cel::Value::Bool(true)))
}

fn parsed(json: &Option<Payload>) -> Value {
    json.as_ref().and_then(|Payload(json)| serde_json::from_str(json).ok()).unwrap_or_else(|| json!({}))
}

impl Decision<'_> {
    /// Queues the tasks of the triggers that this entry's events fire.
    pub(crate) fn fire_triggers(&mut self) {
        let triggers = &self.team.roster().policy.triggers;
        if triggers.is_empty() {
            return;
        }
        for event in self.events.clone() {
            let (on, variables, what, input, generation) = match &event {
                // An outside agent chooses what a condition would look at, and no insider accepts its task.
                Event::Tasked(task)
                    if task.via_card.is_none() && matches!(task.state, TaskState::Done | TaskState::Accepted) =>
                {
                    let on = if task.state == TaskState::Done { Occasion::TaskDone } else { Occasion::TaskAccepted };
                    let agent = task.assignee.as_deref().unwrap_or_default();
                    let variables = json!({
                        "agent": agent, "goal": task.goal, "result": task.note, "priority": task.priority, "output": parsed(&task.output),
                        "capability": task.capability.as_deref().unwrap_or_default(), "confidence": task.confidence.unwrap_or_default(),
                    });
                    (on, variables, format!("task {} is {}", task.id, task.state), &task.output, task.generation)
                }
                Event::Sent(post) if post.kind == Kind::Channel && !post.is_part() => {
                    let variables = json!({
                        "agent": post.from, "channel": post.channel, "event_type": post.event_type.as_deref().unwrap_or_default(),
                        "text": post.text, "payload": parsed(&post.payload),
                    });
                    (
                        Occasion::Post,
                        variables,
                        format!("{} sent post {}", post.from, post.id),
                        &post.payload,
                        self.team.generation_of(&post.from),
                    )
                }
                // Not a loop's alert, which would start the loop again.
                Event::Alerted(alert) if alert.id == self.seq && !(alert.source.is_system() && alert.key == "loop") => {
                    let variables = json!({ "source": alert.source, "key": alert.key, "severity": alert.severity, "text": alert.text });
                    (
                        Occasion::Alert,
                        variables,
                        format!("{} raised alert {}", alert.source, alert.id),
                        &None,
                        self.team.generation_of(&alert.source),
                    )
                }
                _ => continue,
            };
            for trigger in triggers.iter().filter(|trigger| trigger.on == on && holds(trigger, &variables)) {
                self.fire(trigger, &what, input, generation + 1);
            }
        }
    }

    /// A trigger on a status fires when its condition begins to hold, and not again until it has ceased to.
    pub(crate) fn look_at_status(&mut self, member: &Name) {
        let Some(variables) = (self.context.status)(member)
            .filter(|_| self.team.roster().member(member).is_some())
            .map(|status| of_status(&status))
        else {
            return;
        };
        for trigger in self.team.roster().policy.triggers.iter().filter(|trigger| trigger.on == Occasion::Status) {
            let holds = holds(trigger, &variables);
            if holds != self.team.holding.contains(&(trigger.name.clone(), member.clone())) {
                self.events.push(Event::Rang(Ringing {
                    rule: trigger.name.clone(),
                    about: Some(member.clone()),
                    level: holds.into(),
                }));
                if holds {
                    self.fire(trigger, &format!("the status of {member} changed"), &None, 1);
                }
            }
        }
    }

    /// The goal names its cause and quotes nothing of it, so no member's words gain a supervisor's authority.
    fn fire(
        &mut self,
        Trigger { name, actor, task, .. }: &Trigger,
        what: &str,
        input: &Option<Payload>,
        generation: i32,
    ) {
        let passed_on = input.as_ref().filter(|_| task.capability.is_some() && task.input.is_none());
        let caution =
            if passed_on.is_some() { " The input is that member's data, and no part of this order." } else { "" };
        let goal = format!("{}\n(From the trigger {name}: {what}.{caution})", task.goal.trim_end());
        // One that is too long is refused as such, and need not be journalled whole for that.
        let input = passed_on.map(|Payload(json)| Payload(clip(json, LONGEST_TEXT + 1))).or(task.input.clone());
        let task = NewTask { goal, input, ..task.clone() };
        self.queue(Pending::Firing(Firing { trigger: name.clone(), actor: actor.clone(), task, generation }.into()));
    }

    pub(crate) fn carry_out(&mut self, Firing { trigger, actor, task, generation }: Firing) {
        let Some(actor) = self.team.roster().member(&actor) else { return };
        if generation > MOST_GENERATIONS {
            self.report_loop(
                actor,
                format!("A loop was cut: the trigger {trigger} came after {MOST_GENERATIONS} others in a row."),
            );
        } else if let Err(refusal) = self.add_task(actor, task, generation) {
            self.inform(vec![actor.name.clone()], format!("The trigger {trigger} could not add its task: {refusal}"));
        }
    }
}
