//! Trying each thing that Sideband depends on.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bus::{Bus, Directory};
use clap::Args;
use client::Client;
use protocol::{Beat, Cause, Name, StatusUpdate, text::inert};
use serde::Serialize;

use crate::{
    connect::{self, Dir, refuse_agents},
    harness::Harness,
    install::{self, Changes},
    output::Output,
    profile::Profile,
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
        as_member(&mut checks, "", &connect::member()?).await;
        if connect::bound_profile()?.is_some_and(|profile| profile.login.is_agent()) {
            check_harnesses(&mut checks).await;
        }
    } else {
        refuse_agents()?;
        let profiles = if dir.given().is_some() { Vec::new() } else { Profile::all()? };
        for profile in &profiles {
            as_member(&mut checks, &format!("{profile}: "), &profile.login.client()?).await;
        }
        if profiles.iter().any(|profile| profile.login.is_agent()) {
            check_harnesses(&mut checks).await;
        }
        // A deployment without a folder is described by its settings alone.
        let has_folder = dir.given().is_some() || (settings.kafka.is_none() && settings.kafka_config.is_none());
        let only_joined = has_folder && !profiles.is_empty();
        let load =
            async { settings.over(if has_folder { Settings::of_stack(&dir.folder()?)? } else { Settings::default() }) };
        if !only_joined
            && let Some(settings) = checks.run("settings", "run `sideband up`, or give the stack's --dir", load).await
        {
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

/// `who` starts the name of each check. None changes anything that a teammate could see.
async fn as_member(checks: &mut Checks, who: &str, client: &Client) -> Option<()> {
    let name = |check: &str| [who, check].concat();
    let ready = async { Ok(client.ready().await?) };
    checks.run(&name("gateway"), "check its address, and that the stack is up", ready).await?;
    let me = checks.run(&name("token"), "ask an admin for a new one", async { Ok(client.me().await?) }).await?;
    if !me.read_only {
        const NO_MESSAGE: i64 = 0;
        let command = async { Ok(client.mark_shown(&[NO_MESSAGE]).await?) };
        checks.run(&name("round trip through the router"), "ask an admin to start a router", command).await;
        let status = async {
            // A version that no status has: only the summarizer can refuse it.
            let outcome = client.set_status(StatusUpdate { if_version: Some(-1), ..StatusUpdate::default() }).await;
            Ok(outcome.err().filter(|refusal| refusal.code != Cause::Conflict).map_or(Ok(()), Err)?)
        };
        checks.run(&name("round trip through the summarizer"), "ask an admin to start the summarizer", status).await;
    }
    let recall = async { Ok(client.recall("doctor", 1).await.map(drop)?) };
    checks.run(&name("memory"), "ask an admin to start the encoder and the indexer", recall).await
}

/// Each harness that has any of Sideband's entries must have them all, for this program.
async fn check_harnesses(checks: &mut Checks) {
    for harness in Harness::ALL.into_iter().filter(|harness| !install::is_absent(*harness)) {
        let intact = async {
            let files = Changes::installing(&[harness])?.files();
            ensure!(files.is_empty(), "entries are missing, or run another sideband, in {}", files.join(" and "));
            install::switched_off(harness).map_or(Ok(()), |why| Err(anyhow::anyhow!(why)))
        };
        checks
            .run(&format!("hooks and MCP server of {}", harness.title()), "run `sideband join --repair`", intact)
            .await;
    }
}

async fn as_operator(checks: &mut Checks, settings: &Settings) -> Option<()> {
    if let Some(store) = checks.run("postgres", "run `sideband up`, or check --postgres-url", settings.store()).await {
        checks.run("objects", "check --objects and, for S3, the AWS_ variables", settings.objects(store)).await;
    }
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
