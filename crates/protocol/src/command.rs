//! What members ask of the router, and its answer.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    AlertChange, Announce, Block, ClaimRequest, Expects, Hush, NewTask, Part, PauseRequest, Payload, Release, Seq,
    Severity, Spend, TaskChange, Tier, Verb, words,
};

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
    Watch(Subscribe),
    Spawn(Spawn),
    Retire(Retire),
    Claim(ClaimRequest),
    Release(Release),
    AddTask(NewTask),
    ChangeTask(TaskChange),
    Announce(Announce),
    ChangeAlert(AlertChange),
    Silence(Hush),
    Spend(Spend),
    Pause(PauseRequest),
    Block(Block),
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
    /// Sends only if the one recipient's status has this version.
    pub if_version: Option<i64>,
    /// With `expects`: how long until a reminder; if absent, the team's usual time.
    pub within_seconds: Option<i32>,
    pub part: Option<Part>,
    /// The stored object that is its whole body. Through a gateway, leave the text empty, and it becomes the preview.
    pub reference: Option<String>,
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
            if_version: None,
            within_seconds: None,
            part: None,
            reference: None,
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

/// Takes messages out of the sender's unread mail, and notices off its list. Ids that are not in it are ignored.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct MarkShown {
    pub ids: Vec<Seq>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Acknowledge {
    pub id: Seq,
}

/// Chooses whose status reaches the sender unasked.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Subscribe {
    /// A member, a group or `all`.
    pub target: String,
    /// The lowest tier to hear of; if absent, none.
    pub tier: Option<Tier>,
}

/// Adds an agent below the sender.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Spawn {
    pub name: String,
    pub role: String,
    /// SHA-256 of the secret of its first token, in hex.
    pub hash: String,
}

/// Removes a spawned agent below the sender.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Retire {
    pub name: String,
}

/// The router's answer to a command. A retry gets the first attempt's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    pub id: Seq,
    pub refusal: Option<Refusal>,
    /// What the sender should know, such as that a recipient cannot be woken.
    pub notice: Option<String>,
    /// The older alert, claim or task that the command turned out to be about.
    pub subject: Option<Seq>,
}

impl Verdict {
    /// The id of what the command made or was about, unless it was refused.
    pub fn accepted(self) -> Result<Seq, Refusal> {
        self.refusal.map_or(Ok(self.subject.unwrap_or(self.id)), Err)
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
        /// The state that the command was meant for has changed.
        Conflict = "conflict",
        /// Nothing was done; slow down.
        RateLimited = "rate_limited",
    }
}

impl Refusal {
    pub fn outdated(member: &str, expected: i64, version: i64) -> Self {
        Cause::Conflict.because(format!("the status of {member} is at version {version}, not {expected}; look again"))
    }
}

impl Cause {
    pub fn because(self, message: impl Into<String>) -> Refusal {
        Refusal { code: self, message: message.into() }
    }
}
