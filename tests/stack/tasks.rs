//! Tasks, gates, dispatch and triggers.

use harness::{Process, Run, Stack};
use serde_json::json;

use crate::{TEAM, boundary, column, context, id_of, mail_with, team};

#[tokio::test]
async fn a_breakdown_flows_through_a_gate_and_the_log_says_why() {
    let team = team();
    team.cli("chief", &["direct", "lead", "Ship paging"]).ok();
    team.cli("lead", &["inbox"]).ok();
    let plan = "\u{feff}- {name: ship, goal: Ship it, to: web, after: [build], gate: true}\r\n- {name: build, goal: Build it, to: api}\r\n";
    let add = |plan: &str| {
        team.cli("lead", &["task", "add", "--file", &team.stack.write(&format!("{}-plan.yaml", team.name), plan)])
    };
    add(&plan.replace("to: api", "to: api, after: [ship]")).refused("cycle");
    add(&plan.replace("to: web", "to: pat")).refused("the 1 before it are cancelled");
    team.cli("api", &["inbox"]).ok();
    let ids = add(plan).json()["ids"].take();
    let (build, ship) = (ids["build"].to_string(), ids["ship"].to_string());

    assert!(boundary(&team, "api").starts_with(&format!("[upstream {build}, task {build}, expects an ack] from lead")));
    assert!(team.cli("api", &["task", "take"]).ok().contains("> Build it"));
    assert!(team.cli("api", &["brief"]).ok().contains(&format!("{build} (taken) \"Build it\"")));
    team.cli("api", &["task", "done", &build, "Built", "--output", r#"{"pages": 3}"#]).ok();
    team.cli("web", &["task", "accept", &build]).refused("only lead");
    team.cli("lead", &["task", "accept", &build]).ok();

    mail_with(&team, "chief", "needs a human's approval").await;
    let mut waiting = Process::spawn(&mut team.cli("web", &["wait", &ship]));
    team.cli("lead", &["approve", &ship]).refused("only a human");
    team.cli("web", &["task", "check", &ship]).refused("not approved");
    team.cli("chief", &["approve", &ship]).ok();
    assert_eq!(waiting.exit_code().await, Some(0));
    team.cli("api", &["task", "check", &ship]).ok();
    assert_eq!(
        column(&team.cli("chief", &["task", "list", "--all"]).json(), "state"),
        ["cancelled", "accepted", "assigned"]
    );

    let order = team.cli("web", &["inbox"]).json()[0]["id"].to_string();
    let why = team.cli("chief", &["log", "--why", &order]).ok();
    assert!(why.find("> Ship paging").unwrap() < why.find("> Ship it").unwrap(), "{why}");
    assert!(!team.cli("web", &["log", "--why", &order]).ok().contains("Ship paging"));
}

#[test]
fn a_task_finds_its_capability_by_name_or_by_meaning() {
    let team = team();
    let schema = r#"{"type": "object", "required": ["text"]}"#;
    team.cli(
        "api",
        &[
            "capability",
            "add",
            "translation",
            "--description",
            "Translates text between languages",
            "--input-schema",
            schema,
        ],
    )
    .ok();
    team.cli("web", &["capability", "add", "sql_tuning", "--description", "Speeds up slow database queries"]).ok();
    assert_eq!(column(&team.cli("pat", &["capability", "list"]).json(), "name"), ["translation", "sql_tuning"]);

    let add =
        |capability, input| team.cli("lead", &["task", "add", "job", "--capability", capability, "--input", input]);
    add("translation", "{}").refused("\"text\" is a required property");
    for (capability, agent) in
        [("Translation", "api"), ("turn this into French", "api"), ("optimise a Postgres query", "web")]
    {
        assert_eq!(add(capability, r#"{"text": "hi"}"#).json()["assignee"], agent, "{capability}");
    }
    add("bake a cake", "{}").refused("no agent below lead offers");
}

#[tokio::test]
async fn triggers_give_tasks_on_a_result_and_on_a_status() {
    let team = Stack::shared().team(&format!(
        "{TEAM}triggers:
  - {{name: test, on: task_done, when: 'agent == \"api\" && confidence > 0.8', as: lead, to: web, task: Test it}}
  - {{name: help, on: status, when: 'agent == \"api\" && presence == \"blocked\"', as: lead, to: web, task: Help api}}"
    ));
    let id = id_of(team.cli("lead", &["task", "add", "Build it", "--to", "api"]));
    team.cli("api", &["status", "--confidence", "0.9"]).ok();
    team.cli("api", &["task", "done", &id]).ok();
    assert_eq!(mail_with(&team, "web", "Test it").await[0]["from"], "lead");
    team.cli("api", &["status", "--blocker", "no schema"]).ok();
    assert_eq!(mail_with(&team, "web", "Help api").await.len(), 1);
}

#[tokio::test]
async fn a_dead_workers_task_and_claim_pass_on_and_its_late_result_is_refused() {
    let team = Stack::shared().team(&format!("{TEAM}limits: {{grace_seconds: 1}}"));
    let id = id_of(team.cli("lead", &["task", "add", "Build it"]));
    context(&team, "api", "SessionStart", json!({}));
    for command in [&["task", "take", &id][..], &["claim", "db:staging"]] {
        team.cli("api", command).ok();
    }
    context(&team, "api", "SessionEnd", json!({}));
    mail_with(&team, "lead", "back in the pool").await;
    for command in [&["task", "take", &id][..], &["claim", "db:staging"], &["task", "done", &id, "web's result"]] {
        team.cli("web", command).ok();
    }
    team.cli("api", &["task", "done", &id, "late"]).refused("cannot hand it in");
    assert_eq!(team.cli("lead", &["task", "show", &id]).json()["note"], "web's result");
}
