//! Who is in a team and how they relate: a team file after checking.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{EventRule, Name, Policy, Tier, words};

/// Members and channels, each sorted by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Roster {
    pub members: Vec<Member>,
    pub channels: Vec<Channel>,
    pub limits: TeamLimits,
    #[serde(default)]
    pub policy: Policy,
}

/// What a team file's `limits` set.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct TeamLimits {
    /// Spawned agents at one time.
    pub spawned: i32,
    /// How long an agent that is alive may leave mail unread before its senders and owners are told.
    pub unread_seconds: i32,
    /// What one hook may add to a model's context.
    pub hook_tokens: i32,
    /// How long an ask may go unanswered before each step of chasing it.
    pub ask_seconds: i32,
    /// How long an agent may be offline before its tasks and claims are freed.
    pub grace_seconds: i32,
    /// Repeats in a row at which a chain of answers is cut; 0 for never.
    pub loop_repeats: i32,
    /// A body of more characters travels as a preview and a reference; 0 for none that fits a command.
    pub inline_chars: i32,
    /// What one member may keep up, and how far it may run ahead of that.
    pub commands_per_second: i32,
    pub command_burst: i32,
}

impl Default for TeamLimits {
    fn default() -> Self {
        Self {
            spawned: 20,
            unread_seconds: 300,
            hook_tokens: 1500,
            ask_seconds: 600,
            grace_seconds: 120,
            loop_repeats: 30,
            inline_chars: 1000,
            commands_per_second: 500,
            command_burst: 200_000,
        }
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
            in_charge.chain([&subject.name]).any(|name| *name == viewer.name) || viewer.is_among(allowed)
        })
    }

    /// The members that `names` stand for, as their own or their groups'.
    pub fn expand(&self, names: &[Name]) -> Vec<Name> {
        self.members.iter().filter(|member| member.is_among(names)).map(|member| member.name.clone()).collect()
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
    /// A Kafka principal that exists already, and acts as this member.
    pub kafka_principal: Option<String>,
    /// Whether it is an outside agent, which reaches the team only over A2A.
    #[serde(default)]
    pub outside: bool,
    /// The outside agents that may see its agent card and give it tasks.
    #[serde(default)]
    pub card: Vec<Name>,
}

impl Member {
    /// Whether `name` is its own, or one of its groups'.
    pub fn answers_to(&self, name: &Name) -> bool {
        self.name == *name || self.groups.contains(name)
    }

    pub fn is_among(&self, names: &[Name]) -> bool {
        names.iter().any(|name| self.answers_to(name))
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
    #[serde(default)]
    pub rules: Vec<EventRule>,
    /// The members and groups that may post; if absent, all its members.
    pub posters: Option<Vec<Name>>,
}
