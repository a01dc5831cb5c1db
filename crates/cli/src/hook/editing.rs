//! Before a tool runs: what it is to edit, and the warnings that hold for this clone.

use std::mem::take;

use protocol::api::{Edits, Heard, Moment};

use super::{
    event::Event,
    notes::{Note, Notes},
};
use crate::harness::Harness;

pub fn intent(event: &Event) -> Edits {
    let edits = event.edits();
    let repository = edits.first().map(|(checkout, _)| checkout.repository()).unwrap_or_default();
    Edits { files: edits.into_iter().map(|(_, file)| file).collect(), repository }
}

/// Leaves in `heard.text` the warnings that can be given now. Only Claude Code takes any before a tool has run.
pub fn warn(event: &Event, notes: &Notes, moment: Moment, heard: &mut Heard) {
    if !heard.behind.is_empty() {
        let (edits, mut told) = (event.edits(), notes.read::<String>(Note::Commits).unwrap_or_default());
        for last in &heard.behind {
            if !told.contains(&last.commit) && edits.first().is_some_and(|(checkout, _)| checkout.lacks(last)) {
                heard.text += &format!("[notice] {}\n", last.text);
                told += &last.commit;
            }
        }
        notes.write(Note::Commits, told);
    }
    let kept = || notes.read::<String>(Note::Warnings).unwrap_or_default();
    match moment {
        _ if event.harness == Harness::Claude => {}
        Moment::BeforeTool if !heard.text.is_empty() => notes.write(Note::Warnings, kept() + &take(&mut heard.text)),
        Moment::Boundary if notes.has(Note::Warnings) => {
            heard.text += &kept();
            notes.set(Note::Warnings, false);
        }
        _ => {}
    }
}
