//! Each stated limit, against services that are allowed little memory.

use std::{path::Path, time::Duration};

use futures::{SinkExt, StreamExt, stream};
use harness::{Process, Stack, binary, eventually, soon};
use protocol::{
    Action, ClaimRequest, Draft, NewTask, Release, Verb,
    api::{ListQuery, LogQuery},
};
use reqwest::{Body, Client};
use serde_json::json;
use tokio_tungstenite::tungstenite::{Message, client::IntoClientRequest};

use crate::TEAM;

const MIB: usize = 1 << 20;
/// Of private writable address space, which includes every thread's stack.
const CAP_KIB: usize = 1 << 20;
/// Half of the largest object, which must therefore be streamed.
const MOST_RESIDENT_KIB: usize = 512 << 10;

/// A body of no stated length.
fn endless(mebibytes: usize) -> Body {
    let chunk = axum::body::Bytes::from(vec![b' '; MIB]);
    Body::wrap_stream(stream::repeat(chunk).take(mebibytes).map(Ok::<_, std::io::Error>))
}

struct Capped(Process);

impl Capped {
    fn serve(stack: &Stack, arguments: &[&str]) -> Self {
        let mut shell = harness::sideband(Path::new("sh"));
        shell.args(["-c", &format!(r#"ulimit -d {CAP_KIB} && exec "$0" serve "$@""#)]).arg(binary());
        shell.args(arguments).arg("--dir").arg(&stack.dir);
        // The allocator would otherwise reserve the whole cap at once, and a machine with many cores has many stacks.
        Self(Process::spawn(shell.env("MIMALLOC_ARENA_RESERVE", "32M").env("TOKIO_WORKER_THREADS", "2")))
    }

    /// With its URL, once it is ready.
    async fn gateway(stack: &Stack) -> (Self, String) {
        let address = format!("127.0.0.1:{}", Stack::unused_port());
        let (gateway, url) = (Self::serve(stack, &["gateway", "--listen", &address]), format!("http://{address}"));
        let admin = client::Client::new(&url, &stack.setting("admin_token")).unwrap();
        eventually("the gateway", async || admin.ready().await.ok()).await;
        (gateway, url)
    }

    fn assert_stayed_small(&self) {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.child.id())).unwrap();
        let peak =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok());
        assert!(peak.is_some_and(|peak: usize| peak < MOST_RESIDENT_KIB), "{peak:?} KiB");
    }
}

/// How many of the actions are accepted, and why the last of the others is refused.
async fn submit_all(member: &client::Client, actions: impl Iterator<Item = Action>) -> (usize, String) {
    let (pipeline, mut pending) = (member.pipeline().await.unwrap(), Vec::new());
    for action in actions {
        pending.push(pipeline.submit(action).await);
    }
    let (mut accepted, mut cause) = (0, String::new());
    for verdict in pending {
        match soon("a verdict", verdict).await {
            Ok(_) => accepted += 1,
            Err(error) => cause = error.to_string(),
        }
    }
    (accepted, cause)
}

#[tokio::test]
async fn a_team_holds_all_that_it_may_and_no_more() {
    let stack = Stack::start(&["--without", "router"]);
    let router = Capped::serve(&stack, &["router"]);
    let team = stack.team("agents: [a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10]");
    let (gateway, url) = Capped::gateway(&stack).await;
    let member = |name: &str| client::Client::new(&url, &team.token(name)).unwrap();
    let assert_stops_at = async |name: &str, most: usize, cause: &str, action: &dyn Fn(usize) -> Action| {
        let (accepted, refusal) = submit_all(&member(name), (0..=most).map(action)).await;
        assert!(accepted == most && refusal.contains(cause), "{accepted} of {most}; {refusal}");
    };

    let claim = |paths| Action::Claim(ClaimRequest { paths, ..ClaimRequest::default() });
    assert_stops_at("a0", 128, "128 of them globs", &|number| claim(vec![format!("globs/{number}/*.rs")])).await;
    member("a0").act(&Action::Release(Release::default())).await.unwrap();
    for agent in 0..=10 {
        let paths = |lot| Vec::from_iter((0..250).map(|file| format!("{agent}/{lot}/{file}/{}", "x".repeat(500))));
        let cause = if agent < 9 { "at most 1000 paths" } else { "at most 10000 claimed paths" };
        assert_stops_at(&format!("a{agent}"), if agent < 10 { 4 } else { 0 }, cause, &|lot| claim(paths(lot))).await;
    }

    let task = |number| Action::AddTask(NewTask { goal: format!("Task {number}"), ..NewTask::default() });
    assert_stops_at("owner", 10_000, "at most 10000 open tasks", &task).await;

    let alerts = (0..2010).map(|number| Action::Send(Draft::new(Verb::Alert, format!("Alert {number}"))));
    assert_eq!(submit_all(&member("a1"), alerts).await, (2010, String::new()));
    assert_eq!(member("owner").alerts(&ListQuery::default()).await.unwrap().len(), 2000);

    let (reader, mut readings) = (member("a2"), Vec::new());
    let follow = LogQuery { follow: Some(true), after: Some(i64::MAX), ..LogQuery::default() };
    for _ in 0..16 {
        readings.push(reader.log(&follow).await.unwrap());
    }
    assert!(reader.log(&follow).await.is_err_and(|error| error.to_string().contains("at most 16 readings")));

    [router, gateway].iter().for_each(Capped::assert_stayed_small);
}

#[tokio::test]
async fn what_is_past_a_limit_is_refused_by_name_and_the_largest_object_passes() {
    let stack = Stack::start(&[]);
    let (team, (gateway, url)) = (stack.team(TEAM), Capped::gateway(&stack).await);
    let (http, token, admin) = (Client::new(), team.token("api"), stack.setting("admin_token"));

    let nested =
        |depth| format!(r#"{{"verb": "report", "text": "x", "payload": {}{}}}"#, "[".repeat(depth), "]".repeat(depth));
    let many = |count: usize| Vec::from_iter((0..count).map(|number| format!("n{number}")));
    let laughs = (1..30).fold("a0: &a0 [x]\n".to_owned(), |file, at| {
        format!("{file}a{at}: &a{at} [{}]\n", vec![format!("*a{}", at - 1); 9].join(","))
    });
    let bomb = format!(
        "agents: [a]\nchannels:\n- name: c\n  events:\n  - name: e\n    schema:\n{}",
        String::from_iter(laughs.lines().map(|line| format!("      {line}\n")))
    );
    for (path, body, limit) in [
        ("messages", nested(65), "max-json-depth"),
        ("messages", nested(400_000), "max-json-depth"),
        ("admin/teams", json!({ "yaml": format!("agents: [{}]", many(1001).join(",")) }).to_string(), "max-members"),
        ("admin/teams", json!({ "yaml": bomb }).to_string(), "budget"),
        ("commands", json!({ "claim": { "paths": many(100_000) } }).to_string(), "256"),
        ("commands", json!({ "claim": { "paths": ["x".repeat(513)] } }).to_string(), "512"),
        ("commands", json!({ "add_task": { "goal": "x".repeat(70_000), "gate": true } }).to_string(), "65536"),
        ("commands", json!({ "announce": { "capabilities": Vec::from_iter(many(33).iter().map(|name| json!({ "name": name }))) } }).to_string(), "32"),
        ("memory", json!({ "units": [{ "text": "x".repeat(70_000) }] }).to_string(), "65536"),
        ("memory", json!({ "units": vec![json!({ "text": "x" }); 257] }).to_string(), "256"),
        ("memory", json!({ "units": [{ "text": "x", "tags": many(65) }] }).to_string(), "64"),
        ("memory", json!({ "units": [{ "text": "x", "topic": "x".repeat(257) }] }).to_string(), "256"),
        ("memory", json!({ "units": [{ "text": "x", "based_on": ["x".repeat(2049)] }] }).to_string(), "2048"),
        ("memory/reuse", json!({ "question": "x".repeat(70_000) }).to_string(), "65536"),
        ("memory/search", json!({ "query": "x".repeat(9000) }).to_string(), "8192"),
        ("memory/search", json!({ "limit": 101 }).to_string(), "100"),
        ("inbox/take?wait=3601", String::new(), "3600"),
    ] {
        let request = http.post(format!("{url}/v1/{path}")).bearer_auth(if path.starts_with("admin") { &admin } else { &token });
        let response = request.body(body).send().await.unwrap();
        let (status, text) = (response.status(), response.text().await.unwrap());
        assert!(status.is_client_error() && text.to_lowercase().contains(limit), "{path}: {status} {text}");
    }

    let keyed = http.post(format!("{url}/v1/messages")).bearer_auth(&token).header("idempotency-key", "k".repeat(129));
    let refusal = keyed.json(&Draft::new(Verb::Report, "x")).send().await.unwrap().text().await.unwrap();
    assert!(refusal.contains("at most 128 bytes"), "{refusal}");

    let post = |path: &str, body| {
        http.post(format!("{url}/v1/{path}")).bearer_auth(&token).body(body).timeout(Duration::from_secs(600)).send()
    };
    for (path, mebibytes) in [("messages", 4096), ("objects", 1100)] {
        // The gateway hangs up on the rest, often before its refusal can be read.
        assert!(post(path, endless(mebibytes)).await.ok().is_none_or(|response| response.status() == 413), "{path}");
    }
    assert!(post("objects", endless(1024)).await.unwrap().text().await.unwrap().contains("1073741824"));

    let mut request = format!("{}/v1/stream", url.replacen("http", "ws", 1)).into_client_request().unwrap();
    request.headers_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
    let (mut socket, _) = tokio_tungstenite::connect_async(request).await.unwrap();
    drop(socket.send(Message::text(" ".repeat(40 * MIB))).await);
    assert!(!matches!(soon("its end", socket.next()).await, Some(Ok(Message::Text(_)))));

    client::Client::new(&url, &token).unwrap().send(&Draft::new(Verb::Report, "still serving")).await.unwrap();
    gateway.assert_stayed_small();
}
