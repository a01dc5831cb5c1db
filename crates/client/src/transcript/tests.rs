use serde_json::json;

use super::*;

const CLAUDE: &str = include_str!("../../../../examples/session.jsonl");

/// Prompts, results, plans and finishes, each in a few words.
fn outline(transcript: &str) -> Vec<String> {
    let word = |step| match step {
        Step::Prompt(prompt) => Some(prompt.prompt),
        Step::ToolResult(result) => Some(format!("{} {} {}", result.call?.target, !result.failed, result.output)),
        Step::Todos(list) => Some(format!("{} {}", list.todos[0].text, list.todos[0].state)),
        Step::Finish(finish) => Some(finish.summary),
        _ => None,
    };
    let mut outline: Vec<_> = parse(transcript).unwrap().into_iter().filter_map(word).collect();
    outline.dedup();
    outline
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

#[test]
fn one_session_reads_the_same_in_every_format() {
    let message = |kind: &str, content| json!({ "type": kind, "cwd": "/repo", "message": { "content": content } });
    let uses = |id: u8, name: &str, input| {
        message("assistant", json!([{ "type": "tool_use", "id": id, "name": name, "input": input }]))
    };
    let gets = |id: u8, failed, text: &str| {
        message("user", json!([{ "type": "tool_result", "tool_use_id": id, "is_error": failed, "content": text }]))
    };
    let claude = lines(&[
        message("user", json!("Fix it")),
        uses(1, "TodoWrite", json!({ "todos": [{ "content": "fix", "status": "in_progress" }] })),
        uses(2, "Edit", json!({ "file_path": "/repo/a.rs" })),
        uses(3, "Bash", json!({ "command": "make" })),
        gets(2, false, "ok"),
        gets(3, true, "Exit code 2\nboom"),
        message("assistant", json!([{ "type": "text", "text": "Done" }])),
    ]);

    let item = |payload| json!({ "type": "response_item", "payload": payload });
    let says = |role: &str, text: &str| item(json!({ "type": "message", "role": role, "content": [{ "text": text }] }));
    let calls = |id: u8, name: &str, input: Value| {
        item(json!({ "type": "function_call", "call_id": id, "name": name, "arguments": input.to_string() }))
    };
    let gets = |id: u8, output: &str| item(json!({ "type": "function_call_output", "call_id": id, "output": output }));
    let codex = lines(&[
        says("user", "<environment_context>…</environment_context>"),
        says("user", "Fix it"),
        json!({ "type": "event_msg", "payload": { "type": "user_message", "message": "Fix it" } }),
        calls(1, "update_plan", json!({ "plan": [{ "step": "fix", "status": "in_progress" }] })),
        item(
            json!({ "type": "custom_tool_call", "call_id": 2, "name": "apply_patch", "input": "*** Update File: a.rs\n+x" }),
        ),
        gets(2, "Exit code: 0\nOutput:\nSuccess"),
        calls(3, "shell", json!({ "command": ["zsh", "-lc", "make"] })),
        gets(3, r#"{"output": "boom", "metadata": {"exit_code": 2}}"#),
        says("assistant", "Done"),
    ]);

    let call = |name: &str, args, output: &str| json!({ "id": name, "name": name, "args": args, "status": "success", "result": [{ "functionResponse": { "response": { "output": output } } }] });
    let tool_calls = [
        call("write_todos", json!({ "todos": [{ "description": "fix", "status": "in_progress" }] }), ""),
        call("replace", json!({ "file_path": "a.rs" }), "ok"),
        call("run_shell_command", json!({ "command": "make" }), "Output: boom\nExit Code: 2"),
    ];
    let messages = [
        json!({ "id": "1", "type": "user", "content": [{ "text": "Fix it" }] }),
        json!({ "id": "2", "type": "gemini", "content": "" }),
        json!({ "id": "2", "type": "gemini", "content": "", "toolCalls": tool_calls }),
        json!({ "id": "3", "type": "gemini", "content": "Done" }),
    ];
    for transcript in [claude, codex, lines(&messages), format!("{:#}", json!({ "messages": messages }))] {
        assert_eq!(
            outline(&transcript),
            ["Fix it", "fix in_progress", "a.rs true ", "make false boom", "Done"],
            "{transcript}"
        );
    }
}

#[test]
fn only_the_users_own_words_are_prompts() {
    let prompts = parse(CLAUDE).unwrap().into_iter().filter(|step| matches!(step, Step::Prompt(_)));
    assert_eq!(prompts.collect::<Vec<_>>(), ["Add paging to the list of orders", "yes, go ahead"].map(Step::prompt));
}

#[test]
fn a_file_saved_differently_or_still_growing_reads_the_same() {
    let windows = format!("\u{feff}{}\r\n", CLAUDE.replace('\n', "\r\n\r\n"));
    for variant in [windows, format!("{CLAUDE}{{\"type\": \"assi")] {
        assert_eq!(parse(&variant).unwrap(), parse(CLAUDE).unwrap());
    }
}

#[test]
fn damage_and_other_formats_are_refused() {
    assert!(parse(&CLAUDE.replacen('\n', "\n{\"type\":\n", 1)).unwrap_err().message.starts_with("line 2 "));
    assert!(parse("{\n\"messages\": [\n}").unwrap_err().message.starts_with("line 3 "));
    assert!(parse("[1]\n{\"type\": \"note\"}").unwrap_err().message.contains("Gemini CLI"));
}
