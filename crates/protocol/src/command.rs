//! What members and admins ask of the router, and its answer.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Expects, Name, Payload, Roster, Seq, Severity, Verb, words};

/// A record on a member's outbox. It has no sender: the topic is the sender.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Command {
    /// Chosen by the sender. A retry with the same key takes effect once. Empty for none.
    #[serde(default)]
    pub key: String,
    pub action: Action,
}

pub fn check_key(key: &str) -> Result<(), Refusal> {
    const LONGEST: usize = 128;
    if key.len() > LONGEST {
        Err(Cause::TooLarge.because(format!("a key holds at most {LONGEST} bytes")))
    } else {
        Ok(())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Send(Draft),
    MarkShown(MarkShown),
    Acknowledge(Acknowledge),
}

/// A message as its sender writes it. Names are as typed; the router folds and checks them.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Draft {
    pub verb: Verb,
    pub text: String,
    /// One member for `direct`, `pair` and `tell`; any number for `consult`, `alert` and `post`.
    #[serde(default)]
    pub to: Vec<String>,
    #[serde(default)]
    pub expects: Expects,
    /// For `reply`.
    pub reply_to: Option<Seq>,
    /// For `post`.
    pub channel: Option<String>,
    pub event_type: Option<String>,
    pub payload: Option<Payload>,
    /// For `alert`; `warning` if absent.
    pub severity: Option<Severity>,
    /// For `alert`: what the alert is about.
    pub alert_key: Option<String>,
}

impl Draft {
    pub fn new(verb: Verb, text: impl Into<String>) -> Self {
        Self {
            verb,
            text: text.into(),
            to: Vec::new(),
            expects: Expects::Nothing,
            reply_to: None,
            channel: None,
            event_type: None,
            payload: None,
            severity: None,
            alert_key: None,
        }
    }

    pub fn reply(id: Seq, text: impl Into<String>) -> Self {
        Self { reply_to: Some(id), ..Self::new(Verb::Reply, text) }
    }

    pub fn post(channel: impl Into<String>, text: impl Into<String>) -> Self {
        Self { channel: Some(channel.into()), ..Self::new(Verb::Post, text) }
    }

    /// Adds a recipient.
    pub fn to(mut self, member: impl Into<String>) -> Self {
        self.to.push(member.into());
        self
    }
}

/// Takes messages out of the sender's unread mail. Ids that are not in it are ignored.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct MarkShown {
    pub ids: Vec<Seq>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Acknowledge {
    pub id: Seq,
}

/// A record on a team's control topic, which only services can write.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Control {
    pub key: String,
    pub order: Order,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Order {
    Apply(Roster),
    Issue(Credential),
    Revoke(Revocation),
    Reject(Rejection),
}

/// A member's right to connect. The secret itself is never stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Credential {
    pub member: Name,
    /// SHA-256 of the secret, in hex.
    pub hash: String,
    pub read_only: bool,
    /// The Kafka user that the secret also opens, if any.
    pub kafka_user: Option<String>,
}

/// Ends all of a member's credentials.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revocation {
    pub member: Name,
}

/// A member's record that another service could not use, so that the member gets a receipt for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    pub member: Name,
    pub reason: String,
}

/// The router's answer to a command. A retry gets the first attempt's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    pub id: Seq,
    pub refusal: Option<Refusal>,
}

impl Verdict {
    /// The id, unless the command was refused.
    pub fn accepted(self) -> Result<Seq, Refusal> {
        self.refusal.map_or(Ok(self.id), Err)
    }
}

/// Why something was not done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: Cause,
    pub message: String,
}

words! {
    Cause {
        Invalid = "invalid",
        Forbidden = "forbidden",
        NotFound = "not_found",
        TooLarge = "too_large",
        Unreadable = "unreadable",
        Unauthenticated = "unauthenticated",
        /// Nothing was done; try again.
        Unavailable = "unavailable",
        /// No answer came in time. It may still take effect; retry with the same key.
        Unknown = "unknown",
    }
}

impl Cause {
    pub fn because(self, message: impl Into<String>) -> Refusal {
        Refusal { code: self, message: message.into() }
    }
}
