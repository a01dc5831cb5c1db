//! What an agent does, and the status that the summarizer makes of it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Millis, Name, Position, words};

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolCall {
    pub tool: String,
    /// The file, command or query that the tool was given.
    pub target: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolResult {
    pub failed: bool,
    pub output: String,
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
}

words! {
    TodoState {
        Pending = "pending",
        InProgress = "in_progress",
        Completed = "completed",
    }
}

words! {
    StatusField {
        CurrentGoal = "current_goal",
        Progress = "progress",
        CurrentAction = "current_action",
        NextIntent = "next_intent",
        Blockers = "blockers",
    }
}

/// Where a member stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Status {
    pub agent: Name,
    /// How many of the member's activity records it reflects.
    pub version: i64,
    /// The time of the last activity, in milliseconds since the Unix epoch; 0 before any.
    pub updated_at: Millis,
    pub current_goal: String,
    pub progress: String,
    pub current_action: String,
    pub next_intent: String,
    pub blockers: Vec<String>,
    pub key_findings: Vec<String>,
    /// The fields that the member set itself.
    pub stated: Vec<StatusField>,
}

impl Status {
    /// The place in the member's activity that it reflects.
    pub fn position(&self) -> Position {
        Position { next_offset: self.version, stored_at: self.updated_at }
    }

    /// Puts it on a board, unless that has a later one: a summarizer that was frozen can write an old status late.
    pub fn post_on(self, board: &mut HashMap<Name, Self>) {
        let order = |status: &Self| (status.updated_at, status.version);
        if board.get(&self.agent).is_none_or(|known| order(known) <= order(&self)) {
            board.insert(self.agent.clone(), self);
        }
    }

    /// The status of a member that has done nothing yet.
    pub fn blank(agent: Name) -> Self {
        Self {
            agent,
            version: 0,
            updated_at: 0,
            current_goal: String::new(),
            progress: String::new(),
            current_action: String::new(),
            next_intent: String::new(),
            blockers: Vec::new(),
            key_findings: Vec::new(),
            stated: Vec::new(),
        }
    }
}
