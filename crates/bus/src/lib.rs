//! Kafka as every service uses it.
//!
//! A [`Bus`] makes [`Reader`]s and [`Writer`]s of Avro records and administers topics and ACLs. The [`Directory`] runs
//! a task for each team, and a [`Journal`] follows one team's entries into a [`Replica`] of its state.
//!
//! Every topic has one partition, and readers are assigned explicit offsets: there are no consumer groups.

mod acl;
mod admin;
mod board;
mod client;
mod codec;
mod directory;
mod inputs;
mod journal;
mod reader;
mod schema;
mod writer;

use std::{collections::BTreeMap, sync::Arc, time::SystemTime};

use anyhow::{Context, Result};
pub use board::{Board, Summaries};
pub use codec::RegistrySettings;
pub use directory::{Directory, ListedTeam};
pub use inputs::{MemberInput, MemberInputs, TRIM_INTERVAL};
pub use journal::{Batch, Journal, Replica};
use protocol::{Limits, Millis, Name, Topics, directory_topic};
pub use reader::{Read, Reader, Unusable};
pub use schema::parse_schema;
use team::{Retention, TopicPlan};
pub use writer::{Ack, Writer, all_written};

#[derive(Clone)]
pub struct Settings {
    /// librdkafka properties: at least the brokers and how to log in.
    pub kafka: BTreeMap<String, String>,
    pub registry: RegistrySettings,
    /// The first part of every topic's name.
    pub prefix: Name,
    /// Replicas of each new topic; -1 leaves it to the broker.
    pub replication: i32,
    /// Whether to refuse a broker that does not enforce ACLs.
    pub require_acls: bool,
    pub limits: Limits,
}

/// A connection to Kafka and the schema registry. Clones share it.
#[derive(Clone)]
pub struct Bus {
    settings: Arc<Settings>,
    codec: Arc<codec::Codec>,
    admin: Arc<admin::Admin>,
}

impl Bus {
    /// Connects as a service: waits for the registry, checks the broker and makes the directory topic.
    pub async fn connect(settings: Settings) -> Result<Self> {
        Self::probe(&settings).await?;
        let bus = Self::attach(settings).await?;
        let Settings { prefix, require_acls, .. } = bus.settings();
        let directory = TopicPlan { name: directory_topic(prefix), retention: Retention::Journal };
        bus.create_topics(&[directory]).await?;
        if *require_acls {
            bus.require_acls().await?;
        }
        Ok(bus)
    }

    /// Connects without administering anything, which a member's credential is enough for.
    pub async fn attach(settings: Settings) -> Result<Self> {
        let admin = Arc::new(admin::Admin::new(&settings)?);
        let codec = Arc::new(codec::Codec::register(&settings.registry).await?);
        Ok(Self { settings: Arc::new(settings), codec, admin })
    }

    /// Fails unless a broker answers and takes the login. It needs no registry.
    pub async fn probe(settings: &Settings) -> Result<()> {
        let (admin, topic) = (admin::Admin::new(settings)?, directory_topic(&settings.prefix));
        let brokers = settings.kafka.get("bootstrap.servers").map_or("", String::as_str);
        tokio::task::spawn_blocking(move || admin.probe(&topic))
            .await?
            .with_context(|| format!("cannot use Kafka at {brokers}"))
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn topics(&self, team: &Name) -> Topics {
        Topics::new(&self.settings.prefix, team)
    }
}

pub fn now() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as Millis)
}
