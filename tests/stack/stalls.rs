//! Overdue asks, deadlocks, loops, and a human's pause.

use harness::{Process, Run, Stack};
use protocol::{Draft, Verb, api::InboxQuery};
use serde_json::json;

use crate::{TEAM, answer, bash, context, id_of, mail_with, team};

#[tokio::test]
async fn a_target_that_does_not_ack_is_reminded_and_then_escalated() {
    let team = Stack::shared().team(&TEAM.replace(
        "subscribes: [api]",
        "subscribes: []\n    events: [{name: interface_changed, requires: ack, within: 3s}]",
    ));
    let id = id_of(team.cli("lead", &["post", "design", "v2", "--type", "interface_changed", "--to", "api,web"]));
    team.cli("api", &["ack", &id]).ok();
    assert!(team.cli("lead", &["receipts", &id]).ok().contains("web: stored, and its answer is missing"));
    let counts = [
        mail_with(&team, "chief", "from web").await,
        mail_with(&team, "lead", "from web").await,
        mail_with(&team, "web", "Reminder").await,
    ];
    assert_eq!(counts.map(|mail| mail.len()), [1, 1, 2]);
}

#[tokio::test]
async fn a_cycle_of_a_reply_a_claim_and_a_task_is_named_and_one_member_goes_on() {
    let team = Stack::shared()
        .team("agents: [lead, {name: a, supervisor: lead}, {name: b, supervisor: lead}, {name: c, supervisor: lead}]");
    let first = id_of(team.cli("lead", &["task", "add", "first", "--to", "a"]));
    team.cli("a", &["task", "take"]).ok();
    team.cli("lead", &["task", "add", "second", "--to", "c", "--after", &first]).ok();
    team.cli("c", &["claim", "db:main"]).ok();
    let queued = Process::spawn(&mut team.cli("b", &["claim", "db:main", "--wait"]));
    queued.says("Queued").await;
    let question = id_of(team.cli("a", &["tell", "b", "Which port?", "--ask"]));
    team.cli("a", &["wait", &question]).refused("in a deadlock");

    let alert = mail_with(&team, "lead", "Deadlock").await.remove(0);
    let cycle = format!("b waits for c's claim, c waits for a's task {first}, a waits for b's reply to {question}");
    assert!(alert["severity"] == "critical" && alert["text"].as_str().unwrap().contains(&cycle), "{alert}");
    mail_with(&team, "a", "best assumption").await;
}

#[tokio::test]
async fn open_questions_become_a_deadlock_only_when_both_end_their_turns_or_block() {
    for blocks in [false, true] {
        let team = team();
        for (from, to) in [("api", "web"), ("web", "api")] {
            team.cli(from, &["tell", to, "Which port?", "--ask"]).ok();
        }
        let _waiting = ["api", "web"].map(|agent| {
            team.cli(agent, &["inbox"]).ok();
            if !blocks {
                context(&team, agent, "PreToolUse", bash("make"));
            }
            assert!(!team.admin(&["waits"]).ok().contains(&format!("{agent} waits")));
            if !blocks {
                context(&team, agent, "Stop", json!({ "stop_hook_active": true }));
            }
            blocks.then(|| Process::spawn(&mut team.cli(agent, &["inbox", "--wait", "90"])))
        });
        assert_eq!(mail_with(&team, "lead", "Deadlock").await.len(), 1);
    }
}

#[tokio::test]
async fn failure_notices_in_a_ring_are_cut_and_a_human_gets_one_alert() {
    let team = Stack::shared().team("agents: [a, b, c]");
    team.cli("a", &["tell", "b", "the deploy failed"]).ok();
    let mut refusal = None;
    for (agent, next) in [("b", "c"), ("c", "a"), ("a", "b")].into_iter().cycle().take(30) {
        let client = team.client(agent);
        let id = client.take(&InboxQuery::default()).await.unwrap().messages[0].id;
        client.mark_shown(&[id]).await.unwrap();
        refusal = client.send(&Draft::new(Verb::Tell, format!("Could not handle message {id}")).to(next)).await.err();
        if refusal.is_some() {
            break;
        }
    }
    assert!(refusal.unwrap().message.contains("loop"));
    let alerts = mail_with(&team, "owner", "A loop was cut").await;
    assert_eq!(alerts.len(), 1);
    assert!(team.cli("owner", &["log", "--why", &alerts[0]["id"].to_string()]).ok().contains("> the deploy failed"));
}

#[test]
fn a_paused_agents_next_tool_call_is_refused_until_it_is_resumed() {
    let team = team();
    let before_tool =
        |agent| answer(team.hook(agent, "claude"), "PreToolUse", bash("rm -r data"))["hookSpecificOutput"].take();
    team.cli("lead", &["pause", "api"]).refused("only a human");
    team.cli("pat", &["pause", "api", "--reason", "wrong database"]).ok();
    let refusal = before_tool("api");
    assert!(
        refusal["permissionDecision"] == "deny"
            && refusal["permissionDecisionReason"].as_str().unwrap().contains("wrong database")
    );
    assert!(before_tool("web").is_null());
    assert!(team.cli("lead", &["direct", "api", "go on"]).ok().contains("api is paused by pat"));
    assert!(answer(team.hook("api", "claude"), "Stop", json!({})).is_null());

    team.cli("chief", &["pause", "--all"]).ok();
    assert_eq!(before_tool("web")["permissionDecision"], "deny");
    team.cli("chief", &["resume", "--all"]).ok();
    assert!(before_tool("api").is_null() && crate::boundary(&team, "api").contains("no longer paused"));
}
