//! A private folder, such as a stack's, with its secrets, ports, logs and pid files.

mod pid_file;

use std::{
    collections::BTreeMap,
    fs::{self, DirBuilder, File, OpenOptions},
    io::{ErrorKind, Write},
    net::{Ipv4Addr, TcpListener},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub use crate::pid_file::{POLL, PidFile, cannot_run};

const SECRETS: &str = "secrets.json";
const PORTS: &str = "ports.json";

#[derive(Clone)]
pub struct Folder {
    path: PathBuf,
}

/// Generated when the folder is made.
#[derive(Clone, Serialize, Deserialize)]
pub struct Secrets {
    pub admin_token: String,
    pub registry: String,
    pub kafka: String,
    pub postgres: String,
}

impl Folder {
    /// At `path`, or else in the user's data folder. Nothing is made yet.
    pub fn new(path: Option<&Path>) -> Result<Self> {
        let path = match path {
            Some(path) => std::path::absolute(path)?,
            None => dirs::data_dir().context("there is no home folder; give --dir")?.join("sideband"),
        };
        Ok(Self { path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes the folder a stack's. It keeps out of git, and never takes over files that are someone else's.
    pub fn create(&self) -> Result<()> {
        private_folder(&self.path)?;
        if self.path.join(SECRETS).exists() {
            return Ok(());
        }
        let shown = self.path.display();
        for name in ["kafka", "postgres", "qdrant", "settings.json", "services.json", PORTS] {
            ensure!(!self.path.join(name).exists(), "{shown} has a {name} of its own; give --dir another folder");
        }
        if !self.path.join(".gitignore").exists() {
            fs::write(self.path.join(".gitignore"), include_str!("gitignore"))?;
        }
        let secret = || hex::encode(rand::random::<[u8; 24]>());
        let admin_token = format!("sbx_{}", secret());
        self.save(SECRETS, &Secrets { admin_token, registry: secret(), kafka: secret(), postgres: secret() })
    }

    pub fn secrets(&self) -> Result<Secrets> {
        self.load(SECRETS)?.with_context(|| format!("there is no stack in {}", self.path.display()))
    }

    /// The port that `server` had last time, since clients may have been given it. If that is taken, or there was none,
    /// it is `usual` or a free port below the range from which outgoing connections take theirs.
    pub fn keep_port(&self, server: &str, usual: Option<u16>) -> Result<u16> {
        let mut others = self.ports()?;
        let last = others.remove(server);
        let mut candidates = last.into_iter().chain(usual).chain((0..1000).map(|_| rand::random_range(20_000..32_000)));
        let is_free = |port: &u16| {
            !others.values().any(|other| other == port) && TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok()
        };
        let port = candidates.find(is_free).context("found no free port")?;
        if let Some(last) = last.filter(|last| *last != port) {
            eprintln!("Port {last} is taken, so {server} moves to port {port}");
        }
        self.set_port(server, port).map(|()| port)
    }

    pub fn set_port(&self, server: &str, port: u16) -> Result<()> {
        let mut ports = self.ports()?;
        ports.insert(server.into(), port);
        self.save(PORTS, &ports)
    }

    fn ports(&self) -> Result<BTreeMap<String, u16>> {
        self.load(PORTS).map(Option::unwrap_or_default)
    }

    pub fn pid_file(&self, process: &str) -> PidFile {
        PidFile::new(self.path.join(format!("{process}.pid")))
    }

    pub fn log_path(&self, process: &str) -> PathBuf {
        self.path.join(format!("{process}.log"))
    }

    /// A new log for a process. The one before it is kept, for the cause of a crash.
    pub fn start_log(&self, process: &str) -> Result<File> {
        let path = self.log_path(process);
        if path.exists() {
            fs::rename(&path, path.with_extension("previous.log"))?;
        }
        Ok(OpenOptions::new().create(true).append(true).mode(0o600).open(path)?)
    }

    /// The end of a process's log, to explain its failure.
    pub fn log_tail(&self, process: &str) -> String {
        let log = fs::read(self.log_path(process)).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().filter(|line| !line.starts_with('\t')).collect();
        lines[lines.len().saturating_sub(10)..].join("\n")
    }

    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.path.join(name);
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => (|| anyhow::Ok(serde_json::from_slice(&bytes?)?))()
                .with_context(|| format!("cannot read {}", path.display())),
        }
    }

    pub fn save(&self, name: &str, value: &impl Serialize) -> Result<()> {
        write_private(&self.path.join(name), &(serde_json::to_string_pretty(value)? + "\n"))
    }
}

pub fn private_folder(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .with_context(|| format!("cannot make {}", path.display()))
}

/// Replaces a file whole, readable only by its owner.
pub fn write_private(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().context("a file has a folder")?)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        anyhow::Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
