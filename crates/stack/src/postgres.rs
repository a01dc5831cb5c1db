//! A Postgres server on loopback TCP.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use folder::private_folder;
use nix::unistd::{Gid, Uid, User, chown, geteuid, setgid, setgroups, setuid};
use tokio::process::Command;

use crate::{Cache, Folder, process::run};

const USER: &str = "sideband";
/// Postgres refuses to run as root, and the user that it runs as instead may be unable to enter the folders above its
/// data. This path leads straight to the folder that it was started in, and has no character to trip on.
const DATA: &str = "/proc/self/cwd";

pub struct Postgres {
    programs: PathBuf,
    home: PathBuf,
    port: u16,
    password: String,
    /// Who runs it when Sideband runs as root.
    account: Option<(Uid, Gid)>,
}

impl Postgres {
    pub async fn prepare(cache: &Cache, folder: &Folder) -> Result<Self> {
        let mut account = None;
        if geteuid().is_root() {
            let nobody = User::from_name("nobody")?.context("as root, Postgres needs a user named nobody to run as")?;
            account = Some((nobody.uid, nobody.gid));
        }
        let (programs, home) = (cache.programs().await?, folder.path().join("postgres"));
        let postgres = Self {
            programs,
            home,
            port: folder.keep_port("postgres", None)?,
            password: folder.secrets()?.postgres,
            account,
        };
        if !postgres.home.exists() {
            let hint = if account.is_some() { "; as root, the user nobody must be able to read the cache" } else { "" };
            postgres.initialise().await.with_context(|| format!("cannot set up Postgres{hint}"))?;
        }
        Ok(postgres)
    }

    /// Works in a folder beside the real one, so that an interrupted set-up is never taken for a whole one.
    async fn initialise(&self) -> Result<()> {
        let fresh = self.home.with_extension("new");
        if fresh.exists() {
            fs::remove_dir_all(&fresh)?;
        }
        private_folder(&fresh)?;
        if let Some((uid, gid)) = self.account {
            chown(&fresh, Some(uid), Some(gid))?;
        }
        let mut initdb = self.program("initdb", &fresh);
        run(initdb.args(["-D", DATA, "-U", USER, "--auth=reject", "--encoding=UTF8", "--locale=C"]), "").await?;
        let mut single_user = self.program("postgres", &fresh);
        single_user.args(["--single", "-D", DATA, "-c", "exit_on_error=on", "postgres"]);
        run(&mut single_user, &format!("alter role {USER} password '{}';\n", self.password)).await?;
        fs::write(fresh.join("pg_hba.conf"), "host all all 127.0.0.1/32 scram-sha-256\n")?;
        Ok(fs::rename(fresh, &self.home)?)
    }

    #[allow(unsafe_code)]
    fn program(&self, name: &str, data: &Path) -> Command {
        let mut command = Command::new(self.programs.join("bin").join(name));
        command.current_dir(data).env_clear().env("LC_ALL", "C");
        if let Some((uid, gid)) = self.account {
            // `Command::uid` would give up root before entering the folder.
            let become_account = move || Ok(setgroups(&[]).and_then(|()| setgid(gid)).and_then(|()| setuid(uid))?);
            // SAFETY: between fork and exec, the closure only makes system calls.
            unsafe { command.pre_exec(become_account) };
        }
        command
    }

    /// To be run only when no earlier server is: it clears away that one's lock, which would pass for readiness.
    pub fn command(&self) -> Command {
        let _ = fs::remove_file(self.home.join("postmaster.pid"));
        let mut postgres = self.program("postgres", &self.home);
        postgres.args(["-D", DATA, "-h", "127.0.0.1", "-p", &self.port.to_string(), "-c", "unix_socket_directories="]);
        postgres
    }

    pub fn is_ready(&self) -> bool {
        fs::read_to_string(self.home.join("postmaster.pid")).is_ok_and(|lock| lock.trim_end().ends_with("ready"))
    }

    pub fn url(&self) -> String {
        format!("postgres://{USER}:{}@127.0.0.1:{}/postgres?sslmode=disable", self.password, self.port)
    }
}
