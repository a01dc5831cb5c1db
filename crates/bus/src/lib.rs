//! Kafka as every service uses it.
//!
//! A [`Bus`] makes [`Reader`]s and [`Writer`]s of Avro records and administers topics and ACLs. The [`Directory`] runs
//! a task for each team, and a [`Journal`] follows one team's entries into a [`Replica`] of its state.
//!
//! Every topic has one partition, and readers are assigned explicit offsets: there are no consumer groups.

mod acl;
mod admin;
mod archive;
mod board;
mod client;
mod codec;
mod directory;
mod inputs;
mod journal;
mod lanes;
mod producer;
mod reader;
mod schema;
pub mod trace;
mod writer;

use std::{collections::BTreeMap, sync::Arc, time::SystemTime};

use admin::Admin;
use anyhow::Result;
pub use archive::Archive;
pub use board::{Board, Summaries};
pub use codec::RegistrySettings;
pub use directory::{Directory, ListedTeam};
pub use inputs::{MemberInput, MemberInputs, TRIM_INTERVAL};
pub use journal::{Batch, Journal, Replica};
use protocol::{Limits, Millis, Name, Service, Topics, directory_topic};
pub use reader::{Read, Reader, Unusable};
pub use schema::parse_schema;
use team::Plan;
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
    /// Whether Sideband makes its own topics, users and ACLs.
    pub provision: bool,
    /// What the services' Kafka users are named after, if each has its own.
    pub service_users: Option<Name>,
    pub limits: Limits,
}

impl Settings {
    /// Whether this client makes topics, users and ACLs. Of the service users only the router's may.
    pub fn provisions(&self) -> bool {
        let mut users = self
            .service_users
            .iter()
            .flat_map(|stem| Service::ALL.iter().map(|service| (*service, service.user(stem))));
        self.provision
            && !users
                .any(|(service, user)| service != Service::Router && self.kafka.get("sasl.username") == Some(&user))
    }
}

/// A connection to Kafka and the schema registry. Clones share it.
#[derive(Clone)]
pub struct Bus {
    settings: Arc<Settings>,
    codec: Arc<codec::Codec>,
    admin: Arc<Admin>,
}

impl Bus {
    /// Connects as a service: waits for the registry, checks the broker and makes the directory topic.
    pub async fn connect(settings: Settings) -> Result<Self> {
        let bus = Self::register(Admin::reach(&settings).await?, settings).await?;
        bus.lay_foundation().await.map(|()| bus)
    }

    async fn lay_foundation(&self) -> Result<()> {
        let Settings { prefix, require_acls, service_users, .. } = self.settings();
        self.create_topics(&Plan::of_deployment(prefix, service_users.as_ref()).topics).await?;
        if *require_acls { self.require_acls().await } else { Ok(()) }
    }

    /// Makes the services' users, from their names and passwords, and what they need in order to start. It needs no registry.
    pub async fn provision(settings: Settings, logins: &[(String, String)]) -> Result<()> {
        let admin = Arc::new(Admin::reach(&settings).await?);
        let bus = Self { settings: Arc::new(settings), codec: Arc::new(codec::Codec::blank()), admin };
        let Settings { prefix, service_users, .. } = bus.settings();
        bus.lay_foundation().await?;
        bus.grant(Vec::from_iter(Plan::of_deployment(prefix, service_users.as_ref()).grants)).await?;
        futures::future::try_join_all(logins.iter().map(async |(user, password)| {
            bus.set_user(user, Some(password)).await?;
            bus.await_access(user, password, &directory_topic(prefix)).await
        }))
        .await
        .map(drop)
    }

    /// Connects without administering anything, which a member's credential is enough for.
    pub async fn attach(settings: Settings) -> Result<Self> {
        Self::register(Admin::new(&settings)?, settings).await
    }

    async fn register(admin: Admin, settings: Settings) -> Result<Self> {
        let codec = Arc::new(codec::Codec::register(&settings.registry).await?);
        Ok(Self { settings: Arc::new(settings), codec, admin: admin.into() })
    }

    /// Fails unless a broker answers and takes the login. It needs no registry.
    pub async fn probe(settings: &Settings) -> Result<()> {
        Admin::reach(settings).await.map(drop)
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
