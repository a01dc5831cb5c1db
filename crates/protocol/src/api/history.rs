//! Looking back over the audit trail, and at how the services keep up.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Happening, LogLine, Progress};
use crate::{Kind, Millis, Name, Seq, words};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct TrailQuery {
    /// For an admin of several teams.
    pub team: Option<Name>,
    /// Only what this member did or was sent. Of a channel's posts, only its own and those that name it.
    pub agent: Option<Name>,
    /// Only messages of this kind.
    pub kind: Option<Kind>,
    /// With `agent`: only its messages in this relationship, in both directions.
    pub pane: Option<Kind>,
    pub event: Option<Happening>,
    /// Only posts to this channel.
    pub channel: Option<Name>,
    /// Only lines whose text or payload has all of these words, in any case.
    pub search: Option<String>,
    /// Only this entry.
    pub id: Option<Seq>,
    /// Only entries up to this one.
    pub through: Option<Seq>,
    /// Only from this time on, in milliseconds since the Unix epoch.
    pub since: Option<Millis>,
    /// Only up to this time.
    pub until: Option<Millis>,
    /// The `older` of the page before.
    pub before: Option<i64>,
    /// At most this many lines, up to 500; 50 if absent.
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TrailPage {
    /// Newest first.
    pub lines: Vec<TrailLine>,
    /// Gives the next page as `before`; absent from the last.
    pub older: Option<i64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TrailLine {
    /// Orders the lines, and tells apart those of one entry.
    pub place: i64,
    pub line: LogLine,
    /// Of a message, as they stand now. A recipient that has read 5,000 more since is left out.
    pub receipts: Vec<Progress>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct PeriodQuery {
    /// For an admin of several teams.
    pub team: Option<Name>,
    /// Its length; an hour if absent, and at most 31 days.
    pub seconds: Option<u32>,
    /// Its end, in milliseconds since the Unix epoch; now if absent.
    pub until: Option<Millis>,
}

/// How much one member has said to another.
#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Traffic {
    pub from: Name,
    pub to: Name,
    pub kind: Kind,
    pub messages: i64,
}

words! {
    /// Why a member's work stood still, least grave first.
    StallCause {
        Paused = "paused",
        /// For an answer, a claim or a task.
        Waiting = "waiting",
        Blocked = "blocked",
        Stuck = "stuck",
        Deadlocked = "deadlocked",
    }
}

/// A period in equal slots, and how much of each every member's work stood still.
#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Stalls {
    pub since: Millis,
    pub slot_ms: Millis,
    pub slots: usize,
    /// Slots with no stall are left out.
    pub cells: Vec<StallCell>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StallCell {
    pub member: Name,
    pub slot: usize,
    /// From 0 to 1.
    pub share: f32,
    /// The gravest in the slot.
    pub cause: StallCause,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Health {
    pub lags: Vec<Lag>,
    /// Up to 50 that I may see among the latest 500, newest first. They are kept for a week.
    pub dead_letters: Vec<Rejected>,
    /// Of each agent in my charge.
    pub tokens: Vec<TokenUse>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Lag {
    /// `router`, `summarizer`, `encoder`, `indexer`, `gateway`, or `history` for the gateways' index of the audit trail.
    pub service: String,
    /// The team's records that it has yet to handle; absent if that cannot be told, as while Postgres is away.
    pub records: Option<i64>,
}

/// A dead letter, without its bytes.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Rejected {
    pub at: Millis,
    pub member: Option<Name>,
    pub topic: String,
    pub offset: i64,
    pub reason: String,
}

/// Estimates, since the agent joined.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TokenUse {
    pub agent: Name,
    /// Delivered as mail.
    pub mail: i64,
    /// Delivered as watched statuses, briefs and notices.
    pub awareness: i64,
    /// The activity that those statuses stood for, less the statuses.
    pub saved_by_status: i64,
    /// The long bodies that reached it as previews, less the previews and all the objects that it fetched.
    pub saved_by_reference: i64,
}
