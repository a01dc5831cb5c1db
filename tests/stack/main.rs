//! Sideband as its users meet it, on real Kafka, Postgres, Qdrant and ONNX Runtime.

mod access;
mod agents;
mod alerts;
mod backup;
mod claims;
mod dashboard;
mod deployment;
mod encoder;
mod faults;
mod floods;
mod fuzz;
mod hooks;
mod http;
mod joining;
mod kafka;
mod lifecycle;
mod limits;
mod mail;
mod matrix;
mod mcp;
mod memory;
mod objects;
mod oversight;
mod presence;
mod registry;
mod reuse;
mod sdks;
mod stalls;
mod status;
mod summaries;
mod tasks;
mod teams;
mod tls;
mod trail;
mod watching;

use harness::{Run, Stack, Team, eventually, payload};
use protocol::{Name, Status};
use serde_json::{Value, json};

/// `chief` supervises `lead`, who supervises `api` and `web`. `pat` owns `api`.
const TEAM: &str = "\
humans: [chief, pat]
agents:
  - name: lead
    supervisor: chief
    owners: [chief]
    channels: [design]
  - name: api
    supervisor: lead
    owners: [pat]
    groups: [builders]
    channels: [design, secret]
  - name: web
    supervisor: lead
    channels: [design]
channels:
  - name: design
    subscribes: [api]
  - name: secret
";

fn team() -> Team<'static> {
    Stack::shared().team(TEAM)
}

fn name(typed: &str) -> Name {
    typed.parse().unwrap()
}

fn example(file: &str) -> String {
    format!("{}/../examples/{file}", env!("CARGO_MANIFEST_DIR"))
}

/// One text field of each object in an array.
fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap()).collect()
}

/// What a hook answers to an event; null if nothing.
fn answer(mut hook: std::process::Command, event: &str, own: Value) -> Value {
    let output = hook.fed(&payload(event, own));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    if output.stdout.is_empty() { Value::Null } else { serde_json::from_slice(&output.stdout).unwrap() }
}

/// What Claude Code's hook adds to `member`'s context at an event.
fn context(team: &Team, member: &str, event: &str, own: Value) -> String {
    let answer = answer(team.hook(member, "claude"), event, own);
    let Some(text) = answer["hookSpecificOutput"]["additionalContext"].as_str() else {
        assert_eq!(answer, Value::Null);
        return String::new();
    };
    assert_eq!(answer, json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } }));
    text.into()
}

/// The fields of a call of Claude Code's shell that went well.
fn bash(command: &str) -> Value {
    let response = json!({ "stdout": client::new_key(), "stderr": "", "interrupted": false });
    json!({ "tool_name": "Bash", "tool_use_id": "toolu_1", "tool_input": { "command": command }, "tool_response": response })
}

/// What `member` hears at its next tool boundary.
fn boundary(team: &Team, member: &str) -> String {
    context(team, member, "PostToolUse", bash("ls"))
}

/// `member`'s status, once it is as `wanted`.
async fn status_when(team: &Team<'_>, member: &str, what: &str, wanted: impl Fn(&Status) -> bool) -> Status {
    let admin = team.stack.admin_client();
    eventually(what, async || {
        let mut statuses = admin.board(Some(team.name.clone())).await.unwrap().into_iter().map(|row| row.status);
        // Until the gateway has read a member's first status, its row is blank but for the journal's presence.
        statuses.find(|status| *status.agent == *member && status.version > 0 && wanted(status))
    })
    .await
}

/// What a gateway answers `member` at `path`, whether or not it refuses.
async fn get(team: &Team<'_>, member: &str, path: &str) -> reqwest::Response {
    reqwest::Client::new().get(team.stack.url() + path).bearer_auth(team.token(member)).send().await.unwrap()
}

async fn get_json(team: &Team<'_>, member: &str, path: &str) -> Value {
    get(team, member, path).await.json().await.unwrap()
}

/// The id that a command prints.
fn id_of(mut command: std::process::Command) -> String {
    command.json()["id"].to_string()
}

/// Waits for mail with `text` in it, and gives all that came until then.
async fn mail_with(team: &Team<'_>, member: &str, text: &str) -> Vec<Value> {
    let mut all = Vec::new();
    eventually(text, async || {
        all.extend(team.cli(member, &["inbox", "--wait", "1"]).json().as_array().cloned().unwrap());
        all.iter().any(|message| message["text"].as_str().unwrap().contains(text)).then_some(())
    })
    .await;
    all
}
