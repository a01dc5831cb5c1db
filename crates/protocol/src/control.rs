//! What admins and services ask of the router.

use serde::{Deserialize, Serialize};

use crate::{Millis, Name, Position, Presence, Roster, Signal, words};

/// A record on a team's control or reports topic, which only services can write.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Control {
    pub key: String,
    pub order: Order,
    /// The password of the Kafka user in an order to issue. It never enters the journal.
    pub kafka_password: Option<String>,
}

impl Control {
    pub fn new(key: impl Into<String>, order: Order) -> Self {
        Self { key: key.into(), order, kafka_password: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Order {
    Apply(Roster),
    Issue(Credential),
    Revoke(Revocation),
    Reject(Rejection),
    Invite(Invitation),
    Redeem(Redemption),
    Sight(Sighting),
    Warn(Warning),
    Signal(Signal),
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
    /// If absent, it holds until it is revoked.
    pub expires_at: Option<Millis>,
}

impl Credential {
    /// How long a browser stays signed in.
    pub const SESSION: Millis = 7 * 24 * 60 * 60 * 1000;

    pub fn holds_at(&self, now: Millis) -> bool {
        self.expires_at.is_none_or(|end| now < end)
    }
}

/// Ends a member's credentials.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revocation {
    pub member: Name,
    /// The hash of the one to end; if absent, all of them and its invitations.
    pub only: Option<String>,
    /// The hash of one to keep.
    pub except: Option<String>,
}

/// A member's record that another service could not use, so that the member gets a receipt for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    pub member: Name,
    pub reason: String,
}

/// The right to one credential.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invitation {
    pub member: Name,
    /// SHA-256 of the secret, in hex.
    pub hash: String,
    pub expires_at: Millis,
    /// It signs a browser in, and gives no token.
    #[serde(default)]
    pub signs_in: bool,
    #[serde(default)]
    pub read_only: bool,
}

/// Uses an invitation up for a credential. Both are named by their hashes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Redemption {
    pub invitation: String,
    pub credential: String,
}

/// A change in a member's presence, from the summarizer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub member: Name,
    pub presence: Presence,
    pub wakeable: bool,
    /// The place in its activity, which orders sightings.
    pub position: Position,
    /// It has ended its turn, or says that it is held up.
    #[serde(default)]
    pub waits: bool,
}

words! {
    /// Why an agent does not hear its team.
    Trouble {
        /// It is alive, and leaves its mail unread.
        Unread = "unread",
        /// What it subscribes to keeps overflowing its budget.
        Overflow = "overflow",
    }
}

/// Asks the router to tell those concerned, unless they have been told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    pub about: Name,
    pub trouble: Trouble,
}
