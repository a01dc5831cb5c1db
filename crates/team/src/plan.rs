//! The topics and ACLs that a team needs.

use std::{collections::BTreeSet, fmt};

use protocol::{Kind, Member, Roster, Source, Topics};
use serde::Serialize;

use crate::Team;

/// How long a topic keeps its records. Each topic says so itself: the broker's default would drop unread mail.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Retention {
    /// For ever, and on disk before a write is confirmed.
    Journal,
    Forever,
    /// Until a service has handled them and trims the topic.
    UntilHandled,
    LatestPerKey,
    Week,
    Minutes,
}

impl Retention {
    /// A topic's settings. Kafka deletes and compacts only closed segments, so topics that shed records close theirs often.
    pub fn settings(self) -> Vec<(&'static str, &'static str)> {
        const DELETE: (&str, &str) = ("cleanup.policy", "delete");
        const FOREVER: (&str, &str) = ("retention.ms", "-1");
        const FIVE_MINUTE_SEGMENTS: (&str, &str) = ("segment.ms", "300000");
        let own: &[_] = match self {
            Self::Journal => &[DELETE, FOREVER, ("flush.messages", "1")],
            Self::Forever => &[DELETE, FOREVER],
            Self::UntilHandled => &[DELETE, FOREVER, FIVE_MINUTE_SEGMENTS],
            Self::LatestPerKey => &[("cleanup.policy", "compact"), FIVE_MINUTE_SEGMENTS],
            Self::Week => &[DELETE, ("retention.ms", "604800000")],
            Self::Minutes => &[DELETE, ("retention.ms", "300000"), FIVE_MINUTE_SEGMENTS],
        };
        [own, &[("retention.bytes", "-1"), ("message.timestamp.type", "LogAppendTime")]].concat()
    }
}

impl fmt::Display for Retention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Journal => "for ever, and flushed on every write",
            Self::Forever => "for ever",
            Self::UntilHandled => "until handled",
            Self::LatestPerKey => "compacted",
            Self::Week => "a week",
            Self::Minutes => "5 minutes",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TopicPlan {
    pub name: String,
    pub retention: Retention,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Topic(String),
    TopicPrefix(String),
    Group(String),
    GroupPrefix(String),
    Cluster,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Read,
    Write,
    Describe,
    /// Of records, as well as of the topic.
    Delete,
    Alter,
    All,
}

/// One ACL that allows a Kafka user something.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Grant {
    pub user: String,
    pub access: Access,
    pub resource: Resource,
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let access = match self.access {
            Access::Read => "read",
            Access::Write => "write",
            Access::Describe => "describe",
            Access::Delete => "delete from",
            Access::Alter => "alter",
            Access::All => "do anything with",
        };
        write!(f, "allow {} to {access} ", self.user)?;
        match &self.resource {
            Resource::Topic(name) => write!(f, "topic {name}"),
            Resource::TopicPrefix(prefix) => write!(f, "topics {prefix}*"),
            Resource::Group(name) => write!(f, "group {name}"),
            Resource::GroupPrefix(prefix) => write!(f, "groups {prefix}*"),
            Resource::Cluster => write!(f, "the cluster"),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Plan {
    pub topics: Vec<TopicPlan>,
    pub grants: BTreeSet<Grant>,
}

impl Plan {
    /// The topics for a roster. Those for an empty one are what a team needs before its first command.
    pub fn of_roster(roster: &Roster, topics: &Topics) -> Self {
        let mut planned = vec![
            (topics.journal(), Retention::Journal),
            (topics.control(), Retention::UntilHandled),
            (topics.reports(), Retention::UntilHandled),
            (topics.routers(), Retention::LatestPerKey),
            (topics.dead_letters(), Retention::Week),
            (topics.all_status(), Retention::Week),
            (topics.board(), Retention::LatestPerKey),
            (topics.heartbeats(), Retention::Minutes),
            (topics.summaries(), Retention::LatestPerKey),
            (topics.captured(), Retention::UntilHandled),
            (topics.encoded(), Retention::UntilHandled),
            (topics.gateway_answers(), Retention::Minutes),
        ];
        for Member { name, .. } in &roster.members {
            planned.extend(Source::ALL.iter().map(|source| (topics.source(name, *source), Retention::UntilHandled)));
            planned.extend(Kind::INBOXES.map(|kind| (topics.inbox(name, kind), Retention::Forever)));
            planned.push((topics.receipts(name), Retention::Forever));
            planned.push((topics.memory_answers(name), Retention::Minutes));
            planned.push((topics.agent_status(name), Retention::Week));
        }
        let groups: BTreeSet<_> = roster.members.iter().flat_map(|member| &member.groups).collect();
        planned.extend(groups.into_iter().map(|group| (topics.group_status(group), Retention::Week)));
        planned.extend(roster.channels.iter().map(|channel| (topics.channel(&channel.name), Retention::Forever)));
        let topics = planned.into_iter().map(|(name, retention)| TopicPlan { name, retention }).collect();
        Self { topics, grants: BTreeSet::new() }
    }

    /// The topics for a team, and the ACLs for each of its Kafka credentials and mapped principals.
    pub fn of_team(team: &Team, topics: &Topics) -> Self {
        let mut plan = Self::of_roster(team.roster(), topics);
        for credential in team.credentials() {
            let user = credential.kafka_user.as_ref().filter(|user| topics.owns_user(user));
            if let (Some(user), Some(member)) = (user, team.roster().member(&credential.member)) {
                plan.grant(user, member, team, credential.read_only, topics);
            }
        }
        for member in &team.roster().members {
            let principal =
                member.kafka_principal.iter().filter(|principal| !team.revoked_principals.contains(*principal));
            principal.for_each(|principal| plan.grant(principal, member, team, false, topics));
        }
        plan
    }

    /// Adds the ACLs with which `user` acts as `member`.
    pub fn grant(&mut self, user: &str, member: &Member, team: &Team, read_only: bool, topics: &Topics) {
        let group = topics.consumer_group(&member.name);
        let readable = [
            Resource::TopicPrefix(topics.addressed_to(&member.name)),
            Resource::GroupPrefix(format!("{group}.")),
            Resource::Group(group),
        ];
        let channels = member.channels.iter().map(|channel| Resource::Topic(topics.channel(channel)));
        let reads = readable
            .into_iter()
            .chain(channels)
            .chain(visible_statuses(member, team, topics))
            .map(|resource| (Access::Read, resource));
        let write = (!read_only).then(|| (Access::Write, Resource::TopicPrefix(topics.written_by(&member.name))));
        self.grants.extend(reads.chain(write).map(|(access, resource)| Grant { user: user.into(), access, resource }));
    }
}

impl Team {
    /// Whether a Kafka credential of `viewer` could read this status topic.
    pub fn may_read_stream(&self, viewer: &Member, topics: &Topics, topic: &str) -> bool {
        visible_statuses(viewer, self, topics).iter().any(|resource| match resource {
            Resource::Topic(name) => name == topic,
            Resource::TopicPrefix(prefix) => topic.starts_with(prefix),
            Resource::Group(_) | Resource::GroupPrefix(_) | Resource::Cluster => false,
        })
    }
}

/// The status topics in which `viewer` may see everything.
fn visible_statuses(viewer: &Member, team: &Team, topics: &Topics) -> Vec<Resource> {
    let roster = team.roster();
    let (visible, mut hidden): (Vec<_>, Vec<_>) =
        roster.members.iter().partition(|member| roster.may_see(viewer, member));
    hidden.extend(team.hidden_leavers.iter().filter(|leaver| !roster.may_see(viewer, leaver)));
    if hidden.is_empty() {
        let whole_team = [topics.board(), topics.heartbeats()].map(Resource::Topic);
        return whole_team.into_iter().chain([Resource::TopicPrefix(topics.statuses())]).collect();
    }
    let groups = visible.iter().flat_map(|member| &member.groups);
    let groups = groups.filter(|group| !hidden.iter().any(|member| member.groups.contains(group)));
    let agents = visible.iter().map(|member| topics.agent_status(&member.name));
    agents.chain(groups.map(|group| topics.group_status(group))).map(Resource::Topic).collect()
}
