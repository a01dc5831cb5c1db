//! What an agent does: the summarizer's input.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::words;

/// A record on a member's activity topic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Activity {
    pub step: Step,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Status(StatusUpdate),
    Prompt(Prompt),
    Thought(Thought),
    ToolCall(ToolCall),
    ToolResult(ToolResult),
    Todos(TodoList),
    Todo(TodoChange),
    Permission(Permission),
    Finish(Finish),
    Heartbeat(Heartbeat),
    Silence(Silence),
    Gist(Gist),
}

impl Step {
    pub fn prompt(text: impl Into<String>) -> Self {
        Self::Prompt(Prompt { prompt: text.into() })
    }

    pub fn thought(text: impl Into<String>) -> Self {
        Self::Thought(Thought { thought: text.into() })
    }

    /// Whether it is part of what the agent did, as against a word about it.
    pub fn is_deed(&self) -> bool {
        !matches!(self, Self::Status(_) | Self::Heartbeat(_) | Self::Silence(_) | Self::Gist(_))
    }

    /// Every text that it holds.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Status(update) | Self::Gist(Gist { gist: update, .. }) => update.texts_mut(),
            Self::Prompt(prompt) => vec![&mut prompt.prompt],
            Self::Thought(thought) => vec![&mut thought.thought],
            Self::ToolCall(call) => vec![&mut call.tool, &mut call.target],
            Self::ToolResult(ToolResult { output, call, .. }) => {
                call.iter_mut().flat_map(|call| [&mut call.tool, &mut call.target]).chain([output]).collect()
            }
            Self::Todos(list) => list.todos.iter_mut().flat_map(|todo| [&mut todo.text, &mut todo.id]).collect(),
            Self::Todo(change) => change.text.iter_mut().chain([&mut change.id]).collect(),
            Self::Permission(permission) => vec![&mut permission.request],
            Self::Finish(finish) => vec![&mut finish.summary],
            Self::Heartbeat(heartbeat) => vec![&mut heartbeat.run_id],
            Self::Silence(_) => Vec::new(),
        }
    }
}

/// What a member says of itself. It wins over what is derived. An absent field stays as it is; an empty one is
/// cleared, and derived again from then on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StatusUpdate {
    pub current_goal: Option<String>,
    pub progress: Option<String>,
    pub current_action: Option<String>,
    pub next_intent: Option<String>,
    pub blockers: Option<Vec<String>>,
    pub key_findings: Option<Vec<String>>,
    /// From 0 to 1. A negative number clears it.
    pub confidence: Option<f32>,
    pub artifact_pointer: Option<String>,
    pub resources_held: Option<Vec<String>>,
    pub resources_awaited: Option<Vec<String>>,
    /// Takes effect only if the member's status has this version.
    pub if_version: Option<i64>,
}

impl StatusUpdate {
    fn texts_mut(&mut self) -> Vec<&mut String> {
        let lists = [&mut self.blockers, &mut self.key_findings, &mut self.resources_held, &mut self.resources_awaited];
        let lines = [
            &mut self.current_goal,
            &mut self.progress,
            &mut self.current_action,
            &mut self.next_intent,
            &mut self.artifact_pointer,
        ];
        lines.into_iter().flatten().chain(lists.into_iter().flatten().flatten()).collect()
    }
}

/// What the agent's user asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Prompt {
    pub prompt: String,
}

/// What the agent said or thought between tool calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Thought {
    pub thought: String,
}

words! {
    /// What a tool does with its target.
    #[derive(Default)]
    Effect {
        #[default]
        Other = "other",
        Edit = "edit",
        Command = "command",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolCall {
    pub tool: String,
    /// The file, command or query that the tool was given.
    pub target: String,
    #[serde(default)]
    pub effect: Effect,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolResult {
    pub failed: bool,
    pub output: String,
    /// The call that it answers; if absent, the latest.
    pub call: Option<ToolCall>,
    /// A few bits of a hash of the call's whole input and output, which tell a repeat from new work.
    #[serde(default)]
    pub digest: i32,
}

/// The agent's whole plan as it now stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TodoList {
    pub todos: Vec<Todo>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Todo {
    pub text: String,
    pub state: TodoState,
    #[serde(default)]
    pub id: String,
}

words! {
    TodoState {
        Pending = "pending",
        InProgress = "in_progress",
        Completed = "completed",
        Dropped = "dropped",
    }
}

/// Adds one step to the plan, or changes the one with this id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TodoChange {
    pub id: String,
    pub text: Option<String>,
    pub state: Option<TodoState>,
}

/// The agent waits for its user to allow something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Permission {
    pub request: String,
}

/// The agent ended its turn or its task, and is idle.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finish {
    /// Its closing words, or the error.
    #[serde(default)]
    pub summary: String,
    #[serde(default)]
    pub failed: bool,
}

words! {
    Sign {
        /// The agent's process lives.
        Alive = "alive",
        /// Something waits for its mail, and will wake it.
        Listening = "listening",
        Ended = "ended",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Heartbeat {
    pub sign: Sign,
    /// Another will come within this time. 0 promises none.
    #[serde(default)]
    pub lasts_ms: i32,
    /// Names one life of the agent's process.
    #[serde(default)]
    pub run_id: String,
}

impl Heartbeat {
    pub const INTERVAL: Duration = Duration::from_secs(5);
    pub const TIMEOUT: Duration = Duration::from_secs(20);

    /// One of a series sent every [`Self::INTERVAL`], of which three may go missing.
    pub fn regular(sign: Sign, run_id: impl Into<String>) -> Step {
        Step::Heartbeat(Self { sign, lasts_ms: Self::TIMEOUT.as_millis() as i32, run_id: run_id.into() })
    }

    pub fn once(sign: Sign, run_id: impl Into<String>) -> Step {
        Step::Heartbeat(Self { sign, lasts_ms: 0, run_id: run_id.into() })
    }
}

/// Written by the summarizer when a timeout has run out. It counts only if nothing before it extended that timeout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Silence {
    pub deadline: i64,
}

/// Written by the summarizer: a model's wording of the derived fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Gist {
    /// The version of the status that the model was shown.
    pub of_version: i64,
    pub gist: StatusUpdate,
}
