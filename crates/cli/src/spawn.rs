//! Adding a worker below me in the middle of a task, and removing it.

use std::{env, ffi::OsString, os::unix::process::CommandExt, process::Stdio};

use anyhow::{Context, Result};
use clap::Args;
use protocol::Name;
use serde_json::json;

use crate::{
    connect, input,
    output::Output,
    profile::{self, Profile, TeamChoice},
    run,
};

#[derive(Args)]
pub struct SpawnArgs {
    /// A name that the team has never had
    name: Name,
    /// What it is for, which it is told at its start
    #[arg(long, allow_hyphen_values = true, value_parser = input::free_text)]
    role: String,
    /// Return once it has started, with its output going to a log
    #[arg(long)]
    detach: bool,
    /// Its program and arguments, after --
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub async fn spawn(SpawnArgs { name, role, detach, command }: SpawnArgs, out: Output) -> Result<()> {
    let (login, folder) = (connect::required_login()?, profile::folder()?);
    // First, since a name cannot be used twice.
    which::which(&command[0]).with_context(|| format!("cannot run {}", command[0].display()))?;
    let client = login.client()?;
    let spawned_by = Some(client.me().await?.member.name);
    let profile = Profile { spawned_by, ..Profile::new(login.url, client.spawn(name, &role).await?) };
    profile.save()?;
    let (member, stem) = (&profile.member, profile.stem());
    if !detach {
        eprintln!("Spawned {member}. It stays in the team until `sideband retire {member}`.");
        return run::launch(&profile, &command).await;
    }
    let (log, mut runner) = (folder.start_log(&stem)?, run::bound(&profile, env::current_exe()?)?);
    runner.args(["run", member, "--team", &profile.team, "--"]).args(&command);
    let pid = runner.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).process_group(0).spawn()?.id();
    let log = folder.log_path(&stem);
    out.show(&json!({ "member": member, "pid": pid, "log": log.to_string_lossy() }), || {
        format!("Spawned {member}, with its output in {}. `sideband retire {member}` ends it.", log.display())
    })
}

pub async fn retire(name: Name, out: Output) -> Result<()> {
    let client = connect::member()?;
    let team = TeamChoice { team: Some(client.me().await?.team) };
    let accepted = client.retire(&name).await?;
    if let Ok(profile) = Profile::find(Some(&name), &team) {
        profile.remove()?;
    }
    out.show(&accepted, || format!("Retired {name}. If it is running, it is ended within 5 s."))
}
