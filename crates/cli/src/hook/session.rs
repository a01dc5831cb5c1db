//! What one event alone does not say: whose it is, and whether the agent's context still has its role.

use protocol::{
    Step,
    api::{Heard, Moment},
};

use super::{
    event::Event,
    notes::{Note, Notes},
    outcome::transcript_after,
};
use crate::harness::Harness;

/// What to ask the gateway.
pub fn begin(event: &Event, notes: &Notes) -> (Moment, Vec<Step>) {
    let (moment, mut steps) = event.meaning();
    if is_subagents(event, notes) {
        // Its work is the agent's work, but neither its plan nor its context is the agent's.
        steps.retain(|step| matches!(step, Step::ToolCall(_) | Step::ToolResult(_) | Step::Permission(_)));
        return (Moment::Busy, steps);
    }
    if event.harness == Harness::Codex {
        notes.write(Note::Thread, event.text("session_id"));
    }
    if event.name == "PostCompact" || (event.harness == Harness::Gemini && has_compacted(event, notes)) {
        notes.add(Note::Unbriefed);
    }
    match steps.last() {
        Some(Step::Finish(_)) if moment == Moment::Busy => notes.set(Note::Busy, false),
        Some(Step::Heartbeat(_)) | None => {}
        Some(_) => {
            notes.set(Note::Busy, true);
            notes.set(Note::Unheeded, false);
        }
    }
    (if moment == Moment::Boundary && notes.has(Note::Unbriefed) { Moment::Compacted } else { moment }, steps)
}

/// Notes the gateway's answer, or that there was none.
pub fn end(event: &Event, notes: &Notes, moment: Moment, heard: Option<&Heard>) {
    if heard.is_some() {
        notes.set(Note::Outage, false);
    }
    match moment {
        Moment::Start => {
            notes.set(Note::Unbriefed, heard.is_none());
            notes.set(Note::Unheeded, heard.is_some_and(|heard| heard.wakes));
        }
        Moment::Compacted => notes.set(Note::Unbriefed, heard.is_none()),
        Moment::Stop | Moment::Idle => notes.set(Note::Busy, heard.is_some_and(|heard| !heard.text.is_empty())),
        Moment::Busy if event.name == "SessionEnd" => notes.remove(),
        Moment::Busy | Moment::Boundary => {}
    }
}

/// Gemini CLI does not say so, but its subagents all run within a call of one tool.
fn is_subagents(event: &Event, notes: &Notes) -> bool {
    if event.harness != Harness::Gemini {
        return !event.text("agent_id").is_empty();
    }
    let before = notes.read(Note::Subagents).unwrap_or(0_u32);
    let running = match (event.name, event.tool().tool) {
        ("BeforeTool", "invoke_agent") => before + 1,
        ("AfterTool", "invoke_agent") => before.saturating_sub(1),
        ("BeforeTool" | "AfterTool" | "Notification", _) => before,
        _ => 0,
    };
    if running != before {
        notes.write(Note::Subagents, running);
    }
    running > 0 || !event.text("agent_id").is_empty()
}

/// Nor has it an event for a compaction, whose summary goes into its transcript.
fn has_compacted(event: &Event, notes: &Notes) -> bool {
    let Some((added, length)) = transcript_after(event, notes.read(Note::Searched).unwrap_or(u64::MAX)) else {
        return false;
    };
    notes.write(Note::Searched, length);
    added.contains("<state_snapshot>")
}
