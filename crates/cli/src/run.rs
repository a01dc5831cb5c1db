//! Binding one process tree to one member, and keeping that member online while it lives.

use std::{
    ffi::OsString,
    io::stdin,
    os::unix::process::{CommandExt, ExitStatusExt},
    path::Path,
    process::{self, ExitStatus},
    time::Duration,
};

use anyhow::{Context, Result};
use clap::Args;
use client::{Client, RUN};
use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::{Pid, getpgrp, tcgetpgrp},
};
use protocol::{Heartbeat, Name, Sign};
use tokio::{
    process::{Child, Command},
    signal::unix::{SignalKind, signal},
    time::timeout,
};

use crate::{
    connect::{self, PROFILE},
    harness::Harness,
    hook::{self, Notes},
    install,
    profile::{self, Profile, TeamChoice},
};

/// Any other of our variables could let the agent act as whoever started it, or as a service.
const PASSED_ON: [&str; 3] = ["SIDEBAND_HOOK_MS", "SIDEBAND_TENSOR_BYTES", "SIDEBAND_TENSOR_DIR"];
/// Between asking a retired agent to end and killing it.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct RunArgs {
    name: Name,
    #[command(flatten)]
    team: TeamChoice,
    /// The agent's program and arguments, after --
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub async fn run(RunArgs { name, team, command }: RunArgs) -> Result<()> {
    let profile = Profile::find(Some(&name), &team)?;
    connect::check_may_use(&profile).await?;
    launch(&profile, &command).await
}

/// A command that acts as `profile` and as nobody else.
pub fn bound(profile: &Profile, program: impl AsRef<Path>) -> Result<process::Command> {
    let mut command = process::Command::new(program.as_ref());
    let is_withheld = |name: &str| name.starts_with("SIDEBAND_") && !PASSED_ON.contains(&name);
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_withheld)) {
        command.env_remove(name);
    }
    command.env(PROFILE, profile.path()?);
    Ok(command)
}

/// Runs `words` and then exits as it did.
pub async fn launch(profile: &Profile, words: &[OsString]) -> Result<()> {
    let (program, harness) = (Path::new(&words[0]), Harness::of_program(&words[0]));
    let (mut command, cannot) = (bound(profile, program)?, || format!("cannot run {}", program.display()));
    // Neither a person nor one of Sideband's own commands is an agent's life.
    if !profile.login.is_agent() || program.ends_with("sideband") {
        return Err(command.args(&words[1..]).exec()).with_context(cannot);
    }
    let pid_file = profile::folder()?.pid_file(&profile.stem());
    let taken = || format!("{} already runs on this host, and two would split its mail", profile.member);
    let _claim = pid_file.claim()?.with_context(taken)?;
    if let Some(harness) = harness.filter(|harness| install::is_absent(*harness)) {
        eprintln!(
            "{} has none of Sideband's hooks, and will not hear its team; `sideband join --repair` adds them",
            harness.title()
        );
    }
    if harness == Some(Harness::Codex) && has_daemon(program).await {
        // Its daemon would run the hooks, with the environment of whichever agent started it.
        command.args((!words.iter().any(|word| word == NO_DAEMON)).then_some(NO_DAEMON));
    }
    let (client, run_id) = (profile.login.client()?, client::new_key());
    let (notes, mut command) = (Notes::named(&run_id)?, Command::from(command));
    let mut child = command.args(&words[1..]).env(RUN, &run_id).spawn().with_context(cannot)?;
    let codex = if harness == Some(Harness::Codex) { program } else { Path::new(Harness::Codex.word()) };
    let status = tokio::select! {
        status = wait(&mut child) => status?,
        () = until_retired(profile, &client, &run_id) => {
            eprintln!("{} has been retired, or its token revoked", profile.member);
            profile.remove()?;
            end(&mut child).await?
        }
        never = hook::keep_waking_codex(&client, &notes, codex) => match never {},
    };
    // If this is lost, the heartbeats' end says the same a little later.
    let _ = client.broadcast([Heartbeat::once(Sign::Ended, run_id)]).await;
    notes.remove();
    pid_file.remove();
    process::exit(status.code().unwrap_or(128 + status.signal().unwrap_or_default()))
}

const NO_DAEMON: &str = "--no-daemon";

async fn has_daemon(codex: &Path) -> bool {
    let help = Command::new(codex).arg("--help").stdin(process::Stdio::null()).output().await;
    help.is_ok_and(|help| String::from_utf8_lossy(&help.stdout).contains(NO_DAEMON))
}

/// Sends heartbeats. Only a spawned agent ends with its membership: another is its user's, and works on.
async fn until_retired(profile: &Profile, client: &Client, run_id: &str) {
    client.keep_alive(run_id).await;
    if profile.spawned_by.is_none() {
        std::future::pending().await
    }
}

/// Waits for the agent to end, passing on the signals that were meant for it.
async fn wait(child: &mut Child) -> Result<ExitStatus> {
    let (mut interrupts, mut quits) = (signal(SignalKind::interrupt())?, signal(SignalKind::quit())?);
    let (outlives_terminal, mut terminations) = (is_under_nohup(), signal(SignalKind::terminate())?);
    let mut hangups = signal(SignalKind::hangup())?;
    loop {
        let (signal, is_key) = tokio::select! {
            status = child.wait() => return Ok(status?),
            _ = interrupts.recv() => (Signal::SIGINT, true),
            _ = quits.recv() => (Signal::SIGQUIT, true),
            _ = terminations.recv() => (Signal::SIGTERM, false),
            _ = hangups.recv(), if !outlives_terminal => (Signal::SIGHUP, false),
        };
        // A terminal sends its keys' signals to both processes, and a second Ctrl-C means more than the first.
        if !(is_key && tcgetpgrp(stdin()) == Ok(getpgrp())) {
            send(child, signal);
        }
    }
}

async fn end(child: &mut Child) -> Result<ExitStatus> {
    // Where this process leads a group, as under `spawn --detach`, a wrapper's children are in it too.
    if getpgrp() == Pid::this() {
        killpg(getpgrp(), Signal::SIGTERM)?
    } else {
        send(child, Signal::SIGTERM)
    }
    if timeout(GRACE, child.wait()).await.is_err() {
        child.kill().await?;
    }
    Ok(child.wait().await?)
}

fn send(child: &Child, signal: Signal) {
    // It may have just ended.
    let _ = child.id().map(|id| kill(Pid::from_raw(id as i32), signal));
}

/// Whether SIGHUP is ignored, which a handler would undo. It is the first bit of the mask.
pub fn is_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask & 1 == 1)
}
