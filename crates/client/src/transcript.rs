//! Reading a recorded Claude Code session as activity.

use protocol::{Cause, Prompt, Step, Thought, Todo, TodoList, ToolCall, ToolResult, text::within_line};
use serde_json::Value;

use crate::Result;

/// The argument that says what a tool acts on, in order of preference.
const TARGETS: [&str; 8] = ["file_path", "notebook_path", "command", "pattern", "url", "query", "path", "description"];

/// How the harness starts text that it adds to the user's turn itself.
const HARNESS_TEXT: [&str; 8] = [
    "<bash-",
    "<command-",
    "<ide_",
    "<local-command-",
    "<system-reminder>",
    "<task-notification>",
    "<user-memory-input>",
    "[Request interrupted by user",
];

/// The steps of a transcript in JSON Lines. A last line cut short, as in a session still running, is left out.
pub fn parse(transcript: &str) -> Result<Vec<Step>> {
    let mut lines = (1..).zip(transcript.trim_start_matches('\u{feff}').trim_end().lines()).peekable();
    let mut steps = Vec::new();
    while let Some((number, line)) = lines.next() {
        match serde_json::from_str(line) {
            Ok(record) => read_record(&record, &mut steps),
            Err(_) if line.trim().is_empty() => {}
            Err(error) if error.is_eof() && lines.peek().is_none() => {}
            Err(error) => {
                let error = within_line(&error);
                return Err(
                    Cause::Invalid.because(format!("line {number} is not a Claude Code transcript's JSON: {error}"))
                );
            }
        }
    }
    if steps.is_empty() {
        return Err(Cause::Invalid.because("found no prompts, replies or tool calls; is it a Claude Code transcript?"));
    }
    Ok(steps)
}

fn read_record(record: &Value, steps: &mut Vec<Step>) {
    // The harness's notes, a subagent's turns and a compaction's summary are not this agent's activity.
    if ["isMeta", "isSidechain", "isCompactSummary"].iter().any(|flag| record[flag] == true) {
        return;
    }
    let content = &record["message"]["content"];
    let blocks = content.as_array().into_iter().flatten();
    let text = text_of(content);
    match record["type"].as_str() {
        Some("user") => {
            steps.extend(blocks.filter(|block| block["type"] == "tool_result").map(tool_result));
            steps.extend((!text.is_empty()).then_some(Step::Prompt(Prompt { prompt: text })));
        }
        Some("assistant") => {
            steps.extend((!text.is_empty()).then_some(Step::Thought(Thought { thought: text })));
            steps.extend(blocks.filter(|block| block["type"] == "tool_use").map(tool_call));
        }
        _ => {}
    }
}

/// The text of content that is a string or a list of blocks.
fn text_of(content: &Value) -> String {
    let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    let texts = content.as_str().into_iter().chain(blocks).map(str::trim);
    let own: Vec<_> = texts.filter(|text| !HARNESS_TEXT.iter().any(|start| text.starts_with(start))).collect();
    own.join("\n").trim().to_owned()
}

fn tool_call(block: &Value) -> Step {
    let (tool, input) = (block["name"].as_str().unwrap_or_default(), &block["input"]);
    if let ("TodoWrite", Some(todos)) = (tool, input["todos"].as_array()) {
        let todo = |todo: &Value| {
            Some(Todo { text: todo["content"].as_str()?.into(), state: todo["status"].as_str()?.parse().ok()? })
        };
        return Step::Todos(TodoList { todos: todos.iter().filter_map(todo).collect() });
    }
    let target = TARGETS.iter().find_map(|name| input[name].as_str()).unwrap_or_default();
    Step::ToolCall(ToolCall { tool: tool.into(), target: target.into() })
}

/// Output is kept only from a failure. Otherwise it is mostly files, which are no business of the team's.
fn tool_result(block: &Value) -> Step {
    let failed = block["is_error"] == true;
    Step::ToolResult(ToolResult { failed, output: if failed { text_of(&block["content"]) } else { String::new() } })
}

#[cfg(test)]
mod tests {
    use super::*;

    const SESSION: &str = include_str!("../../../examples/session.jsonl");

    #[test]
    fn only_the_users_own_words_are_prompts() {
        let prompts = parse(SESSION).unwrap().into_iter().filter_map(|step| match step {
            Step::Prompt(prompt) => Some(prompt.prompt),
            _ => None,
        });
        assert_eq!(prompts.collect::<Vec<_>>(), ["Add paging to the list of orders", "yes, go ahead"]);
    }

    #[test]
    fn a_file_saved_differently_or_still_growing_reads_the_same() {
        let windows = format!("\u{feff}{}\r\n", SESSION.replace('\n', "\r\n\r\n"));
        for variant in [windows, format!("{SESSION}{{\"type\": \"assi")] {
            assert_eq!(parse(&variant).unwrap(), parse(SESSION).unwrap());
        }
    }

    #[test]
    fn damage_and_other_formats_are_refused() {
        assert!(parse(&SESSION.replacen('\n', "\n{\"type\":\n", 1)).unwrap_err().message.starts_with("line 2 "));
        assert!(parse("{\"type\": \"response_item\"}").unwrap_err().message.contains("Claude Code"));
    }
}
