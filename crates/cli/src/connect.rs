//! Whom a command acts as.

use std::{env, path::PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use client::Client;
use protocol::{MemberKind, Name, api::token_prefix};
use stack::Folder;

use crate::settings::{DEFAULT_URL, Settings};

#[derive(Args, Clone)]
pub struct Dir {
    /// The local stack's folder [default: $SIDEBAND_DIR, or ~/.local/share/sideband]
    #[arg(long, value_name = "D")]
    pub dir: Option<PathBuf>,
}

/// For what a member can read of its own team, and an admin of any.
#[derive(Args)]
pub struct Scope {
    #[command(flatten)]
    pub dir: Dir,
    /// For an admin of several teams
    #[arg(long)]
    pub team: Option<Name>,
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn url() -> String {
    variable("SIDEBAND_URL").unwrap_or_else(|| DEFAULT_URL.into())
}

/// The member that the environment names. There is no fallback.
pub fn member() -> Result<Client> {
    let token = variable("SIDEBAND_TOKEN")
        .context("SIDEBAND_TOKEN is not set; an admin makes one with `sideband token NAME`")?;
    Ok(Client::new(&url(), &token)?)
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
        self.dir.is_none() && variable("SIDEBAND_TOKEN").is_some()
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
        let settings = Settings::of_stack(&folder)?;
        // Another program may have its port by now, and must not be sent the admin token.
        let shown = folder.path().display();
        ensure!(
            folder.pid_file(crate::up::PROCESS).is_running(),
            "the stack in {shown} is down; start it with `sideband up`"
        );
        Ok(Client::new(settings.gateway_url(), settings.admin_token()?)?)
    }
}

/// Keeps an agent from taking an admin's powers by mistake. Only separate OS users can keep it from doing so on purpose.
pub fn refuse_agents() -> Result<()> {
    let is_agent =
        variable("SIDEBAND_TOKEN").is_some_and(|token| token.trim().starts_with(token_prefix(MemberKind::Agent)));
    ensure!(!is_agent, "this is an admin's command, and SIDEBAND_TOKEN is an agent's; run it without that variable");
    Ok(())
}
