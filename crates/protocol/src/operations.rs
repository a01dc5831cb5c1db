//! Records that services keep for each other and for admins.

use std::collections::BTreeSet;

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
    #[serde(default)]
    pub above: Vec<Name>,
    #[serde(default)]
    pub owners: Vec<Name>,
    /// Who else may see its status; if absent, everyone.
    pub visible_to: Option<Vec<Name>>,
}

impl ListedMember {
    pub fn in_charge(&self) -> impl Iterator<Item = &Name> {
        self.above.iter().chain(&self.owners)
    }
}

/// Stands for all who may see a supervisor's tasks.
pub fn task_readers(supervisor: &Name) -> String {
    format!("tasks:{supervisor}")
}

impl Listing {
    /// The `seq` with which a new team is asked for. Only routers act on it, and list the team once it has its topics.
    pub const REQUESTED: Seq = -1;

    pub fn request(team: Name) -> Self {
        Self { team, seq: Self::REQUESTED, members: Vec::new() }
    }

    /// Every name under which `name` is among a memory unit's readers.
    pub fn reader_names(&self, name: &Name) -> Vec<String> {
        let Some(member) = self.member(name) else { return vec![name.to_string()] };
        let supervisors: BTreeSet<_> = self.members.iter().filter_map(|other| other.above.first()).collect();
        let in_its_charge = supervisors
            .into_iter()
            .filter(|supervisor| self.member(supervisor).is_some_and(|it| it.in_charge().any(|over| over == name)));
        let tasks = member.above.iter().chain([name]).chain(in_its_charge).map(task_readers);
        member.groups.iter().chain([name]).map(Name::to_string).chain(tasks).collect()
    }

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
