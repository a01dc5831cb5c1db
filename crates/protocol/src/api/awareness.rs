//! Publishing activity, and hearing the team.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use super::{Behind, Edits};
use crate::{Activity, Millis, Name, Seq, Status, Tier, words};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Activities {
    pub activities: Vec<Activity>,
}

/// Starts the text that a harness turns into a prompt, so that it is never taken for the user's goal.
pub const OWN_WORDS: &str = "[sideband]";

words! {
    /// Where an agent is in its work, which decides what it is told.
    Moment {
        /// Nothing can be put in its context now.
        Busy = "busy",
        /// About to call a tool: it gets only a refusal, or warnings about the files that it is to edit.
        BeforeTool = "before_tool",
        /// Its context is new: it gets its role prompt, and its mail.
        Start = "start",
        /// Its context was compacted: it gets the brief, and its mail.
        Compacted = "compacted",
        /// Between tool calls, or before a turn: it gets mail, notices and watched statuses.
        Boundary = "boundary",
        /// About to stop: it gets mail only if some is worth going on for, and is reminded of unanswered asks.
        Stop = "stop",
        /// Idle, or stopping after it was held once: it gets mail only if some is worth waking for.
        Idle = "idle",
    }
}

/// All that a hook needs, in one request.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Hearing {
    pub moment: Moment,
    /// Published without waiting. A `finish` is left out if the answer holds the agent from stopping.
    #[serde(default)]
    pub activities: Vec<Activity>,
    /// Marked as shown first, also without waiting.
    #[serde(default)]
    pub shown: Vec<Seq>,
    /// For `before_tool`.
    #[serde(default)]
    pub edits: Edits,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Heard {
    /// For the model's context, within the team's budget. Empty if there is no news.
    pub text: String,
    /// What to mark as shown once `text` is in the context.
    pub ids: Vec<Seq>,
    /// Whether it holds mail that is worth a model call by itself.
    pub wakes: bool,
    /// Why the tool must not run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub behind: Vec<Behind>,
}

/// Text for a model's context.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Framed {
    pub text: String,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct BudgetQuery {
    /// About how many tokens it may take; 700 if absent.
    pub budget: Option<usize>,
}

/// A member on the board.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BoardRow {
    #[serde(flatten)]
    pub status: Status,
    /// Its last sign of life; 0 before any.
    pub seen_at: Millis,
    /// The members who wait for its answer, or for a resource that it holds.
    pub awaited_by: Vec<Name>,
    /// Why it is becoming a bottleneck, if it is.
    pub bottleneck: Option<String>,
    /// What I have been told about its mail, while that holds.
    pub notices: Vec<String>,
    /// Who has paused it.
    pub paused_by: Option<Name>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct HistoryQuery {
    /// For an admin of several teams.
    pub team: Option<Name>,
    /// Only changes of at least this tier.
    pub tier: Option<Tier>,
    /// Only versions below this one.
    pub before: Option<i64>,
    /// At most this many of the latest, up to 10,000; 200 if absent.
    pub limit: Option<usize>,
}

/// A tool for a model, in the shape that MCP gives it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    pub name: String,
    pub description: String,
    #[schema(value_type = Object)]
    pub input_schema: Map<String, Value>,
    #[schema(value_type = Object)]
    pub annotations: Value,
}

/// One kind of credential. It is in the span of the pattern's groups, or is the whole match if there are none.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct MaskRule {
    /// In RE2's syntax, over bytes.
    pub pattern: &'static str,
    /// Only a text that has one of these, in lowercase, is searched.
    #[schema(value_type = Vec<String>)]
    pub keywords: &'static [&'static str],
    /// The pattern is only a guess, so a find without a digit is taken for an ordinary word.
    pub needs_digit: bool,
}

/// The tool that a call is for, with its arguments: `more` only passes a call on.
pub fn called<'a>(name: &str, arguments: &'a mut Map<String, Value>) -> (String, &'a mut Map<String, Value>) {
    let inner = arguments.get("tool").and_then(Value::as_str).filter(|_| name == "more").map(str::to_owned);
    match inner.filter(|_| arguments.get("arguments").is_some_and(Value::is_object)) {
        Some(inner) => called(&inner, arguments["arguments"].as_object_mut().expect("it is an object")),
        None => (name.into(), arguments),
    }
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct EventsQuery {
    /// For an admin of several teams.
    pub team: Option<Name>,
    /// Whether to begin with all that the topic still holds; if absent, only for `board`.
    pub from_start: Option<bool>,
}
