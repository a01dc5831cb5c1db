//! Where a member stands: the summarizer's output.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Millis, Name, Position, Todo, ToolCall, words};

words! {
    StatusField {
        CurrentGoal = "current_goal",
        Progress = "progress",
        CurrentAction = "current_action",
        NextIntent = "next_intent",
        Blockers = "blockers",
        KeyFindings = "key_findings",
        Confidence = "confidence",
        ArtifactPointer = "artifact_pointer",
        ResourcesHeld = "resources_held",
        ResourcesAwaited = "resources_awaited",
    }
}

words! {
    /// How much a change matters, least first. Watching a tier includes those after it.
    #[derive(Default)]
    Tier {
        Heartbeat = "heartbeat",
        #[default]
        Milestone = "milestone",
        Blocker = "blocker",
    }
}

words! {
    #[derive(Default)]
    Presence {
        Working = "working",
        Idle = "idle",
        Blocked = "blocked",
        /// It repeats the same calls with the same results.
        Stuck = "stuck",
        #[default]
        Offline = "offline",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Status {
    pub agent: Name,
    /// Counts its changes; 0 before any.
    pub version: i64,
    /// The time of the last change, in milliseconds since the Unix epoch.
    pub updated_at: Millis,
    /// The tier of the change that made this version.
    pub tier: Tier,
    /// That change, in words.
    pub change: String,
    pub presence: Presence,
    /// Whether mail would wake it if it were idle.
    pub wakeable: bool,
    pub run_id: String,
    pub current_goal: String,
    pub progress: String,
    pub current_action: String,
    pub next_intent: String,
    pub blockers: Vec<String>,
    pub key_findings: Vec<String>,
    /// From 0 to 1. Unless stated, how well its recent tool calls went.
    pub confidence: Option<f32>,
    /// Its latest result: a file or a link.
    pub artifact_pointer: String,
    pub resources_held: Vec<String>,
    pub resources_awaited: Vec<String>,
    /// Progress as a number from 0 to 1, if it can be read as one.
    pub completion: Option<f32>,
    /// When it will finish at its pace so far.
    pub finish_at: Option<Millis>,
    /// The fields that the member set itself.
    pub stated: Vec<StatusField>,
}

impl Status {
    /// The status of a member that has done nothing yet.
    pub fn blank(agent: Name) -> Self {
        Self {
            agent,
            version: 0,
            updated_at: 0,
            tier: Tier::Heartbeat,
            change: String::new(),
            presence: Presence::Offline,
            wakeable: false,
            run_id: String::new(),
            current_goal: String::new(),
            progress: String::new(),
            current_action: String::new(),
            next_intent: String::new(),
            blockers: Vec::new(),
            key_findings: Vec::new(),
            confidence: None,
            artifact_pointer: String::new(),
            resources_held: Vec::new(),
            resources_awaited: Vec::new(),
            completion: None,
            finish_at: None,
            stated: Vec::new(),
        }
    }

    /// What this version brought, in words.
    pub fn headline(&self) -> &str {
        let found = self.key_findings.last().filter(|_| self.tier > Tier::Heartbeat);
        let mut lines = [Some(&self.change), found, Some(&self.current_action)].into_iter().flatten();
        lines.find(|line| !line.is_empty()).map_or(self.presence.as_str(), String::as_str)
    }

    /// What is left for a member that may not see it.
    pub fn presence_only(&self) -> Self {
        Self {
            version: self.version,
            presence: self.presence,
            wakeable: self.wakeable,
            ..Self::blank(self.agent.clone())
        }
    }
}

/// On summaries, keyed by agent: a status with all that the summarizer needs to go on from it. Only services read it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub status: Status,
    /// The place in the member's activity that it reflects.
    pub position: Position,
    /// The versions of the last change of at least each tier.
    pub last_milestone: i64,
    pub last_blocker: i64,
    /// The offsets of recent updates whose `if_version` did not hold.
    pub conflicts: Vec<i64>,
    pub life: Life,
    pub work: Work,
    /// Of all its activity so far, which is what a watcher would read without a status.
    #[serde(default)]
    pub activity_tokens: i64,
}

impl Summary {
    pub fn blank(agent: Name) -> Self {
        let (position, last_milestone, last_blocker, conflicts, life, work) = Default::default();
        Self {
            status: Status::blank(agent),
            position,
            last_milestone,
            last_blocker,
            conflicts,
            life,
            work,
            activity_tokens: 0,
        }
    }

    /// The version of the last change that a watcher of `tier` hears of.
    pub fn last_change(&self, tier: Tier) -> i64 {
        match tier {
            Tier::Heartbeat => self.status.version,
            Tier::Milestone => self.last_milestone,
            Tier::Blocker => self.last_blocker,
        }
    }

    /// Puts it with the others, unless they have a later one: a summarizer that was frozen can write an old one late.
    pub fn post_on<T: From<Self> + std::borrow::Borrow<Self>>(self, summaries: &mut HashMap<Name, T>) {
        if summaries.get(&self.status.agent).is_none_or(|known| self.position.is_after(known.borrow().position)) {
            summaries.insert(self.status.agent.clone(), self.into());
        }
    }
}

/// Signs of life. A time of 0 means that there was none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Life {
    /// Working, idle or offline.
    pub phase: Presence,
    pub seen_at: Millis,
    pub alive_until: Millis,
    pub listening_until: Millis,
    /// It has said that it is idle, as against only being there.
    #[serde(default)]
    pub has_finished: bool,
}

/// The work under way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub todos: Vec<Todo>,
    /// The latest call, until a result comes.
    pub open_call: Option<ToolCall>,
    /// Hashes of the latest results, oldest first.
    pub attempts: Vec<i32>,
    pub failures_in_a_row: i32,
    /// The version at which the goal was set.
    pub goal_version: i64,
    /// When, and at what completion, the pace of this goal began to be measured.
    pub paced_since: Millis,
    pub paced_from: f32,
    /// How long a step of its plans has usually taken.
    pub usual_step_ms: i64,
    /// The latest files that it set out to edit, oldest first.
    #[serde(default)]
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub file: String,
    pub at: Millis,
}
