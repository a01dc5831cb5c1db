use serde_json::Value;

use super::Session;
use crate::tools::text_of;

pub fn read(record: &Value, session: &mut Session) {
    // The harness's notes, a subagent's turns and a compaction's summary are not this agent's activity.
    if !record["message"].is_object()
        || ["isMeta", "isSidechain", "isCompactSummary"].iter().any(|flag| record[flag] == true)
    {
        return;
    }
    session.work_in(&record["cwd"]);
    let content = &record["message"]["content"];
    let blocks =
        |kind: &'static str| content.as_array().into_iter().flatten().filter(move |block| block["type"] == kind);
    match record["type"].as_str() {
        Some("user") => {
            for block in blocks("tool_result") {
                session.result(&block["tool_use_id"], |call| {
                    call.outcome(&text_of(&block["content"]), block["is_error"] == true)
                });
            }
            session.prompt(content);
        }
        Some("assistant") => {
            session.say(content);
            for block in blocks("tool_use") {
                session.call(&block["id"], block["name"].as_str().unwrap_or_default(), block["input"].clone());
            }
        }
        _ => {}
    }
}
