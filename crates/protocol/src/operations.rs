//! Records that services keep for each other and for admins.

use serde::{Deserialize, Serialize};

use crate::{Cursor, Name, Seq};

/// A team's entry on the directory topic. The one with the highest `seq` holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub team: Name,
    /// Topics and ACLs exist for the journal up to this entry.
    pub seq: Seq,
    pub members: Vec<ListedMember>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedMember {
    pub name: Name,
    pub groups: Vec<Name>,
    /// Its owners and those above it.
    #[serde(default)]
    pub in_charge: Vec<Name>,
    /// Who else may see its status; if absent, everyone.
    pub visible_to: Option<Vec<Name>>,
}

impl Listing {
    pub fn member(&self, name: &Name) -> Option<&ListedMember> {
        Some(&self.members[self.members.binary_search_by(|listed| listed.name.cmp(name)).ok()?])
    }
}

/// A router's sign of life.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Beat {
    pub router: String,
    /// The epoch that it owns; absent from a standby.
    pub epoch: Option<i64>,
    /// The owner is stopping, so nobody need wait for its silence.
    pub resigned: bool,
    /// Everything before this is on the inbox, channel and receipt topics.
    pub copied: Cursor,
}

/// A record that no service could use.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeadLetter {
    pub topic: String,
    pub offset: i64,
    pub reason: String,
    /// The record's value, up to the size limit of a command.
    #[serde(with = "serde_bytes")]
    pub value: Vec<u8>,
}
