//! Trying each thing that Sideband depends on.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use client::Client;
use protocol::{Cause, StatusUpdate, text::inert};
use serde::Serialize;

use crate::{
    connect::{self, Dir, refuse_agents},
    harness::Harness,
    install::{self, Changes},
    output::Output,
    profile::Profile,
};

const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Args)]
pub struct DoctorArgs {
    #[cfg(feature = "server")]
    #[command(flatten)]
    deployment: crate::server::Deployment,
}

#[derive(Serialize)]
struct Check {
    name: String,
    ok: bool,
    problem: Option<String>,
    remedy: Option<&'static str>,
}

#[derive(Default)]
pub struct Checks(Vec<Check>);

impl Checks {
    /// Records how an attempt went, and gives what it made for the checks that depend on it.
    pub async fn run<T>(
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

pub async fn run(args: DoctorArgs, out: Output) -> Result<()> {
    #[cfg(feature = "server")]
    let (dir, deployment): (Dir, _) = (args.deployment.dir.clone(), args.deployment);
    #[cfg(not(feature = "server"))]
    let (dir, DoctorArgs {}) = (Dir { dir: None }, args);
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
        #[cfg(feature = "server")]
        crate::server::checkup::run(&mut checks, deployment, !profiles.is_empty()).await;
        #[cfg(not(feature = "server"))]
        ensure!(!profiles.is_empty(), "this host has joined no team; set SIDEBAND_TOKEN, or run `sideband join`");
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
