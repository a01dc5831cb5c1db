//! What a recorded session holds. It is read here without the product's parser, which it checks.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;

#[derive(Default)]
pub struct Trace {
    /// Messages, tool arguments and tool results. Reasoning, metadata and repeats are left out.
    pub raw: String,
    pub goals: Vec<String>,
    /// Each step's text with each state that it took, in the history's words.
    pub todo_changes: BTreeSet<String>,
    pub edited: BTreeSet<String>,
    /// Each call that failed, by its command or else its file.
    pub failures: Vec<String>,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(values) => values.iter().flat_map(strings).collect(),
        Value::Object(fields) => {
            fields.iter().filter(|(key, _)| *key != "type").flat_map(|(_, it)| strings(it)).collect()
        }
        _ => Vec::new(),
    }
}

/// Codex keeps JSON in strings.
fn unwrapped(value: &Value) -> Value {
    value.as_str().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_else(|| value.clone())
}

impl Trace {
    pub fn read(text: &str) -> Result<Self> {
        let records: Vec<Value> = serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>()?;
        let mut trace = Self::default();
        trace.claude(&records);
        trace.codex(&records);
        records.iter().for_each(|record| trace.gemini(record));
        Ok(trace)
    }

    fn claude(&mut self, records: &[Value]) {
        let blocks = || records.iter().flat_map(|record| items(&record["message"]["content"]));
        for record in records.iter().filter(|record| record["isMeta"] != true) {
            let content = &record["message"]["content"];
            let texts = items(content).map(|block| &block["text"]).chain([content]).filter_map(Value::as_str);
            texts.for_each(|text| self.message(record["type"] == "user", text));
        }
        for call in blocks().filter(|block| block["type"] == "tool_use") {
            let result = blocks().find(|block| block["tool_use_id"] == call["id"]).unwrap_or(&Value::Null);
            self.call(&call["name"], &call["input"], &result["content"], result["is_error"] == true);
        }
    }

    fn codex(&mut self, records: &[Value]) {
        let entries =
            || records.iter().filter(|record| record["type"] == "response_item").map(|record| &record["payload"]);
        for entry in entries() {
            if entry["type"] == "message" {
                self.message(entry["role"] == "user", &strings(&entry["content"]).concat());
            } else if entry["name"].is_string() {
                let result =
                    entries().find(|other| other["call_id"] == entry["call_id"] && other.get("output").is_some());
                let result = unwrapped(&result.unwrap_or(&Value::Null)["output"]);
                let failed = result["metadata"]["exit_code"].as_i64().is_some_and(|code| code != 0)
                    || result
                        .as_str()
                        .is_some_and(|text| text.lines().next().is_some_and(|line| line.contains("failed")));
                self.call(
                    &entry["name"],
                    &unwrapped(entry.get("arguments").unwrap_or(&entry["input"])),
                    &result,
                    failed,
                );
            }
        }
    }

    fn gemini(&mut self, session: &Value) {
        for message in items(&session["messages"]) {
            self.message(message["type"] == "user", &strings(&message["content"]).concat());
            for call in items(&message["toolCalls"]) {
                let result = &call["result"][0]["functionResponse"]["response"];
                self.call(&call["name"], &call["args"], result, call["status"] == "error");
            }
        }
    }

    fn message(&mut self, is_users: bool, text: &str) {
        self.raw.extend([text, "\n"]);
        // A harness's own notes are in tags, or before this heading.
        let words = text.rsplit("## My request for Codex:").next().unwrap_or_default().trim();
        if is_users && !words.is_empty() && !words.starts_with('<') {
            self.goals.push(words.into());
        }
    }

    fn call(&mut self, tool: &Value, input: &Value, result: &Value, failed: bool) {
        self.raw.extend(strings(input).into_iter().chain(strings(result)).flat_map(|text| [text, "\n"]));
        for todo in items(&input["todos"]).chain(items(&input["plan"])) {
            let text = ["content", "step", "description"].iter().find_map(|key| todo[key].as_str()).unwrap_or_default();
            let state = match todo["status"].as_str() {
                Some("completed") => "done",
                Some("in_progress") => "started",
                _ => "planned",
            };
            self.todo_changes.insert(format!("{state}: {text}"));
        }
        let patched = strings(input).into_iter().flat_map(str::lines);
        let patched = patched.filter_map(|line| Some(line.strip_prefix("*** ")?.split_once(" File: ")?.1));
        let edits = ["Edit", "MultiEdit", "Write", "replace", "write_file"].iter().any(|name| tool == name);
        let mut files = patched.chain(input["file_path"].as_str().filter(|_| edits)).map(str::to_owned);
        if failed {
            let command = strings(&input["command"]).pop().map(str::to_owned);
            self.failures.extend(files.next().or(command).or(tool.as_str().map(Into::into)));
        } else {
            self.edited.extend(files);
        }
    }
}
