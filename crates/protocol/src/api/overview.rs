//! A team as one member may see it, with what that member may do about it.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::BoardRow;
use crate::{
    Alert, Claim, Deadlock, EventRule, MemberKind, Message, Millis, Muting, Name, Seq, Task, TaskStep, Verb, Wait,
    words,
};

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct MomentQuery {
    /// As it was just after this entry.
    pub id: Option<Seq>,
    /// As it was at this time, in milliseconds since the Unix epoch.
    pub at: Option<Millis>,
}

/// Each map is keyed by its items' name or id.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Overview {
    pub team: Name,
    pub me: Name,
    /// Nothing may be done: the credential is read-only, or this is the past.
    pub read_only: bool,
    /// The last entry that it reflects.
    pub seq: Seq,
    pub at: Millis,
    #[schema(value_type = BTreeMap<String, Seat>)]
    pub members: BTreeMap<Name, Seat>,
    #[schema(value_type = BTreeMap<String, BoardRow>)]
    pub board: BTreeMap<Name, BoardRow>,
    /// Those that I may read.
    #[schema(value_type = BTreeMap<String, Room>)]
    pub channels: BTreeMap<Name, Room>,
    /// Keyed by kind and subject; of each kind, the oldest 200.
    pub needs: BTreeMap<String, Need>,
    /// The latest 50 of my unread messages that are not among the needs, each cut to 2,000 characters.
    #[schema(value_type = BTreeMap<String, Message>)]
    pub unread: BTreeMap<Seq, Arc<Message>>,
    /// The open ones, and the latest 50 finished.
    #[schema(value_type = BTreeMap<String, TaskCard>)]
    pub tasks: BTreeMap<Seq, TaskCard>,
    #[schema(value_type = BTreeMap<String, Claim>)]
    pub claims: BTreeMap<Seq, Claim>,
    /// The open ones, and the latest 50 resolved.
    #[schema(value_type = BTreeMap<String, AlertCard>)]
    pub alerts: BTreeMap<Seq, AlertCard>,
    #[schema(value_type = BTreeMap<String, Deadlock>)]
    pub deadlocks: BTreeMap<Seq, Deadlock>,
    pub waits: Vec<Wait>,
    /// My own.
    pub silences: Vec<Muting>,
}

/// A member, and how I stand to it.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Seat {
    pub name: Name,
    pub kind: MemberKind,
    pub role: String,
    pub supervisor: Option<Name>,
    pub owners: Vec<Name>,
    pub groups: Vec<Name>,
    /// What I may say to it.
    pub verbs: Vec<Verb>,
    /// It is me, or I supervise or own it. I then see all its mail, and may release its claims and forget its memories.
    pub in_my_charge: bool,
    pub may_pause: bool,
    /// False if I see only its presence.
    pub status_visible: bool,
    /// Its unread messages, if it is in my charge.
    pub unread: Option<usize>,
    /// Changes whenever its mail that I may see does, or a receipt for that.
    pub mail_version: Seq,
}

/// A shared channel.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Room {
    pub name: Name,
    pub description: String,
    pub members: Vec<Name>,
    /// The event types that I may post; if absent, any or none.
    pub events: Option<Vec<String>>,
    pub rules: Vec<EventRule>,
    pub may_post: bool,
    pub posts: i64,
    /// Changes with each post, and with its members' receipts.
    pub mail_version: Seq,
}

words! {
    /// Most pressing first.
    NeedKind {
        /// `id` is that of the deadlock and of its alert.
        Deadlock = "deadlock",
        /// A critical alert that nobody has acknowledged.
        Alert = "alert",
        /// A gated task that I may approve.
        Approval = "approval",
        /// A message that waits for my reply.
        Question = "question",
        /// A message that waits for my ack.
        Acknowledgement = "acknowledgement",
        /// A task of mine that is done, and not yet accepted.
        Result = "result",
        Stuck = "stuck",
        /// An agent that is alive and leaves its mail unread.
        Deaf = "deaf",
    }
}

/// Something that waits for me.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Need {
    pub kind: NeedKind,
    /// Of the deadlock, alert, task or message.
    pub id: Option<Seq>,
    /// Who asks, or whom it is about.
    pub member: Name,
    pub since: Millis,
    /// Its start, on one line.
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TaskCard {
    /// With its texts cut to 300 characters, and no input or output.
    pub task: Task,
    /// What I may do with it now, as one who oversees it.
    pub steps: Vec<TaskStep>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AlertCard {
    pub alert: Alert,
    pub may_acknowledge: bool,
    pub may_resolve: bool,
    pub may_escalate: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SignInRequest {
    /// A human.
    pub member: Name,
    /// Needed only when several teams have a member of that name.
    pub team: Option<Name>,
    #[serde(default)]
    pub read_only: bool,
    /// How long the link holds; an hour if absent.
    pub valid_seconds: Option<u32>,
}

/// What comes between the gateway's address and the code in a sign-in link.
pub const BEFORE_SIGN_IN_CODE: &str = "/#/sign-in/";
/// On a browser's requests: the half of its secret that is not in its cookie.
pub const PAGE_KEY_HEADER: &str = "sideband-page-key";

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SignedIn {
    /// Sent with the cookie, as `Sideband-Page-Key` or as a WebSocket's second protocol.
    pub page_key: String,
    pub expires_at: Millis,
}
