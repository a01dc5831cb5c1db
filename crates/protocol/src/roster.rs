//! Who is in a team and how they relate: a team file after checking.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Name, Tier, words};

/// Members and channels, each sorted by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Roster {
    pub members: Vec<Member>,
    pub channels: Vec<Channel>,
    pub limits: TeamLimits,
}

/// What a team file's `limits` set.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TeamLimits {
    /// Spawned agents at one time.
    pub spawned: i32,
    /// How long an agent that is alive may leave mail unread before its senders and owners are told.
    pub unread_seconds: i32,
    /// What one hook may add to a model's context.
    pub hook_tokens: i32,
}

impl Default for TeamLimits {
    fn default() -> Self {
        Self { spawned: 20, unread_seconds: 300, hook_tokens: 1500 }
    }
}

impl Roster {
    pub fn member(&self, name: &str) -> Option<&Member> {
        let index = self.members.binary_search_by(|member| (*member.name).cmp(name)).ok()?;
        Some(&self.members[index])
    }

    /// The supervisors of `member`, nearest first.
    pub fn above<'a>(&'a self, member: &Member) -> impl Iterator<Item = &'a Member> + use<'a> {
        let supervisor = |member: &Member| self.member(member.supervisor.as_ref()?);
        std::iter::successors(supervisor(member), move |member| supervisor(member))
    }

    /// Whether `viewer` may see the status of `subject`.
    pub fn may_see(&self, viewer: &Member, subject: &Member) -> bool {
        subject.visible_to.as_ref().is_none_or(|allowed| {
            let in_charge = subject.owners.iter().chain(self.above(subject).map(|above| &above.name));
            in_charge.chain([&subject.name]).any(|name| *name == viewer.name)
                || allowed.iter().any(|name| viewer.answers_to(name))
        })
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
    /// For its role prompt: what it is to do, what it is given and what it hands on.
    pub duties: Vec<String>,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub supervisor: Option<Name>,
    pub owners: Vec<Name>,
    pub groups: Vec<Name>,
    pub capabilities: Vec<String>,
    /// The channels that it may read and post to.
    pub channels: Vec<Name>,
    pub watches: Vec<Watch>,
    /// The members and groups that may see its status, besides those above it and its owners; if absent, everyone.
    pub visible_to: Option<Vec<Name>>,
    /// Whether `spawn` added it, and no team file lists it.
    pub spawned: bool,
}

impl Member {
    /// Whether `name` is its own, or one of its groups'.
    pub fn answers_to(&self, name: &Name) -> bool {
        self.name == *name || self.groups.contains(name)
    }
}

/// Whose status reaches a member unasked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Watch {
    /// A member, a group or `all`.
    pub target: Name,
    pub tier: Tier,
}

impl Watch {
    pub const ALL: &str = "all";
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
