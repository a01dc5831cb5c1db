//! What one event alone does not say: whose it is, and whether the agent's context still has its role.

use std::mem::take;

use client::Client;
use protocol::{
    Step,
    api::{Heard, Hearing, Moment},
};
use serde_json::{Value, from_value, json};

use super::{
    event::Event,
    notes::{Note, Notes},
    outcome::transcript_after,
};
use crate::harness::Harness;

/// Claude Code ignores the ninth hold in a row, and with it the mail.
const MOST_HOLDS: u32 = 7;

/// What to ask the gateway.
pub fn begin(event: &Event, notes: &Notes, client: &Client, is_nested: bool) -> Hearing {
    let (moment, mut steps) = event.meaning();
    if is_nested || is_subagents(event, notes) {
        // Its work is the agent's work, but neither its plan nor its context is the agent's.
        steps.retain(|step| matches!(step, Step::ToolCall(_) | Step::ToolResult(_) | Step::Permission(_)));
        return client.hearing(if moment == Moment::BeforeTool { moment } else { Moment::Busy }, steps);
    }
    if event.harness == Harness::Codex {
        notes.write(Note::Thread, event.text("session_id"));
    }
    if event.name == "PostCompact" || (event.harness == Harness::Gemini && has_compacted(event, notes)) {
        notes.add(Note::Unbriefed);
    }
    let holds = || notes.count(Note::Holds, |holds| if moment == Moment::Stop { 1 } else { holds + 1 });
    let moment = match moment {
        Moment::Boundary if notes.has(Note::Unbriefed) => Moment::Compacted,
        Moment::Stop | Moment::Idle if event.harness == Harness::Claude && holds() > MOST_HOLDS => Moment::Busy,
        moment => moment,
    };
    let mut shown = Vec::new();
    match steps.last() {
        Some(Step::Finish(_)) if moment == Moment::Busy => notes.set(Note::Busy, false),
        Some(Step::Heartbeat(_)) | None => {}
        Some(_) => {
            notes.set(Note::Busy, true);
            shown = notes.read::<Value>(Note::Offered).and_then(|ids| from_value(ids).ok()).unwrap_or_default();
        }
    }
    Hearing { shown, ..client.hearing(moment, steps) }
}

/// Notes the gateway's answer, or that there was none.
pub fn end(event: &Event, notes: &Notes, asked: &Hearing, mut heard: Option<&mut Heard>) {
    if heard.is_some() {
        notes.set(Note::Outage, false);
        if !asked.shown.is_empty() {
            notes.set(Note::Offered, false);
        }
    }
    match asked.moment {
        Moment::Start => {
            notes.set(Note::Unbriefed, heard.is_none());
            // A session can be quit or cleared before its model is ever called.
            notes.write(Note::Offered, json!(heard.as_mut().map(|heard| take(&mut heard.ids))));
        }
        Moment::Compacted => notes.set(Note::Unbriefed, heard.is_none()),
        Moment::Stop | Moment::Idle => notes.set(Note::Busy, heard.is_some_and(|heard| !heard.text.is_empty())),
        Moment::Busy if event.name == "SessionEnd" => notes.remove(),
        Moment::Busy | Moment::Boundary | Moment::BeforeTool => {}
    }
}

/// Gemini CLI does not say so, but its subagents all run within a call of one tool.
fn is_subagents(event: &Event, notes: &Notes) -> bool {
    if event.harness != Harness::Gemini {
        return !event.text("agent_id").is_empty();
    }
    let running = notes.count(Note::Subagents, |before| match (event.name, event.tool().tool) {
        ("BeforeTool", "invoke_agent") => before + 1,
        ("AfterTool", "invoke_agent") => before.saturating_sub(1),
        ("BeforeTool" | "AfterTool" | "Notification", _) => before,
        _ => 0,
    });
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
