//! The gateway's requests and responses that are not Kafka records.

mod awareness;
mod coordination;
mod history;
mod memory;
mod overview;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub use self::{awareness::*, coordination::*, history::*, memory::*, overview::*};
use crate::{
    Kind, Member, MemberKind, Message, Millis, Name, Notice, Refusal, Roster, Seq, Stage, Status, Verdict, words,
};

/// On a command: the sender's key, so that a retry takes effect once.
pub const KEY_HEADER: &str = "idempotency-key";
/// On any request: the last sequence number that the client saw. The gateway answers from that state or later.
pub const SEEN_HEADER: &str = "sideband-seen";

/// On every response: the size limit of a request or frame, so that a client can refuse a larger one unsent.
pub const LIMIT_HEADER: &str = "sideband-max-command-bytes";

/// What a token of this kind of member starts with. It lets a client tell an agent's identity offline.
pub fn token_prefix(kind: MemberKind) -> &'static str {
    match kind {
        MemberKind::Agent => "sba_",
        MemberKind::Human => "sbh_",
    }
}

/// The body of every response with a status of 400 or more.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub error: Refusal,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Accepted {
    /// Of the message, or of the alert, claim or task that the command made or was about.
    pub id: Seq,
    /// The command's own entry, if that is not `id`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seq: Option<Seq>,
    /// What its sender should know, such as that a recipient cannot be woken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

impl From<Seq> for Accepted {
    fn from(id: Seq) -> Self {
        Self { id, seq: None, notice: None }
    }
}

impl TryFrom<Verdict> for Accepted {
    type Error = Refusal;

    fn try_from(Verdict { id, refusal, notice, subject }: Verdict) -> Result<Self, Refusal> {
        refusal.map_or(Ok(Self { id: subject.unwrap_or(id), seq: subject.and(Some(id)), notice }), Err)
    }
}

impl Accepted {
    /// What its sender reads.
    pub fn as_sent(&self) -> String {
        self.after(format!("Sent as {}.", self.id))
    }

    /// `outcome`, and then the notice.
    pub fn after(&self, outcome: String) -> String {
        self.notice.iter().fold(outcome, |text, notice| format!("{text} {notice}."))
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Identity {
    pub team: Name,
    pub member: Member,
    pub read_only: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct InboxQuery {
    /// Seconds to wait if there is no mail, up to 3600.
    pub wait: Option<f64>,
    pub kind: Option<Kind>,
    /// Return only what fits in about this many tokens, and `text` to put in a model's context.
    pub budget: Option<usize>,
    /// Only mail that is worth waking an idle agent for.
    pub waking: Option<bool>,
}

impl InboxQuery {
    pub const LONGEST_WAIT: f64 = 3600.0;
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct TeamQuery {
    /// For an admin of several teams.
    pub team: Option<Name>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Inbox {
    /// Most urgent first.
    pub messages: Vec<Arc<Message>>,
    /// How many did not fit the budget. They stay unread.
    pub more: usize,
    /// The messages framed for a model, when a budget was given.
    pub text: Option<String>,
}

/// How far a message has come with one recipient.
#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub member: Name,
    pub stage: Stage,
    /// It still owes the reply or ack.
    #[serde(default)]
    pub missing: bool,
    /// Why it may stay unread, or how far it has been chased.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

impl Progress {
    pub fn line(&self) -> String {
        let Self { member, stage, missing, notice } = self;
        let missing = if *missing { ", and its answer is missing" } else { "" };
        format!(
            "{member}: {stage}{missing}{}\n",
            notice.as_ref().map(|notice| format!(" ({notice})")).unwrap_or_default()
        )
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct LogQuery {
    /// For an admin of several teams.
    pub team: Option<Name>,
    /// Only what this member did or was sent.
    pub agent: Option<Name>,
    /// Only messages of this kind.
    pub kind: Option<Kind>,
    /// Only this entry.
    pub id: Option<Seq>,
    /// Only entries after this one.
    pub after: Option<Seq>,
    /// Only this entry and the chain of its causes.
    pub why: Option<Seq>,
    /// Keep the response open for new entries.
    pub follow: Option<bool>,
}

words! {
    Happening {
        Message = "message",
        Receipt = "receipt",
        Refused = "refused",
        Retry = "retry",
        Admin = "admin",
        Presence = "presence",
        Notice = "notice",
        Alert = "alert",
        Claim = "claim",
        Task = "task",
        Wait = "wait",
        Pause = "pause",
    }
}

/// One line of the audit trail. An entry with several events gives several lines with one `id`.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct LogLine {
    pub id: Seq,
    pub at: Millis,
    pub event: Happening,
    /// Absent for admins and services.
    pub from: Option<Name>,
    pub to: Vec<Name>,
    /// A message's kind.
    pub kind: Option<Kind>,
    /// A message's text, or what happened.
    pub text: String,
    pub message: Option<Arc<Message>>,
    /// The entry that led to it.
    pub cause: Option<Seq>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TeamFile {
    /// The team file's text.
    pub yaml: String,
    /// Change nothing, and only say who would be added and retired.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Applied {
    pub team: Name,
    pub roster: Roster,
    pub added: Vec<Name>,
    pub retired: Vec<Name>,
}

/// A member, as an admin names it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct MemberRef {
    pub member: Name,
    /// Needed only when several teams have a member of that name.
    pub team: Option<Name>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TokenRequest {
    pub member: Name,
    /// Needed only when several teams have a member of that name.
    pub team: Option<Name>,
    #[serde(default)]
    pub read_only: bool,
    /// Also make a Kafka user.
    #[serde(default)]
    pub kafka: bool,
    /// End the member's other tokens and Kafka credentials once this one works.
    #[serde(default)]
    pub rotate: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub team: Name,
    pub member: Name,
    pub token: String,
    /// The gateway's public address, with the pin of its certificate if that needs one.
    pub url: String,
    /// Settings for a Kafka client and its schema registry client, when asked for.
    pub kafka: Option<BTreeMap<String, String>>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct InviteRequest {
    pub member: Name,
    /// Needed only when several teams have a member of that name.
    pub team: Option<Name>,
    /// How long the link holds; a day if absent.
    pub valid_seconds: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Invite {
    pub team: Name,
    pub member: Name,
    /// The gateway's address, `/join#`, the code, and any pin after `&pin=`.
    pub url: String,
    pub expires_at: Millis,
}

impl Invite {
    /// The code is a fragment, so that a program that opens the link to preview it neither sends nor spends it.
    pub const BEFORE_CODE: &str = "/join#";
    pub const BEFORE_PIN: &str = "&pin=";
}

/// In a gateway's address, this comes before the SHA-256 of its certificate, in hex. That certificate alone is then trusted.
pub const BEFORE_PIN: &str = "#pin=";

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct JoinRequest {
    pub code: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SpawnRequest {
    pub name: Name,
    pub role: String,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct StreamQuery {
    /// The cursor: only mail with a higher id is pushed.
    pub after: Option<Seq>,
    /// False for a socket that only sends commands.
    pub mail: Option<bool>,
    /// Also push every status that I may see, now and as it changes, and notices.
    pub statuses: Option<bool>,
}

/// How often the gateway pings a WebSocket, so that a client can tell a quiet one from a dead one.
pub const PING_INTERVAL: Duration = Duration::from_secs(5);

/// What the gateway sends on the WebSocket.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServerFrame {
    /// Unread mail, in order of id. The last id handled is the cursor to resume from.
    Message(Arc<Message>),
    Accepted {
        key: String,
        #[serde(flatten)]
        accepted: Accepted,
    },
    Refused {
        key: String,
        error: Refusal,
    },
    /// A member's latest status. Of changes that come faster than they are read, only the last is sent.
    Status(Box<Status>),
    /// Who is in the team. It follows the statuses as they stand, on connecting and when the team changes.
    Members(Vec<Name>),
    Notice(Notice),
}
