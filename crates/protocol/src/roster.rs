//! Who is in a team and how they relate: a team file after checking.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Name, words};

/// Members and channels, each sorted by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Roster {
    pub members: Vec<Member>,
    pub channels: Vec<Channel>,
}

impl Roster {
    pub fn member(&self, name: &str) -> Option<&Member> {
        let index = self.members.binary_search_by(|member| (*member.name).cmp(name)).ok()?;
        Some(&self.members[index])
    }

    pub fn channel(&self, name: &str) -> Option<&Channel> {
        self.channels.iter().find(|channel| *channel.name == *name)
    }
}

words! {
    MemberKind {
        Agent = "agent",
        Human = "human",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Member {
    pub name: Name,
    pub kind: MemberKind,
    pub role: String,
    pub supervisor: Option<Name>,
    pub owners: Vec<Name>,
    pub groups: Vec<Name>,
    pub capabilities: Vec<String>,
    /// The channels that it may read and post to.
    pub channels: Vec<Name>,
    pub watches: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Channel {
    pub name: Name,
    pub description: String,
    /// The members who get every post as mail.
    pub subscribers: Vec<Name>,
    /// The event types allowed. Empty allows any, or none.
    pub events: Vec<String>,
}
