//! Pid files that cannot lie.

use std::{
    fs::{self, File, OpenOptions, TryLockError},
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::process::{Child, Command};

pub const POLL: Duration = Duration::from_millis(25);

/// A file with a process's id, locked for exactly as long as that process lives. So a file left by a crash or a reboot
/// never leads to signalling whichever process has that id now.
pub struct PidFile {
    path: PathBuf,
}

impl PidFile {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path }
    }

    /// Takes the file for this process until the result is dropped, or gives nothing if another has it.
    pub fn claim(&self) -> Result<Option<File>> {
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&self.path)?;
        match file.try_lock() {
            Ok(()) => self.record(std::process::id()).map(|()| Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// Starts a child that holds the lock, as its standard input. It has a process group of its own, so that Ctrl-C
    /// reaches only its parent, which stops things in order.
    pub fn spawn(&self, mut command: Command, log: File) -> Result<Child> {
        let lock = self.claim()?.with_context(|| format!("the process of {} is still running", self.path.display()))?;
        let child = command.stdin(lock).stdout(log.try_clone()?).stderr(log).process_group(0).spawn();
        let child = child.with_context(|| cannot_run(&command))?;
        self.record(child.id().context("the process ended at once")?)?;
        Ok(child)
    }

    fn record(&self, pid: u32) -> Result<()> {
        Ok(fs::write(&self.path, format!("{pid}\n"))?)
    }

    pub fn is_running(&self) -> bool {
        File::open(&self.path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Asks the process to end, kills it if it has not within `patience`, and removes the file.
    pub async fn stop(&self, ask: Signal, patience: Duration) -> Result<()> {
        for (signal, patience) in [(ask, patience), (Signal::SIGKILL, Duration::from_secs(10))] {
            if !self.is_running() {
                break;
            }
            let pid = Pid::from_raw(fs::read_to_string(&self.path)?.trim().parse()?);
            // It may have just ended, or be frozen. Whether it went is judged by the lock.
            let _ = kill(pid, signal).and_then(|()| kill(pid, Signal::SIGCONT));
            let deadline = Instant::now() + patience;
            while self.is_running() && Instant::now() < deadline {
                tokio::time::sleep(POLL).await;
            }
        }
        ensure!(!self.is_running(), "cannot stop the process of {}", self.path.display());
        self.remove();
        Ok(())
    }

    pub fn remove(&self) {
        // Whoever else is stopping the process may have removed it.
        let _ = fs::remove_file(&self.path);
    }
}

pub fn cannot_run(command: &Command) -> String {
    format!("cannot run {}", command.as_std().get_program().display())
}
