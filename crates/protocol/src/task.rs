//! Work items, and the capabilities by which they find a worker.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Millis, Name, Payload, Seq, UnitId,
    text::{clip, phrase, quote, some},
    words,
};

words! {
    TaskState {
        /// For the tasks that it comes after.
        Waiting = "waiting",
        /// For a human's approval.
        Gated = "gated",
        /// In its supervisor's pool, or waiting for a live agent with its capability.
        Ready = "ready",
        Assigned = "assigned",
        Taken = "taken",
        /// Its supervisor has yet to accept it.
        Done = "done",
        Accepted = "accepted",
        Cancelled = "cancelled",
    }
}

impl TaskState {
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Accepted | Self::Cancelled)
    }

    pub fn is_with_its_worker(self) -> bool {
        matches!(self, Self::Assigned | Self::Taken)
    }
}

/// Adds a task, of which the sender is the supervisor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NewTask {
    pub goal: String,
    /// A member below the sender. With neither this nor a capability, anyone below may take it.
    pub assignee: Option<String>,
    /// Gives it to the best live agent that offers this.
    pub capability: Option<String>,
    pub input: Option<Payload>,
    /// Tasks that must be accepted first.
    #[serde(default)]
    pub after: Vec<Seq>,
    /// Higher goes first.
    #[serde(default)]
    pub priority: i32,
    /// A human must approve it first. With neither an assignee nor a capability, the approval is all there is to it.
    #[serde(default)]
    pub gate: bool,
    /// Has a gateway look in memory first, and fill in `remembered`.
    #[serde(default)]
    pub reuse: bool,
    /// The task is then done at once, and goes to an agent only if that is rejected.
    pub remembered: Option<KnownResult>,
    /// From an outside agent: the A2A context that the task belongs to.
    pub a2a_context: Option<String>,
}

/// A task's result as memory has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct KnownResult {
    pub unit: UnitId,
    pub note: String,
    pub output: Option<Payload>,
}

words! {
    TaskStep {
        Take = "take",
        Done = "done",
        /// Its worker gives it back.
        Drop = "drop",
        Accept = "accept",
        /// Sends a result back to its worker.
        Reject = "reject",
        Cancel = "cancel",
        /// Changes its assignee, priority or what it comes after.
        Set = "set",
        Approve = "approve",
        Deny = "deny",
    }
}

/// Moves a task on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TaskChange {
    /// Absent only to take the most urgent that the sender may.
    pub task: Option<Seq>,
    pub step: TaskStep,
    /// The result, or the reason.
    #[serde(default)]
    pub note: String,
    /// For done.
    pub output: Option<Payload>,
    /// For done, from 0 to 1.
    pub confidence: Option<f64>,
    /// For set. An empty name puts it in the pool.
    pub assignee: Option<String>,
    /// For set.
    pub priority: Option<i32>,
    /// For set.
    pub after: Option<Vec<Seq>>,
}

impl TaskChange {
    pub fn new(step: TaskStep, task: impl Into<Option<Seq>>) -> Self {
        let (note, output, confidence, assignee, priority, after) = Default::default();
        Self { task: task.into(), step, note, output, confidence, assignee, priority, after }
    }
}

/// A task. Its id is that of the entry that added it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Task {
    pub id: Seq,
    pub goal: String,
    pub capability: Option<String>,
    pub input: Option<Payload>,
    pub gate: bool,
    pub state: TaskState,
    pub supervisor: Name,
    pub assignee: Option<Name>,
    pub after: Vec<Seq>,
    pub priority: i32,
    pub approved_by: Option<Name>,
    /// Those who gave it back, and are not given it again unasked.
    pub dropped_by: Vec<Name>,
    /// The latest result or reason.
    pub note: String,
    pub output: Option<Payload>,
    pub confidence: Option<f64>,
    /// How many triggers in a row led to it.
    pub generation: i32,
    /// The memory that its result is from, instead of from its assignee.
    pub reused: Option<UnitId>,
    /// When it entered its state.
    pub since: Millis,
    /// Set if its supervisor is an outside agent.
    pub via_card: Option<ViaCard>,
}

/// The agent card through which an outside agent gave a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ViaCard {
    pub agent: Name,
    pub context: String,
    /// The stored text of which the task's note is a preview.
    #[serde(default)]
    pub whole_note: Option<String>,
}

impl ViaCard {
    /// The event type of an outside agent's messages. Only a post can choose its own, so no other order has it.
    pub const EVENT_TYPE: &str = "a2a";
}

impl Task {
    /// On one line, with at most `chars` of its goal.
    pub fn line(&self, chars: usize) -> String {
        let details = [
            Some(self.state.to_string()),
            self.assignee.as_ref().map(|assignee| format!("for {assignee}")),
            self.capability.as_ref().map(|name| format!("needs {}", phrase(name, 60))),
            (self.priority != 0).then(|| format!("priority {}", self.priority)),
            (!self.after.is_empty()).then(|| format!("after {}", some(&self.after, 8))),
            self.reused.map(|unit| format!("from memory {unit}")),
            self.approved_by.as_ref().map(|human| format!("approved by {human}")),
        ];
        let details = details.into_iter().flatten().collect::<Vec<_>>().join(", ");
        format!("[task {}, {details}] from {} {}\n", self.id, self.supervisor, phrase(&self.goal, chars))
    }

    /// All of it, with at most `chars` of each text.
    pub fn framed(&self, chars: usize) -> String {
        let (input, output) = (self.input.as_ref().map(|json| &json.0), self.output.as_ref().map(|json| &json.0));
        let texts = [("goal", Some(&self.goal)), ("input", input), ("note", Some(&self.note)), ("output", output)];
        let quoted = |(label, text): (&str, Option<&String>)| {
            Some(format!("{label}:\n{}", quote(&clip(text.filter(|text| !text.is_empty())?, chars))))
        };
        self.line(40) + &texts.into_iter().filter_map(quoted).collect::<String>()
    }
}

/// Something that an agent can do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Capability {
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// JSON Schemas.
    pub input_schema: Option<Payload>,
    pub output_schema: Option<Payload>,
    /// Of one task, in any unit that the team shares.
    #[serde(default = "Capability::usual_cost")]
    pub cost: f64,
}

impl Capability {
    pub fn named(name: impl Into<String>) -> Self {
        let (description, input_schema, output_schema) = Default::default();
        Self { name: name.into(), description, input_schema, output_schema, cost: Self::usual_cost() }
    }

    fn usual_cost() -> f64 {
        1.0
    }
}

/// Adds to the sender's capabilities, replacing those of the same names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Announce {
    pub capabilities: Vec<Capability>,
    /// The names of those that it no longer offers.
    #[serde(default)]
    pub withdrawn: Vec<String>,
}

/// All that a member has announced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Offering {
    pub by: Name,
    pub capabilities: Vec<Capability>,
}
