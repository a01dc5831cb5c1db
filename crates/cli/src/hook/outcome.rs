//! How a tool call ended, which each harness says in its own way.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
};

use client::tools::{Outcome, text_of};
use serde_json::Value;

use super::event::Event;
use crate::harness::Harness;

/// The end of a transcript that is searched.
const TAIL_BYTES: u64 = 4 << 20;

pub fn of(event: &Event) -> Outcome {
    let (tool, response) = (event.tool(), &event.payload["tool_response"]);
    let whole = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    match event.harness {
        _ if event.name == "PostToolUseFailure" => tool.outcome(event.text("error"), true),
        Harness::Claude if tool.tool == "TaskCreate" => {
            Outcome { failed: false, output: whole(&response["task"]["id"]) }
        }
        Harness::Claude => Outcome { failed: false, output: whole(response) },
        Harness::Codex if tool.is_shell() => {
            Outcome { failed: codex_exit_code(event).is_some_and(|code| code != 0), output: whole(response) }
        }
        Harness::Codex => tool.outcome(&whole(response), response["isError"] == true),
        Harness::Gemini => tool.outcome(&text_of(&response["llmContent"]), !response["error"].is_null()),
    }
}

/// Codex gives its hook a command's output alone. The exit code is in the transcript by then.
fn codex_exit_code(event: &Event) -> Option<i64> {
    let (id, tail) = (event.text("tool_use_id"), transcript_after(event, 0)?.0);
    let mut records = tail.lines().rev().filter(|line| line.contains("exit_code") && line.contains(id));
    records.find_map(|line| {
        let record: Value = serde_json::from_str(line).ok()?;
        let item = &record["payload"]["item"];
        item["exit_code"].as_i64().filter(|_| item["id"] == id)
    })
}

/// What the transcript has past `offset`, and its length.
pub fn transcript_after(event: &Event, offset: u64) -> Option<(String, u64)> {
    let (mut file, mut bytes) = (File::open(event.text("transcript_path")).ok()?, Vec::new());
    let length = file.metadata().ok()?.len();
    file.seek(SeekFrom::Start(offset.clamp(length.saturating_sub(TAIL_BYTES), length))).ok()?;
    file.take(TAIL_BYTES).read_to_end(&mut bytes).ok()?;
    Some((String::from_utf8_lossy(&bytes).into(), length))
}
