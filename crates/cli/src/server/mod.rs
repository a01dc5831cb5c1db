//! The commands that run or look after the services. A client-only build has none of them.

mod backup;
pub mod checkup;
mod demo;
mod listening;
mod rebuild;
mod serve;
mod settings;
mod up;

use anyhow::{Context, Result, ensure};
use bus::Bus;
use clap::{Args, Subcommand};
use protocol::Service;
use serde_json::json;
pub use settings::Settings;

use self::{backup::BackupArgs, rebuild::RebuildArgs, serve::ServeArgs, up::UpArgs};
use crate::{
    connect::{Dir, refuse_agents},
    output::Output,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ServerCommand {
    /// Start the local stack: Kafka, Postgres and all services
    Up(UpArgs),
    /// Stop the local stack, keeping its data
    Down(Dir),
    /// Start the local stack with an example team at work
    Demo(UpArgs),
    /// Keeps the example team at work, for as long as its stack runs
    #[command(hide = true)]
    DemoLife(Dir),
    /// Run one service
    Serve(ServeArgs),
    /// Fetch all that `up` needs, so that it can start offline
    Fetch(Settings),
    /// As Kafka's superuser, make each service's own Kafka user
    Provision(Settings),
    /// Write teams' journals, statuses, memory and objects to a new folder, while they work
    Backup(BackupArgs),
    /// Add the teams of a backup to a running deployment that lacks them
    Restore(BackupArgs),
    /// Make what is derived again from its source
    Rebuild(RebuildArgs),
}

impl ServerCommand {
    pub async fn run(self, out: Output) -> Result<()> {
        refuse_agents()?;
        match self {
            Self::Up(args) => up::up(args, out).await,
            Self::Down(dir) => up::down(&dir, out).await,
            Self::Demo(args) => demo::run(args, out).await,
            Self::DemoLife(dir) => demo::life::run(&dir).await,
            Self::Serve(args) => serve::one(args).await,
            Self::Fetch(settings) => fetch(&settings, out).await,
            Self::Provision(settings) => {
                provision(&settings).await?;
                out.show(&json!({}), || "Each service has its Kafka user.".into())
            }
            Self::Backup(args) => backup::back_up(args, out).await,
            Self::Restore(args) => backup::restore(args, out).await,
            Self::Rebuild(args) => rebuild::run(args, out).await,
        }
    }
}

// A stack's folder, or a deployment that its settings alone describe.
#[derive(Args)]
pub struct Deployment {
    #[command(flatten)]
    pub dir: Dir,
    #[command(flatten)]
    settings: Settings,
}

impl Deployment {
    pub fn has_folder(&self) -> bool {
        self.dir.given().is_some() || self.settings.has_own_kafka()
    }

    pub fn settings(self) -> Result<Settings> {
        let base = if self.has_folder() { Settings::of_stack(&self.dir.folder()?)? } else { Settings::default() };
        self.settings.over(base)
    }
}

async fn fetch(settings: &Settings, out: Output) -> Result<()> {
    let (cache, (model, _)) = (settings.cache()?, settings.model_files().await?);
    let fetched =
        json!({ "programs": cache.programs().await?, "kafka_jars": cache.kafka_jars().await?, "model": model });
    out.show(&fetched, || "The cache has all that `up` needs.".into())
}

async fn provision(settings: &Settings) -> Result<()> {
    let stem = settings.service_users.as_ref().filter(|_| settings.kafka_logins.is_some());
    let (stem, mut logins) = (stem.context("give --service-users and --kafka-logins")?, Vec::new());
    for service in Service::ALL {
        let (mut kafka, user) = (settings.bus_of(*service)?.kafka, service.user(stem));
        ensure!(kafka.get("sasl.username") == Some(&user), "{service}.properties must have sasl.username={user}");
        logins.push((
            user,
            kafka.remove("sasl.password").with_context(|| format!("{service}.properties has no sasl.password"))?,
        ));
    }
    Bus::provision(settings.bus()?, &logins).await
}
