//! The little that one session's hooks pass on to each other, as files.
//!
//! Failures are ignored: without its notes an agent still gets its mail.

use std::{
    fs::{self, File},
    path::PathBuf,
};

use anyhow::Result;
use protocol::Name;

use crate::profile::state_folder;

#[derive(Clone, Copy, Debug)]
pub enum Note {
    /// The agent is in a turn, so its hooks will bring its mail.
    Busy,
    /// The ids of the mail that it was given at its start, which no turn has looked at yet.
    Offered,
    /// How many stops in a row have been held.
    Holds,
    /// Its context lacks its role.
    Unbriefed,
    /// Its user has been told that Sideband is out of reach.
    Outage,
    /// The id of its process.
    Process,
    /// The id of its Codex thread.
    Thread,
    /// How many subagents Gemini CLI is running.
    Subagents,
    /// How much of its transcript has been searched for a compaction.
    Searched,
    /// The commits that it has been told its clone lacks.
    Commits,
    /// What it is to be told once its tool has run.
    Warnings,
    /// Locked by the one process that waits to wake it.
    Waiter,
}

pub struct Notes(PathBuf);

impl Notes {
    pub fn named(id: &str) -> Result<Self> {
        Ok(Self(state_folder("sessions")?.join(&*id.parse::<Name>()?)))
    }

    fn path(&self, note: Note) -> PathBuf {
        self.0.join(format!("{note:?}"))
    }

    pub fn has(&self, note: Note) -> bool {
        self.path(note).exists()
    }

    pub fn read<T: std::str::FromStr>(&self, note: Note) -> Option<T> {
        fs::read_to_string(self.path(note)).ok()?.parse().ok()
    }

    pub fn write(&self, note: Note, value: impl ToString) {
        let value = value.to_string();
        if self.read::<String>(note).as_ref() != Some(&value) && folder::private_folder(&self.0).is_ok() {
            let _ = fs::write(self.path(note), value);
        }
    }

    /// Says whether it is new.
    pub fn add(&self, note: Note) -> bool {
        !self.has(note) && folder::private_folder(&self.0).is_ok() && File::create_new(self.path(note)).is_ok()
    }

    pub fn set(&self, note: Note, holds: bool) {
        if holds {
            self.add(note);
        } else {
            let _ = fs::remove_file(self.path(note));
        }
    }

    /// Changes a number, in turn with hooks that run at the same time.
    pub fn count(&self, note: Note, change: impl FnOnce(u32) -> u32) -> u32 {
        self.add(note);
        let _turn = File::open(self.path(note)).inspect(|file| drop(file.lock()));
        let count = change(self.read(note).unwrap_or(0));
        self.write(note, count);
        count
    }

    /// Held until it is dropped. Nothing if another process has it.
    pub fn lock(&self, note: Note) -> Option<File> {
        self.add(note);
        File::open(self.path(note)).ok().filter(|file| file.try_lock().is_ok())
    }

    pub fn remove(&self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
