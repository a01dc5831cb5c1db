//! The processes above a hook. Where there is no `/proc`, only its parent is known.

use std::{fs, iter::successors};

use nix::{
    sys::signal::kill,
    unistd::{Pid, getppid},
};

use super::notes::{Note, Notes};

const SHELLS: [&str; 6] = ["ash", "bash", "dash", "fish", "sh", "zsh"];

/// A process's name and parent.
fn describe(process: Pid) -> Option<(String, Pid)> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    Some((name.into(), Pid::from_raw(rest.split_whitespace().nth(1)?.parse().ok()?)))
}

/// The process that called this hook, perhaps through a shell.
pub fn harness() -> Pid {
    let parent = getppid();
    describe(parent).filter(|(name, _)| SHELLS.contains(&&**name)).map_or(parent, |(_, grandparent)| grandparent)
}

pub fn is_alive(process: Pid) -> bool {
    kill(process, None) != Err(nix::Error::ESRCH)
}

/// Whether this hook is that of a harness which the bound agent started as a tool, and which has only inherited its
/// environment. If not, its harness is noted as the bound agent.
pub fn is_nested(notes: &Notes) -> bool {
    let (harness, bound) = (harness(), notes.read(Note::Process).map(Pid::from_raw));
    if bound == Some(harness) {
        return false;
    }
    let mut above = successors(Some(harness), |process| Some(describe(*process)?.1));
    let is_nested = bound.is_some_and(|bound| above.any(|process| process == bound));
    if !is_nested {
        notes.write(Note::Process, harness);
    }
    is_nested
}
