//! The identities that this user has joined as, each in a private file outside any checkout.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use clap::Args;
use client::Client;
use folder::Folder;
use protocol::{
    MemberKind, Name,
    api::{Token, token_prefix},
};
use serde::{Deserialize, Serialize};

use crate::input;

/// A gateway, and who one is there.
#[derive(Clone, Serialize, Deserialize)]
pub struct Login {
    pub url: String,
    pub token: String,
}

impl Login {
    pub fn client(&self) -> Result<Client> {
        Ok(Client::new(&self.url, &self.token)?.traced(&std::env::var("TRACEPARENT").unwrap_or_default()))
    }

    pub fn is_agent(&self) -> bool {
        self.token.trim().starts_with(token_prefix(MemberKind::Agent))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Profile {
    pub team: Name,
    pub member: Name,
    #[serde(flatten)]
    pub login: Login,
    pub spawned_by: Option<Name>,
}

#[derive(Args)]
pub struct TeamChoice {
    /// For a name that this host has in several teams
    #[arg(long)]
    pub team: Option<Name>,
}

/// A folder of this user's, which may not be there yet.
pub fn state_folder(name: &str) -> Result<PathBuf> {
    let state = dirs::state_dir().or_else(dirs::data_local_dir).context("there is no home folder; set HOME")?;
    Ok(std::path::absolute(state)?.join("sideband").join(name))
}

/// The folder of the profiles, and of their agents' pid files and logs.
pub fn folder() -> Result<Folder> {
    let path = state_folder("profiles")?;
    ::folder::private_folder(&path)?;
    // Some people keep their whole home in git.
    fs::write(path.join(".gitignore"), "*\n").with_context(|| format!("cannot write in {}", path.display()))?;
    Folder::new(Some(&path))
}

impl Profile {
    pub fn new(url: String, Token { team, member, token, .. }: Token) -> Self {
        Self { team, member, login: Login { url, token }, spawned_by: None }
    }

    pub fn read(path: &Path) -> Result<Self> {
        serde_json::from_str(&input::file(path, input::SMALL)?)
            .with_context(|| format!("{} is not a profile that `sideband join` saved", path.display()))
    }

    pub fn all() -> Result<Vec<Self>> {
        let files = fs::read_dir(state_folder("profiles")?).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut files: Vec<_> = files.filter(|file| file.extension().is_some_and(|kind| kind == "json")).collect();
        files.sort();
        files.iter().map(|file| Self::read(file)).collect()
    }

    /// The one profile that fits what is given.
    pub fn find(member: Option<&Name>, TeamChoice { team }: &TeamChoice) -> Result<Self> {
        let fits = |profile: &Self| {
            member.is_none_or(|member| profile.member == *member)
                && team.as_ref().is_none_or(|team| profile.team == *team)
        };
        let (mut fitting, others): (Vec<_>, Vec<_>) = Self::all()?.into_iter().partition(fits);
        let listed = |profiles: &[Self]| profiles.iter().map(Self::to_string).collect::<Vec<_>>().join(", ");
        let name = member.map_or("NAME", |member| member);
        match fitting.len() {
            1 => Ok(fitting.remove(0)),
            0 => bail!(
                "this host has no such profile{}; get a link from `sideband invite {name}`, and give it to `sideband join`",
                if others.is_empty() { String::new() } else { format!(", only {}", listed(&others)) }
            ),
            _ => bail!("this host has {}; choose one with its name and --team", listed(&fitting)),
        }
    }

    /// The start of its files' names.
    pub fn stem(&self) -> String {
        format!("{}.{}", self.member, self.team)
    }

    pub fn path(&self) -> Result<PathBuf> {
        Ok(state_folder("profiles")?.join(self.stem() + ".json"))
    }

    pub fn save(&self) -> Result<()> {
        folder()?.save(&(self.stem() + ".json"), self)
    }

    pub fn remove(&self) -> Result<()> {
        let path = self.path()?;
        // A retired agent's `run` removes it too.
        if fs::remove_file(&path).is_err() && path.exists() {
            bail!("cannot remove {}", path.display());
        }
        Ok(())
    }
}

impl std::fmt::Display for Profile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of team {}", self.member, self.team)
    }
}
