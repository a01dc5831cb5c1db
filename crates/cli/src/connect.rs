//! Whom a command acts as.

use std::{env, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use client::Client;
use folder::Folder;
use protocol::Name;
use serde::{Deserialize, de::DeserializeOwned};

use crate::profile::{Login, Profile};

pub const DEFAULT_URL: &str = "http://127.0.0.1:7420";
/// In a stack's folder: its settings with the local servers and secrets filled in.
pub const IN_USE: &str = "services.json";
/// The name of a stack's own pid file and log.
pub const STACK_PROCESS: &str = "sideband";

/// Set by `run`: the path of a profile.
pub const PROFILE: &str = "SIDEBAND_PROFILE";

#[derive(Args, Clone)]
pub struct Dir {
    /// The local stack's folder [default: $SIDEBAND_DIR, or ~/.local/share/sideband]
    #[arg(long, value_name = "D")]
    pub dir: Option<PathBuf>,
}

// For what a member can read of its own team, and an admin of any.
#[derive(Args)]
pub struct Scope {
    #[command(flatten)]
    pub dir: Dir,
    /// For an admin of several teams
    #[arg(long)]
    pub team: Option<Name>,
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn url() -> String {
    variable("SIDEBAND_URL").unwrap_or_else(|| DEFAULT_URL.into())
}

pub fn bound_profile() -> Result<Option<Profile>> {
    variable(PROFILE).map(|path| Profile::read(path.as_ref())).transpose()
}

/// The member that the environment names, if any. There is no fallback. A profile wins, so that an agent under `run`
/// stays itself when its shell's start-up file sets its user's token.
pub fn login() -> Result<Option<Login>> {
    let of_token = || variable("SIDEBAND_TOKEN").map(|token| Login { url: url(), token });
    Ok(bound_profile()?.map(|profile| profile.login).or_else(of_token))
}

pub fn required_login() -> Result<Login> {
    login()?.context(
        "SIDEBAND_TOKEN is not set; set it to what `sideband token NAME` prints, or use `sideband run NAME -- COMMAND`",
    )
}

pub fn member() -> Result<Client> {
    required_login()?.client()
}

/// What the stack in `folder` last ran with, or a part of that.
pub fn in_use<T: DeserializeOwned>(folder: &Folder) -> Result<T> {
    let missing =
        || format!("there is no stack in {}; start one with `sideband up`, or give --dir", folder.path().display());
    folder.load(IN_USE)?.with_context(missing)
}

#[derive(Deserialize)]
struct Access {
    gateway_url: String,
    admin_token: String,
}

impl Dir {
    /// The folder that was asked for, if any was.
    pub fn given(&self) -> Option<PathBuf> {
        self.dir.clone().or_else(|| variable("SIDEBAND_DIR").map(Into::into))
    }

    pub fn folder(&self) -> Result<Folder> {
        Folder::new(self.given().as_deref())
    }

    /// Whether a command that serves both is to act as a member.
    pub fn means_member(&self) -> bool {
        self.dir.is_none() && variable(PROFILE).or(variable("SIDEBAND_TOKEN")).is_some()
    }

    /// The admin only when asked for, so that an agent that has lost its token does not read as one.
    pub fn member_or_admin(&self) -> Result<Client> {
        if self.means_member() {
            return member();
        }
        let asked = self.given().is_some() || variable("SIDEBAND_ADMIN_TOKEN").is_some();
        ensure!(asked, "set SIDEBAND_TOKEN to read as a member, or give --dir to read as the admin");
        self.admin()
    }

    pub fn admin(&self) -> Result<Client> {
        refuse_agents()?;
        if let (None, Some(token)) = (&self.dir, variable("SIDEBAND_ADMIN_TOKEN")) {
            return Ok(Client::new(&url(), &token)?);
        }
        let folder = self.folder()?;
        let Access { gateway_url, admin_token } = in_use(&folder)?;
        // Another program may have its port by now, and must not be sent the admin token.
        let shown = folder.path().display();
        ensure!(
            folder.pid_file(STACK_PROCESS).is_running(),
            "the stack in {shown} is down; start it with `sideband up`"
        );
        Ok(Client::new(&gateway_url, &admin_token)?)
    }
}

/// Keeps an agent from taking an admin's powers by mistake. Only separate OS users can keep it from doing so on purpose.
pub fn refuse_agents() -> Result<()> {
    let is_agent = login()?.is_some_and(|login| login.is_agent());
    let source = if variable(PROFILE).is_some() { PROFILE } else { "SIDEBAND_TOKEN" };
    ensure!(!is_agent, "this is an admin's command, and {source} is an agent's; run it without that variable");
    Ok(())
}

/// In the same way, an agent uses no profile but its own and those of agents that it spawned.
pub async fn check_may_use(profile: &Profile) -> Result<()> {
    let Some(login) = login()?.filter(|login| login.is_agent() && login.token != profile.login.token) else {
        return Ok(());
    };
    let me = login.client()?.me().await?;
    let is_spawner = me.team == profile.team && profile.spawned_by.as_ref() == Some(&me.member.name);
    ensure!(is_spawner, "this is run as the agent {}, which may not act as {}", me.member.name, profile.member);
    Ok(())
}
