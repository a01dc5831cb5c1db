//! Trying each thing that Sideband depends on.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bus::{Bus, Directory};
use clap::Args;
use client::Client;
use protocol::{Beat, Name, text::inert};
use serde::Serialize;

use crate::{
    connect::{self, Dir, refuse_agents},
    output::Output,
    settings::Settings,
};

const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Args)]
pub struct DoctorArgs {
    #[command(flatten)]
    dir: Dir,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Serialize)]
struct Check {
    name: String,
    ok: bool,
    problem: Option<String>,
    remedy: Option<&'static str>,
}

#[derive(Default)]
struct Checks(Vec<Check>);

impl Checks {
    /// Records how an attempt went, and gives what it made for the checks that depend on it.
    async fn run<T>(
        &mut self,
        name: &str,
        remedy: &'static str,
        attempt: impl Future<Output = Result<T>>,
    ) -> Option<T> {
        let outcome = tokio::time::timeout(PATIENCE, attempt).await.context("no answer").flatten();
        let problem = outcome.as_ref().err().map(|error| format!("{error:#}"));
        self.0.push(Check {
            name: name.into(),
            ok: problem.is_none(),
            remedy: problem.is_some().then_some(remedy),
            problem,
        });
        outcome.ok()
    }
}

pub async fn run(DoctorArgs { dir, settings }: DoctorArgs, out: Output) -> Result<()> {
    let mut checks = Checks::default();
    if dir.means_member() {
        as_member(&mut checks, &connect::member()?).await;
    } else {
        refuse_agents()?;
        // A deployment without a folder is described by its settings alone.
        let has_folder = dir.given().is_some() || (settings.kafka.is_none() && settings.kafka_config.is_none());
        let load =
            async { settings.over(if has_folder { Settings::of_stack(&dir.folder()?)? } else { Settings::default() }) };
        if let Some(settings) = checks.run("settings", "run `sideband up`, or give the stack's --dir", load).await {
            as_operator(&mut checks, &settings).await;
        }
    }
    let line = |check: &Check| match (&check.problem, check.remedy) {
        (Some(problem), Some(remedy)) => format!("FAIL {}: {}\n     {remedy}\n", check.name, inert(problem)),
        _ => format!("ok   {}\n", check.name),
    };
    out.show(&checks.0, || checks.0.iter().map(line).collect())?;
    let failed: Vec<_> = checks.0.iter().filter(|check| !check.ok).map(|check| check.name.as_str()).collect();
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}

async fn as_member(checks: &mut Checks, client: &Client) -> Option<()> {
    checks.run("gateway", "check SIDEBAND_URL, and that the stack is up", async { Ok(client.ready().await?) }).await?;
    checks.run("token", "ask an admin for a new one", async { Ok(client.me().await?) }).await?;
    let recall = async { Ok(client.recall("doctor", 1).await.map(drop)?) };
    checks.run("memory", "ask an admin to start the encoder and the indexer", recall).await
}

async fn as_operator(checks: &mut Checks, settings: &Settings) -> Option<()> {
    checks.run("postgres", "run `sideband up`, or check --postgres-url", settings.store()).await;
    checks.run("qdrant", "check --qdrant-url and --qdrant-api-key, or --qdrant-dir", settings.qdrant()).await;
    checks
        .run("model", "run `sideband up` online, or check --model, --onnx-runtime and --device", settings.model())
        .await;
    let remedy = "run `sideband up`, or check --kafka and --kafka-config";
    let kafka = checks.run("kafka", remedy, async { Bus::probe(&settings.bus()?).await }).await;
    let gateway = async { Ok(Client::new(settings.gateway_url(), "")?.ready().await?) };
    let gateway =
        checks.run("gateway", "run `sideband up` or `sideband serve gateway`, and read its log", gateway).await;
    if settings.registry_url.is_none() {
        gateway?;
    }
    let registry = async { Bus::attach(settings.bus()?).await };
    let bus = checks.run("schema registry", "check --registry-url and --registry-login", registry).await?;
    kafka?;
    if bus.settings().require_acls {
        checks
            .run("kafka ACLs", "turn on the broker's authorizer, and let the services alter ACLs", bus.require_acls())
            .await;
    }
    let directory =
        checks.run("teams", "start a gateway, which makes the directory topic", Directory::open(&bus)).await?;
    for team in directory.teams().collect::<std::collections::BTreeSet<_>>() {
        checks.run(&format!("router of {team}"), "run `sideband serve router`", hear_owner(&bus, team)).await;
    }
    Some(())
}

async fn hear_owner(bus: &Bus, team: &Name) -> Result<()> {
    let (_, mut beats) = bus.history::<Beat>(&bus.topics(team).routers()).await?;
    let is_owners = |beat: &Beat| beat.epoch.is_some() && !beat.resigned;
    while !beats.next().await?.iter().any(|read| read.record.as_ref().is_ok_and(is_owners)) {}
    Ok(())
}
