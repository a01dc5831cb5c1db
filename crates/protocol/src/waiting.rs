//! Who waits for whom, and who is made to wait.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Millis, Name, Seq, words};

/// Says that the sender does nothing else until its ask is answered, its claim granted or a task finished.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Block {
    /// Absent if it waits for any mail, which counts only while it shows no sign of work.
    pub awaits: Option<Seq>,
    /// How long that holds, unless it is said again.
    pub seconds: i32,
}

/// A member blocks on something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Blocking {
    pub member: Name,
    pub on: Option<Seq>,
    pub until: Millis,
}

words! {
    WaitKind {
        Reply = "reply",
        Ack = "ack",
        Claim = "claim",
        Task = "task",
    }
}

/// An edge of the wait-for graph.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Wait {
    pub waiter: Name,
    pub awaited: Name,
    pub kind: WaitKind,
    /// The waiter's ask or queued claim, or the other's task.
    pub on: Seq,
}

impl std::fmt::Display for Wait {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { waiter, awaited, kind, on } = self;
        match kind {
            WaitKind::Reply | WaitKind::Ack => write!(f, "{waiter} waits for {awaited}'s {kind} to {on}"),
            WaitKind::Claim => write!(f, "{waiter} waits for {awaited}'s claim"),
            WaitKind::Task => write!(f, "{waiter} waits for {awaited}'s task {on}"),
        }
    }
}

/// Members that all wait for each other. With no waits, it has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Deadlock {
    pub id: Seq,
    /// Of a very large one, only those of one cycle.
    pub waits: Vec<Wait>,
    /// All its members, if `waits` leaves some out.
    pub crowd: Vec<Name>,
    /// The wait whose member was told to go on.
    pub freed: Option<Wait>,
}

/// An overdue ask has been taken one step further, for some of those who owe it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Chase {
    pub ask: Seq,
    pub debtors: Vec<Name>,
    /// Nobody is left to tell.
    pub is_last: bool,
}

/// Pauses or resumes agents in the sender's charge.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PauseRequest {
    pub paused: bool,
    /// If empty, all of them.
    #[serde(default)]
    pub agents: Vec<String>,
    #[serde(default)]
    pub reason: String,
}

/// Agents were paused or resumed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Pause {
    pub by: Name,
    pub paused: bool,
    pub agents: Vec<Name>,
    pub reason: String,
}
