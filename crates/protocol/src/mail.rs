//! Messages as their recipients see them, and the receipts that their senders get.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Millis, Name, Payload, Refusal, Seq, Trouble, text::is_chatter, words};

words! {
    /// What a sender does. The verb and the relationship decide the [`Kind`].
    Verb {
        Direct = "direct",
        Report = "report",
        Pair = "pair",
        Consult = "consult",
        Tell = "tell",
        Alert = "alert",
        Post = "post",
        Reply = "reply",
    }
}

words! {
    /// The channel that a message arrives on, and so the authority that it carries.
    Kind {
        Upstream = "upstream",
        Downstream = "downstream",
        Lateral = "lateral",
        Peer = "peer",
        Alert = "alert",
        Channel = "channel",
    }
}

impl Kind {
    /// The kinds of which each member has an inbox of its own.
    pub const INBOXES: [Self; 5] = [Self::Upstream, Self::Downstream, Self::Lateral, Self::Peer, Self::Alert];

    /// The same relationship from its other end.
    pub fn mirror(self) -> Self {
        match self {
            Self::Upstream => Self::Downstream,
            Self::Downstream => Self::Upstream,
            level => level,
        }
    }
}

words! {
    /// What the sender wants back.
    #[derive(Default)]
    Expects {
        #[default]
        Nothing = "nothing",
        Ack = "ack",
        Reply = "reply",
    }
}

words! {
    Severity {
        Info = "info",
        Warning = "warning",
        Critical = "critical",
    }
}

words! {
    /// How far a message has come with one recipient. Later stages imply the earlier ones.
    Stage {
        Stored = "stored",
        Shown = "shown",
        Acknowledged = "acknowledged",
        Answered = "answered",
    }
}

/// An accepted message. The router sets `id`, `kind`, `from`, `to` and `at`; no sender can.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Message {
    pub id: Seq,
    pub kind: Kind,
    pub verb: Verb,
    pub from: Name,
    /// Everyone whose unread mail it entered.
    pub to: Vec<Name>,
    pub text: String,
    /// When it was accepted, in milliseconds since the Unix epoch.
    pub at: Millis,
    pub expects: Expects,
    pub reply_to: Option<Seq>,
    pub channel: Option<Name>,
    pub event_type: Option<String>,
    /// The members that a post singles out.
    pub target_agents: Vec<Name>,
    pub payload: Option<Payload>,
    pub severity: Option<Severity>,
    pub alert_key: Option<String>,
    /// Counts the posts of its channel, from 1.
    pub sequence: Option<i64>,
    pub part: Option<Part>,
    /// How long each who owes an answer has, before each step of chasing it.
    pub within_seconds: Option<i32>,
    /// The task that it is about.
    pub task: Option<Seq>,
    /// For an alert: which, and how it stands. Unread mail is kept up to date.
    pub alert: Option<AlertMark>,
    /// Whether it wakes an idle reader, where the router knows better than its kind.
    pub waking: Option<bool>,
    /// The stored object that is its whole body, of which the text is a preview.
    pub reference: Option<String>,
    /// Continues the W3C trace that it was sent in.
    pub traceparent: Option<String>,
}

/// The place of a message in a long output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Part {
    /// A name that the sender gives the whole.
    pub series: String,
    /// From 1; absent from the closing summary.
    pub number: Option<i32>,
    pub total: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AlertMark {
    pub id: Seq,
    pub count: i32,
    pub resolved: bool,
}

impl Message {
    /// With nothing particular about it, and as yet no id or time.
    pub fn new(kind: Kind, verb: Verb, from: Name, to: Vec<Name>, text: String) -> Self {
        let (id, at, expects, reply_to, channel, event_type, target_agents, payload) = Default::default();
        let (severity, alert_key, sequence, part, within_seconds, task, alert, waking, reference) = Default::default();
        Self {
            id,
            kind,
            verb,
            from,
            to,
            text,
            at,
            expects,
            reply_to,
            channel,
            event_type,
            target_agents,
            payload,
            severity,
            alert_key,
            sequence,
            part,
            within_seconds,
            task,
            alert,
            waking,
            reference,
            traceparent: None,
        }
    }

    /// Whether it is one of the numbered parts of a long output.
    pub fn is_part(&self) -> bool {
        self.part.as_ref().is_some_and(|part| part.number.is_some())
    }

    /// Whether it is an alert that interrupts nobody.
    pub fn is_for_digest(&self) -> bool {
        let is_minor =
            self.severity != Some(Severity::Critical) && self.expects == Expects::Nothing && self.waking.is_none();
        self.alert.is_some_and(|alert| alert.resolved || is_minor)
    }

    /// Whether it says no more than "idle" or "thanks", and so is worth neither a frame of its own nor a wake-up.
    pub fn is_routine(&self) -> bool {
        let is_bare = self.expects == Expects::Nothing && self.reply_to.is_none() && self.payload.is_none();
        is_bare
            && self.task.is_none()
            && self.part.is_none()
            && matches!(self.kind, Kind::Downstream | Kind::Peer)
            && is_chatter(&self.text)
    }

    /// Whether it is worth a model call to `reader` when idle. The rest waits for its next turn.
    pub fn wakes(&self, reader: &Name) -> bool {
        match self.kind {
            _ if self.alert.is_some_and(|alert| alert.resolved) => false,
            _ if self.asks(reader) => true,
            _ if self.waking.is_some() => self.waking == Some(true),
            Kind::Channel => self.target_agents.contains(reader),
            Kind::Alert => self.severity == Some(Severity::Critical),
            _ => !self.is_routine(),
        }
    }

    /// Whether `reader` owes it a reply or an ack.
    pub fn asks(&self, reader: &Name) -> bool {
        self.expects != Expects::Nothing && (self.target_agents.is_empty() || self.target_agents.contains(reader))
    }
}

/// News about delivery. It is not mail, and wakes nobody.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Notice {
    pub id: Seq,
    pub at: Millis,
    pub about: Name,
    pub trouble: Trouble,
    pub to: Vec<Name>,
    /// The server's words.
    pub text: String,
}

/// A message's copy on an inbox or channel topic.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivery {
    /// The id of a copy before this one on the topic, or 0.
    pub previous: Seq,
    pub message: Arc<Message>,
}

/// News for a sender, on its receipts topic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The journal entry that this reports.
    pub seq: Seq,
    /// The `seq` of a receipt before this one on the topic, or 0.
    pub previous: Seq,
    /// The key of the sender's command, on a verdict.
    pub key: String,
    /// The messages concerned.
    pub ids: Vec<Seq>,
    /// Absent when the command was refused, and on a notice by itself.
    pub stage: Option<Stage>,
    /// The recipient who was shown, acknowledged or answered them.
    pub by: Option<Name>,
    pub refusal: Option<Refusal>,
    /// That a recipient cannot be woken, or does not read its mail.
    pub notice: Option<String>,
}
