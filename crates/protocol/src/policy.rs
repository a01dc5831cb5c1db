//! What a team file says should happen by itself.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Expects, Name, NewTask, Payload, Severity, words};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Policy {
    pub routes: Vec<AlertRoute>,
    pub webhooks: Vec<Webhook>,
    pub timers: Vec<Timer>,
    pub budgets: Vec<Budget>,
    pub triggers: Vec<Trigger>,
    pub on_deadlock: DeadlockPolicy,
}

impl Policy {
    pub fn has_webhook(&self, name: &Name) -> bool {
        self.webhooks.iter().any(|webhook| webhook.name == *name)
    }
}

/// What a channel asks of one type of event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EventRule {
    pub event_type: String,
    /// A JSON Schema for its payload.
    pub schema: Option<Payload>,
    /// The least that each target owes.
    pub requires: Expects,
    pub within_seconds: Option<i32>,
    /// The members and groups that may post it; if absent, all who may post to the channel.
    pub posters: Option<Vec<Name>>,
}

/// Who gets the alerts that name nobody.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AlertRoute {
    /// A key, in which `*` stands for any text.
    pub keys: String,
    /// A member, a group or a webhook.
    pub source: Option<Name>,
    /// The least that matches.
    pub severity: Severity,
    /// Members and groups.
    pub to: Vec<Name>,
}

words! {
    WebhookFormat {
        Alertmanager = "alertmanager",
        Grafana = "grafana",
        Github = "github",
        Cloudevents = "cloudevents",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Webhook {
    pub name: Name,
    pub format: WebhookFormat,
    /// Changing it changes the secret.
    pub generation: i32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Timer {
    pub name: Name,
    pub every_seconds: i32,
    pub text: String,
    pub severity: Severity,
    pub to: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Budget {
    pub name: Name,
    pub unit: String,
    pub limit: f64,
    /// The share of the limit at which to warn.
    pub warn_at: f64,
    /// The members and groups that share it; if empty, the whole team.
    pub of: Vec<Name>,
    /// It starts again after each such time; if absent, never.
    pub per_seconds: Option<i32>,
}

impl Budget {
    /// The unit that the router counts itself.
    pub const MESSAGES: &str = "messages";
}

words! {
    Occasion {
        TaskDone = "task_done",
        TaskAccepted = "task_accepted",
        Status = "status",
        Post = "post",
        Alert = "alert",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Trigger {
    pub name: Name,
    pub on: Occasion,
    /// A condition in CEL.
    pub when: String,
    /// The supervisor that it acts for.
    pub actor: Name,
    pub task: NewTask,
}

words! {
    #[derive(Default)]
    DeadlockPolicy {
        /// One member is also told to go on.
        #[default]
        Proceed = "proceed",
        Alert = "alert",
    }
}
