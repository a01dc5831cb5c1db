use harness::{Run, soon};
use protocol::{Activity, Source, Status};
use serde_json::json;

use crate::{example, name, team};

#[tokio::test]
async fn a_status_reaches_the_board_and_every_stream() {
    let team = team();
    team.cli("api", &["status", "--goal", "订单 API", "--progress", "40%", "--blocker", "no schema"]).ok();
    team.cli("web", &["status", "--goal", "- pages", "--next=--release"]).ok();
    team.cli("api", &["status", "--blocker", ""]).ok();

    let board = team.cli("lead", &["board"]).json();
    assert_eq!(crate::column(&board, "agent"), ["api", "lead", "web"]);
    let api = &board[0];
    assert_eq!(
        [&api["current_goal"], &api["progress"], &api["blockers"]],
        [&json!("订单 API"), &json!("40%"), &json!([])]
    );

    // As a dashboard would, with a read-only credential.
    let viewer = bus::Bus::attach(team.kafka_settings("chief", &["--read-only"])).await.unwrap();
    for (topic, expected) in [
        (team.topics.agent_status(&name("web")), &["web 1"][..]),
        (team.topics.group_status(&name("builders")), &["api 1", "api 2"]),
        (team.topics.all_status(), &["api 1", "web 1", "api 2"]),
        (team.topics.board(), &["api 1", "web 1", "api 2"]),
    ] {
        let (statuses, _) = soon(&topic, viewer.history::<Status>(&topic)).await.unwrap();
        let seen: Vec<_> = statuses.iter().map(|status| format!("{} {}", status.agent, status.version)).collect();
        assert_eq!(seen, expected, "{topic}");
    }
}

#[tokio::test]
async fn a_replayed_transcript_gives_goal_and_progress_and_leaks_no_password() {
    let team = team();
    team.cli("api", &["replay", &example("session.jsonl")]).ok();
    let api = &team.cli("lead", &["board"]).json()[0];
    assert_eq!([&api["current_goal"], &api["progress"]], ["Add paging to the list of orders", "1/3 steps done"]);
    assert!(api["blockers"][0].as_str().unwrap().contains("expected 3 orders, got 4"));

    let topic = team.topics.source(&name("api"), Source::Activity);
    let in_kafka = format!("{:?}", team.stack.bus().await.history::<Activity>(&topic).await.unwrap().0);
    assert!(in_kafka.contains("DB_PASSWORD=[masked]") && !in_kafka.contains("not-a-real-one"));
    team.cli("api", &["replay", &example("team.yaml")]).refused("line 1 is not");
}
