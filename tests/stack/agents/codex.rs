use std::{
    fs::File,
    io::{Read, Write},
    process::Command,
};

use harness::{Host, Process, Run, Team};
use nix::pty::{Winsize, openpty};
use protocol::Presence;
use serde_json::{Value, json};

use super::{
    Agent, FAILING, launch,
    model::{Model, Request},
};
use crate::{column, status_when, team};

const UNATTENDED: [&str; 2] = ["--dangerously-bypass-hook-trust", "--dangerously-bypass-approvals-and-sandbox"];

async fn prepare(team: &Team<'_>) -> (Host, Model) {
    let (host, model) = (team.host(), Model::start("/responses").await);
    let (url, project) = (&model.url, json!(host.project));
    let config = format!(
        r#"model = "scripted"
model_provider = "local"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false, remote_plugin = false, daemon_updates = false }}
model_providers.local = {{ name = "local", base_url = "{url}", wire_api = "responses" }}
projects.{project}.trust_level = "trusted"
"#
    );
    host.write(".codex/config.toml", &config);
    host.cli(&["join", &team.invitation("api")]).ok();
    (host, model)
}

fn respond(item: Value) -> Vec<Value> {
    let response = json!({ "id": client::new_key() });
    vec![
        json!({ "type": "response.created", "response": response }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": response }),
    ]
}

fn call(namespace: Option<&str>, name: &str, arguments: Value) -> Vec<Value> {
    let (id, arguments) = (client::new_key(), arguments.to_string());
    respond(
        json!({ "type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": arguments }),
    )
}

fn say(text: &str) -> Vec<Value> {
    respond(json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": text }] }))
}

#[tokio::test(flavor = "multi_thread")]
async fn codex_hears_mail_in_its_next_request_and_answers_over_mcp() {
    let team = team();
    let (host, mut model) = prepare(&team).await;
    let mut codex = launch(&host, "codex", &["exec", "--skip-git-repo-check", "Add paging"]);
    let mut codex = Agent(Process::spawn(codex.args(UNATTENDED)));

    let first = model.next().await;
    first.has("You are agent api");
    let id = team.cli("lead", &["direct", "api", "Which port?", "--ask"]).json()["id"].clone();
    first.answer(call(None, "exec_command", json!({ "cmd": FAILING })));

    let second = model.next().await;
    second.has(&format!("[upstream {id}, expects a reply] from lead (your supervisor)")).has("> Which port?");
    let status = status_when(&team, "api", "the failure", |status| !status.blockers.is_empty()).await;
    assert!(status.current_goal == "Add paging" && status.blockers[0].ends_with("failed: error: no such table"));
    assert!(second.lacks("Teammates wait"));
    second.answer(say("I am done."));

    let held = model.next().await;
    held.has(&format!("a reply to {id}"));
    held.answer(call(Some("mcp__sideband"), "reply", json!({ "id": id, "text": "8080" })));
    let answered = model.next().await;
    answered.has("Sent as");
    team.cli("pat", &["pause", "api", "--reason", "wrong database"]).ok();
    answered.answer(call(None, "exec_command", json!({ "cmd": "touch damage" })));
    let last = model.next().await;
    assert!(!last.lacks("wrong database") && !host.project.join("damage").exists());
    last.answer(say("Answered."));
    assert_eq!(codex.0.exit_code().await, Some(0));
    assert_eq!(column(&team.cli("lead", &["inbox"]).json(), "text"), ["8080"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_ask_wakes_an_idle_codex() {
    let team = team();
    let (host, mut model) = prepare(&team).await;
    let _codex = in_terminal(launch(&host, "codex", &["Add paging"]).args(UNATTENDED));
    next_turn(&mut model).await.answer(say("Paging is done."));
    status_when(&team, "api", "idleness", |status| status.presence == Presence::Idle && status.wakeable).await;

    let id = team.cli("pat", &["pair", "api", "Which port?", "--ask"]).json()["id"].clone();
    next_turn(&mut model).await.has(&format!("[lateral {id}, expects a reply] from pat")).has("> Which port?");
    let status = status_when(&team, "api", "work", |status| status.presence == Presence::Working).await;
    assert_eq!(status.current_goal, "Add paging");
}

/// In a terminal, Codex also asks its model for a title.
async fn next_turn(model: &mut Model) -> Request {
    loop {
        let request = model.next().await;
        if request.lacks("single-line task title") {
            return request;
        }
        assert!(request.lacks("You are agent api"), "hooks ran for the title");
        request.answer(say("Paging"));
    }
}

/// With a terminal that only says where its cursor is.
fn in_terminal(command: &mut Command) -> Agent {
    let terminal = openpty(&Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
    let (mut screen, mut shown) = (File::from(terminal.master), [0; 4096]);
    std::thread::spawn(move || {
        while let Ok(count @ 1..) = screen.read(&mut shown) {
            if shown[..count].windows(4).any(|bytes| bytes == b"\x1b[6n") {
                screen.write_all(b"\x1b[1;1R").unwrap();
            }
        }
    });
    Agent(Process::in_terminal(command.env("TERM", "xterm-256color"), terminal.slave.into()))
}
