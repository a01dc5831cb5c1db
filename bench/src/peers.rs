//! The systems that Sideband is measured beside.

use std::{path::PathBuf, process::Command};

use anyhow::{Context, Result, ensure};
use harness::Run;
use serde::{Serialize, de::DeserializeOwned};

#[derive(clap::Args)]
pub struct Peers {
    /// A Python environment with bench/requirements.txt installed
    #[arg(long, global = true, value_name = "FOLDER")]
    peers: Option<PathBuf>,
}

impl Peers {
    pub fn are_given(&self) -> bool {
        self.peers.is_some()
    }

    pub fn program(&self, name: &str) -> Result<PathBuf> {
        Ok(self.peers.as_ref().context("this needs --peers; `make bench` installs them")?.join("bin").join(name))
    }

    /// Runs a script that takes JSON on stdin, and prints JSON.
    pub fn python<T: DeserializeOwned>(&self, script: &str, input: &impl Serialize) -> Result<T> {
        let output = Command::new(self.program("python")?).args(["-c", script]).fed(&serde_json::to_vec(input)?);
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}
