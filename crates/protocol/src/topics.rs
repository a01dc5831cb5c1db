//! Every name that Sideband uses in Kafka.

use crate::{Kind, Name, words};

words! {
    /// The topics that a member writes.
    Source {
        Outbox = "outbox",
        Activity = "activity",
        Memory = "memory",
    }
}

words! {
    Service {
        Gateway = "gateway",
        Router = "router",
        Summarizer = "summarizer",
        Encoder = "encoder",
        Indexer = "indexer",
    }
}

impl Service {
    /// Its Kafka user, in a deployment whose service users are named after `stem`.
    pub fn user(self, stem: &Name) -> String {
        format!("{stem}-{self}")
    }
}

/// The consumer group that services name. None joins it or commits to it.
pub fn services_group(prefix: &Name) -> String {
    format!("{prefix}.services")
}

/// The topic that lists a deployment's teams.
pub fn directory_topic(prefix: &Name) -> String {
    format!("{prefix}.teams")
}

/// The names that belong to one team.
#[derive(Clone, Debug)]
pub struct Topics {
    root: String,
}

impl Topics {
    pub fn new(prefix: &Name, team: &Name) -> Self {
        Self { root: format!("{prefix}.{team}.") }
    }

    /// What all of the team's topics, Kafka users and consumer groups start with.
    pub fn root(&self) -> &str {
        &self.root
    }

    fn named(&self, rest: &str) -> String {
        [&self.root, rest].concat()
    }

    /// What the topics that members write start with.
    pub fn inputs(&self) -> String {
        self.named("from.")
    }

    /// What the topics that `member` writes start with. The final dot keeps `qa` out of `qa-lead`'s.
    pub fn written_by(&self, member: &Name) -> String {
        format!("{}from.{member}.", self.root)
    }

    /// What the topics addressed to `member` start with.
    pub fn addressed_to(&self, member: &Name) -> String {
        format!("{}to.{member}.", self.root)
    }

    pub fn source(&self, member: &Name, source: Source) -> String {
        self.written_by(member) + source.as_str()
    }

    /// The member that alone can write `topic`, and so the sender of everything on it.
    pub fn writer_of(&self, topic: &str) -> Option<Name> {
        topic.strip_prefix(&self.root)?.strip_prefix("from.")?.split_once('.')?.0.parse().ok()
    }

    pub fn inbox(&self, member: &Name, kind: Kind) -> String {
        self.addressed_to(member) + kind.as_str()
    }

    pub fn receipts(&self, member: &Name) -> String {
        self.addressed_to(member) + "receipts"
    }

    pub fn memory_answers(&self, member: &Name) -> String {
        self.addressed_to(member) + "memory"
    }

    pub fn channel(&self, channel: &Name) -> String {
        self.named("channel.") + channel
    }

    /// What the status streams start with.
    pub fn statuses(&self) -> String {
        self.named("status.")
    }

    pub fn agent_status(&self, member: &Name) -> String {
        self.statuses() + "agent." + member
    }

    pub fn group_status(&self, group: &Name) -> String {
        self.statuses() + "group." + group
    }

    pub fn all_status(&self) -> String {
        self.statuses() + "all"
    }

    pub fn board(&self) -> String {
        self.named("board")
    }

    pub fn heartbeats(&self) -> String {
        self.named("heartbeats")
    }

    pub fn summaries(&self) -> String {
        self.named("summaries")
    }

    pub fn captured(&self) -> String {
        self.named("memory.captured")
    }

    pub fn encoded(&self) -> String {
        self.named("memory.encoded")
    }

    pub fn gateway_answers(&self) -> String {
        self.named("memory.answers")
    }

    pub fn control(&self) -> String {
        self.named("control")
    }

    /// What the summarizer and the encoder tell the router. Unlike `control`, it can give nobody access.
    pub fn reports(&self) -> String {
        self.written_by(&Name::system()) + "reports"
    }

    pub fn journal(&self) -> String {
        self.named("journal")
    }

    /// The name of a saved position whose offset is the last journal entry that gateways have acted on.
    pub fn kept_position(&self) -> String {
        self.journal() + "#kept"
    }

    pub fn routers(&self) -> String {
        self.named("routers")
    }

    pub fn dead_letters(&self) -> String {
        self.named("dead-letters")
    }

    /// The consumer group that `member` may use, alone or followed by a dot and anything.
    pub fn consumer_group(&self, member: &Name) -> String {
        self.named(member)
    }

    /// A team that was restored under another prefix still knows the users of the original, which are not its to touch.
    pub fn owns_user(&self, kafka_user: &str) -> bool {
        kafka_user.starts_with(&self.root)
    }

    /// The Kafka user of one of `member`'s credentials.
    pub fn kafka_user(&self, member: &Name, credential: &str) -> String {
        format!("{}{member}.{credential}", self.root)
    }
}
