use serde_json::Value;

use super::Session;
use crate::tools::{Outcome, ToolUse, text_of};

/// How Codex starts the result of a call that it could not carry out.
const REFUSALS: [&str; 6] = [
    "apply_patch verification failed",
    "exec_command failed",
    "execution error",
    "failed in sandbox",
    "failed to parse",
    "unsupported call",
];

pub fn read(record: &Value, session: &mut Session) {
    // Events repeat the items. The first versions wrote items with nothing around them.
    let item = match record["type"].as_str() {
        Some("session_meta" | "turn_context") => return session.work_in(&record["payload"]["cwd"]),
        Some("response_item") => &record["payload"],
        _ => record,
    };
    let (id, tool) = (&item["call_id"], item["name"].as_str().unwrap_or_default());
    match item["type"].as_str() {
        Some("message") if item["role"] == "user" => session.prompt(&item["content"]),
        Some("message") if item["role"] == "assistant" => session.say(&item["content"]),
        Some("function_call") => {
            let tool = [item["namespace"].as_str().unwrap_or_default(), tool].concat();
            session.call(
                id,
                &tool,
                serde_json::from_str(item["arguments"].as_str().unwrap_or_default()).unwrap_or_default(),
            );
        }
        Some("custom_tool_call") => session.call(id, tool, item["input"].clone()),
        Some("local_shell_call") => session.call(id, "local_shell", item["action"].clone()),
        Some("function_call_output" | "custom_tool_call_output") => {
            session.result(id, |call| outcome(call, &text_of(&item["output"])))
        }
        _ => {}
    }
}

fn outcome(call: &ToolUse, text: &str) -> Outcome {
    let wrapped: Value = serde_json::from_str(text).unwrap_or_default();
    match wrapped["metadata"]["exit_code"].as_i64() {
        Some(code) => Outcome { failed: code != 0, output: text_of(&wrapped["output"]) },
        None => call.outcome(text, REFUSALS.iter().any(|start| text.starts_with(start))),
    }
}
