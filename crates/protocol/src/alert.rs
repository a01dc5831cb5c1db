//! Facts that need attention until they are resolved.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Millis, Name, Seq, Severity, text::phrase, words};

/// One alert, however often it has fired. Its id is that of the entry that first raised it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Alert {
    pub id: Seq,
    /// A hash of what makes a later firing the same alert.
    pub identity: String,
    pub key: String,
    /// A member, a webhook, or sideband itself.
    pub source: Name,
    pub severity: Severity,
    /// The start of its latest message.
    pub text: String,
    /// Those who have been sent it.
    pub to: Vec<Name>,
    /// Those from whom a silence keeps it.
    pub withheld: Vec<Name>,
    pub count: i32,
    pub last_at: Millis,
    pub notified_at: Millis,
    pub acknowledged_by: Option<Name>,
    pub resolved: bool,
}

impl Alert {
    pub fn line(&self) -> String {
        let details = [
            Some(self.severity.to_string()),
            (!self.key.is_empty()).then(|| format!("key {}", phrase(&self.key, 80))),
            (self.count > 1).then(|| format!("{} times", self.count)),
            (!self.withheld.is_empty()).then(|| "silenced".into()),
            self.acknowledged_by.as_ref().map(|member| format!("acknowledged by {member}")),
            self.resolved.then(|| "resolved".into()),
        ];
        let details = details.into_iter().flatten().collect::<Vec<_>>().join(", ");
        format!("[alert {}, {details}] from {} {}\n", self.id, self.source, phrase(&self.text, 200))
    }
}

/// An open alert fired again, and nobody was sent it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Repeat {
    pub alert: Seq,
    pub to: Vec<Name>,
    pub text: String,
}

/// What a webhook, a timer or the router itself has to say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Signal {
    pub source: Name,
    pub key: String,
    pub severity: Severity,
    pub text: String,
    /// If empty, whoever the team's routes name.
    pub to: Vec<Name>,
    /// Ends the alert instead.
    pub resolves: bool,
    /// When it was so at its source, which orders deliveries that overtake each other. 0 if unknown.
    pub as_of: Millis,
}

/// The latest word from a webhook on one alert.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Watermark {
    pub identity: String,
    pub as_of: Millis,
    pub heard_at: Millis,
}

words! {
    AlertStep {
        Resolve = "resolve",
        Escalate = "escalate",
    }
}

/// Resolves or escalates an alert.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AlertChange {
    /// Its id, or that of any of its recent messages.
    pub alert: Seq,
    pub step: AlertStep,
}

/// Keeps alerts from the sender, and from those in its charge, for a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Hush {
    /// A key, in which `*` stands for any text.
    pub keys: String,
    /// 0 ends the silence.
    pub seconds: i32,
}

/// A silence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Muting {
    pub by: Name,
    pub keys: String,
    pub until: Millis,
}

/// Counts towards the team's budgets in this unit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Spend {
    pub amount: f64,
    pub unit: String,
}

/// A member's spending.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Spending {
    pub by: Name,
    pub spend: Spend,
}
