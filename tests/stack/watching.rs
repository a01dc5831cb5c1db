//! Statuses that reach a watcher unasked, and who may see them.

use harness::{Process, Run, Stack, eventually};
use protocol::{Draft, StatusUpdate, Verb};
use serde_json::json;

use crate::{answer, boundary, column, team};

#[tokio::test]
async fn a_newer_status_replaces_an_unread_one_and_tiers_choose_what_is_heard() {
    let team = team();
    for progress in ["10%", "20%", "30%"] {
        team.cli("api", &["status", "--goal", "paging", "--progress", progress]).ok();
    }
    assert_eq!(boundary(&team, "lead"), "[status api] goal \"paging\"; progress \"30%\"\n");
    assert_eq!([boundary(&team, "lead"), boundary(&team, "web")], ["", ""]);

    assert_eq!(team.cli("web", &["watch", "builders", "--tier", "blocker"]).json(), json!({ "api": "blocker" }));
    let following = Process::spawn(&mut team.cli("web", &["watch", "--follow"]));
    following.says("30%").await;
    team.cli("api", &["status", "--progress", "40%"]).ok();
    assert_eq!(boundary(&team, "web"), "");
    team.cli("api", &["status", "--blocker", "no schema"]).ok();
    assert!(boundary(&team, "web").contains("blocker \"no schema\""));
    following.says("no schema").await;
    assert!(!following.output().contains("40%"));

    team.cli("web", &["watch", "api", "--off"]).ok();
    team.cli("api", &["status", "--blocker", ""]).ok();
    assert_eq!(boundary(&team, "web"), "");
    team.cli("web", &["watch", "buidlers"]).refused("builders");
    assert_eq!(column(&team.cli("web", &["history", "api", "--tier", "blocker"]).json(), "change").len(), 2);
}

#[tokio::test]
async fn eight_idle_workers_do_not_wake_their_lead_and_take_one_line() {
    let workers: Vec<_> = (1..=8).map(|number| format!("w{number}")).collect();
    let listed: String = workers.iter().map(|name| format!("  - {{name: {name}, supervisor: lead}}\n")).collect();
    let team = Stack::shared().team(&format!("agents:\n  - lead\n{listed}"));
    for worker in workers.iter().cycle().take(24).map(|worker| team.client(worker)) {
        worker
            .set_status(StatusUpdate { current_action: Some("idle".into()), ..StatusUpdate::default() })
            .await
            .unwrap();
    }
    let stops = || answer(team.hook("lead", "claude"), "Stop", json!({ "stop_hook_active": false }));
    assert!(stops().is_null());
    assert_eq!(boundary(&team, "lead"), format!("[status {}] idle\n", workers.join(", ")));

    for worker in workers.iter().cycle().take(24) {
        team.client(worker).send(&Draft::new(Verb::Report, "Idle.")).await.unwrap();
    }
    assert!(stops().is_null());
    assert_eq!(boundary(&team, "lead").lines().count(), 1);
}

#[tokio::test]
async fn an_owner_is_warned_when_subscriptions_keep_overflowing() {
    let team = Stack::shared()
        .team("agents: [{name: api, channels: [noise]}, {name: web, channels: [noise]}]\nchannels: [{name: noise, subscribes: [api]}]");
    for _ in 0..40 {
        team.client("web").send(&Draft::post("noise", "word ".repeat(200))).await.unwrap();
    }
    for _ in 0..5 {
        assert!(boundary(&team, "api").contains("more unread"));
    }
    let warned = async || team.cli("owner", &["board"]).ok().contains("keep overflowing its budget").then_some(());
    eventually("the warning", warned).await;
}

#[tokio::test]
async fn a_command_can_be_made_to_act_only_on_the_status_that_its_sender_saw() {
    let team = team();
    let seen = team.cli("api", &["status", "--goal", "paging"]).json()["version"].to_string();
    team.cli("lead", &["direct", "api", "go on", "--if-version", &seen]).ok();
    team.cli("api", &["status", "--goal", "sorting", "--if-version", &seen]).ok();
    team.cli("api", &["status", "--goal", "lost", "--if-version", &seen]).refused("look again");
    team.cli("lead", &["direct", "api", "stale", "--if-version", &seen]).refused("look again");
    assert_eq!(column(&team.cli("api", &["inbox"]).json(), "text"), ["go on"]);
    assert_eq!(team.cli("api", &["status"]).json()["current_goal"], "sorting");
}

#[tokio::test]
async fn a_hidden_status_reaches_only_those_allowed_by_any_way() {
    let team = Stack::shared().team(
        "agents:\n  - {name: audit, visible_to: [legal]}\n  - {name: counsel, groups: [legal]}\n  - {name: web, watches: [all]}",
    );
    let mut view = team.client("web").observe().await.unwrap();
    team.cli("audit", &["status", "--goal", "the merger"]).ok();
    for allowed in ["owner", "counsel"] {
        assert!(team.cli(allowed, &["board"]).ok().contains("the merger"));
    }
    while view.status("audit").is_none() {
        harness::soon("a push", view.changed()).await.unwrap();
    }
    let web = team.client("web");
    for seen in [
        team.cli("web", &["board"]).json().to_string(),
        team.cli("web", &["log"]).ok(),
        team.cli("web", &["brief"]).ok(),
        boundary(&team, "web"),
        web.team_block(700).await.unwrap(),
        format!("{:?}", view.statuses()),
    ] {
        assert!(!seen.contains("merger"), "{seen}");
    }
    team.cli("web", &["history", "audit"]).refused("not visible");
    let kafka = team.kafka_settings("web", &[]);
    for topic in [team.topics.agent_status(&crate::name("audit")), team.topics.all_status(), team.topics.board()] {
        assert!(!crate::kafka::may_read(&kafka, &topic), "{topic}");
    }
}
