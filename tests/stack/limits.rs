//! Each stated limit, against a gateway that is allowed little memory.

use std::{path::Path, time::Duration};

use futures::{SinkExt, StreamExt, stream};
use harness::{Process, Stack, binary, eventually, soon};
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

#[tokio::test]
async fn what_is_past_a_limit_is_refused_by_name_and_the_largest_object_passes() {
    let (stack, address) = (Stack::start(&[]), format!("127.0.0.1:{}", Stack::unused_port()));
    let (team, mut capped) = (stack.team(TEAM), harness::sideband(Path::new("sh")));
    capped.args(["-c", &format!(r#"ulimit -d {CAP_KIB} && exec "$0" serve gateway --listen {address} --dir "$1""#)]);
    // The allocator would otherwise reserve the whole cap at once, and a machine with many cores has many stacks.
    let gateway = Process::spawn(
        capped.args([&binary(), &stack.dir]).env("MIMALLOC_ARENA_RESERVE", "32M").env("TOKIO_WORKER_THREADS", "2"),
    );
    let (http, url, token, admin) =
        (Client::new(), format!("http://{address}"), team.token("api"), stack.setting("admin_token"));
    let api = client::Client::new(&url, &token).unwrap();
    eventually("the gateway", async || api.ready().await.ok()).await;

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
        ("commands", json!({ "add_task": { "goal": "x".repeat(70_000), "gate": true } }).to_string(), "65536"),
        ("commands", json!({ "announce": { "capabilities": Vec::from_iter(many(33).iter().map(|name| json!({ "name": name }))) } }).to_string(), "32"),
        ("memory", json!({ "units": [{ "text": "x".repeat(70_000) }] }).to_string(), "65536"),
        ("memory", json!({ "units": vec![json!({ "text": "x" }); 257] }).to_string(), "256"),
        ("memory/search", json!({ "query": "x".repeat(9000) }).to_string(), "8192"),
        ("memory/search", json!({ "limit": 101 }).to_string(), "100"),
        ("inbox/take?wait=3601", String::new(), "3600"),
    ] {
        let request = http.post(format!("{url}/v1/{path}")).bearer_auth(if path.starts_with("admin") { &admin } else { &token });
        let response = request.body(body).send().await.unwrap();
        let (status, text) = (response.status(), response.text().await.unwrap());
        assert!(status.is_client_error() && text.to_lowercase().contains(limit), "{path}: {status} {text}");
    }

    let post = |path: &str, body| {
        http.post(format!("{url}/v1/{path}")).bearer_auth(&token).body(body).timeout(Duration::from_secs(600)).send()
    };
    for (path, mebibytes) in [("messages", 4096), ("objects", 1100)] {
        // The gateway hangs up on the rest, often before its refusal can be read.
        assert!(post(path, endless(mebibytes)).await.ok().is_none_or(|response| response.status() == 413), "{path}");
    }
    assert!(post("objects", endless(1024)).await.unwrap().text().await.unwrap().contains("1073741824"));

    let mut request = format!("ws://{address}/v1/stream").into_client_request().unwrap();
    request.headers_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
    let (mut socket, _) = tokio_tungstenite::connect_async(request).await.unwrap();
    drop(socket.send(Message::text(" ".repeat(40 * MIB))).await);
    assert!(!matches!(soon("its end", socket.next()).await, Some(Ok(Message::Text(_)))));

    api.send(&protocol::Draft::new(protocol::Verb::Report, "still serving")).await.unwrap();
    let status = std::fs::read_to_string(format!("/proc/{}/status", gateway.child.id())).unwrap();
    let peak: usize =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok()).unwrap();
    assert!(peak < MOST_RESIDENT_KIB, "{peak} KiB");
}
