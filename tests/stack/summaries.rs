//! A model's wording of statuses, on a summarizer of its own.

use axum::{Json, Router, http::HeaderMap, routing::post};
use harness::{Stack, eventually};
use protocol::{StatusUpdate, Step};
use serde_json::{Value, json};

use crate::status_when;

/// Does what the goal that it is shown says.
async fn model(headers: HeaderMap, Json(request): Json<Value>) -> Json<Value> {
    assert_eq!((&request["model"], headers["authorization"].to_str().unwrap()), (&json!("tiny"), "Bearer key"));
    let content = match request["messages"][1]["content"].as_str().unwrap() {
        record if record.contains("hang") => std::future::pending().await,
        record if record.contains("babble") => "As a language model, I cannot.",
        _ => "```json\n{\"current_goal\": \"Worded goal\", \"next_intent\": \"Worded step\"}\n```",
    };
    Json(json!({ "choices": [{ "message": { "role": "assistant", "content": content } }] }))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_model_words_statuses_and_when_it_fails_the_rules_stand() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/v1/chat/completions", post(model))).into_future());
    let stack = Stack::start(&["--summary-url", &url, "--summary-model", "tiny", "--summary-api-key", "key"]);
    let team = stack.team("agents: [slow, confused, fluent, explicit]");

    let stated = StatusUpdate { current_goal: Some("My own words".into()), ..StatusUpdate::default() };
    team.client("explicit").set_status(stated).await.unwrap();
    for (member, prompt) in [("slow", "hang"), ("confused", "babble"), ("fluent", "add paging"), ("explicit", "sort")] {
        team.client(member).publish([Step::prompt(prompt)]).await.unwrap();
    }
    for (member, goal) in [("fluent", "Worded goal"), ("explicit", "My own words")] {
        let status = status_when(&team, member, "the wording", |status| status.next_intent == "Worded step").await;
        assert_eq!(status.current_goal, goal);
    }
    let has_failed = async || std::fs::read_to_string(stack.dir.join("sideband.log")).unwrap().find("no JSON object");
    eventually("the failure", has_failed).await;
    for (member, goal) in [("slow", "hang"), ("confused", "babble")] {
        assert_eq!(status_when(&team, member, "its status", |_| true).await.current_goal, goal);
    }
}
