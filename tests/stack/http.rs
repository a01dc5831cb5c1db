//! The gateway as a client without the SDK meets it.

use futures::{SinkExt, StreamExt};
use harness::{Run, soon};
use reqwest::{Client, Method};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{Message, client::IntoClientRequest};

use crate::team;

fn references(json: &Value) -> Vec<&str> {
    match json {
        Value::Object(object) => {
            json["$ref"].as_str().into_iter().chain(object.values().flat_map(references)).collect()
        }
        Value::Array(array) => array.iter().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

#[tokio::test]
async fn the_openapi_description_is_whole_and_only_probes_and_routes_with_their_own_secret_are_open() {
    let team = team();
    team.cli("api", &["report", "counted"]).ok();
    let url = team.stack.url();
    let api: Value = reqwest::get(format!("{url}/openapi.json")).await.unwrap().json().await.unwrap();
    for reference in references(&api) {
        assert!(api.pointer(&reference[1..]).is_some(), "{reference} is not defined");
    }
    let mut open = Vec::new();
    for (path, operations) in api["paths"].as_object().unwrap() {
        for method in operations.as_object().unwrap().keys() {
            let method: Method = method.to_uppercase().parse().unwrap();
            let response =
                Client::new().request(method, url.clone() + &path.replace("{id}", "1")).send().await.unwrap();
            open.extend((response.status() != 401).then_some(path.as_str()));
        }
    }
    open.sort();
    assert_eq!(open, ["/healthz", "/metrics", "/readyz", "/v1/join", "/v1/session"]);

    let metrics = reqwest::get(format!("{url}/metrics")).await.unwrap().text().await.unwrap();
    assert!(metrics.contains(r#"sideband_commands_total{verdict="accepted"}"#), "{metrics}");
    assert!(metrics.contains(r#"sideband_http_requests_total{route="/v1/messages",status="200"}"#), "{metrics}");
}

#[tokio::test]
async fn a_bad_request_is_refused_with_its_cause() {
    let team = team();
    for (path, body, status, cause) in [
        (
            "messages",
            r#"{"verb": "tell", "to": ["web"], "text": "x", "from": "pat"}"#.into(),
            400,
            "unknown field \"from\"",
        ),
        ("messages", r#"{"verb": "send", "text": "x"}"#.into(), 400, "unknown variant `send`"),
        ("messages", r#"{"verb": "direct", "to": ["web"], "text": "x"}"#.into(), 403, "does not supervise"),
        (
            "messages",
            format!(r#"{{"verb": "report", "text": "x", "payload": {}{}}}"#, "[".repeat(9999), "]".repeat(9999)),
            413,
            "max-json-depth",
        ),
        ("messages", " ".repeat((1 << 20) + 1), 413, "max-command-bytes"),
        ("board", String::new(), 405, "does not take POST"),
        ("messages/x/ack", String::new(), 400, "Cannot parse"),
        ("inbox/take?wait=-1", String::new(), 400, "wait must be"),
        ("inbox/take?knid=peer", String::new(), 400, "knid"),
    ] {
        let request = Client::new().post(format!("{}/v1/{path}", team.stack.url())).bearer_auth(team.token("api"));
        let response = request.body::<String>(body).send().await.unwrap();
        assert_eq!(response.status(), status, "{cause}");
        let message = response.json::<Value>().await.unwrap()["error"]["message"].take();
        assert!(message.as_str().unwrap().contains(cause), "{message}");
    }
}

#[tokio::test]
async fn one_websocket_carries_commands_verdicts_and_mail() {
    let team = team();
    let mut request = format!("{}/v1/stream", team.stack.url().replace("http", "ws")).into_client_request().unwrap();
    request.headers_mut().insert("authorization", format!("Bearer {}", team.token("api")).parse().unwrap());
    let (mut socket, _) = tokio_tungstenite::connect_async(request).await.unwrap();
    let report = json!({"key": "b", "action": {"send": {"verb": "report", "text": "hi"}}});
    for frame in [json!({"key": "a", "action": "fly"}), report] {
        socket.send(Message::text(frame.to_string())).await.unwrap();
    }
    let mut frames = socket.map(Result::unwrap).filter(|frame| std::future::ready(frame.is_text()));
    let mut next =
        async || serde_json::from_slice::<Value>(&soon("a frame", frames.next()).await.unwrap().into_data()).unwrap();
    assert_eq!(next().await["refused"]["key"], "a");
    let accepted = next().await["accepted"].take();
    assert_eq!(accepted["key"], "b");
    team.cli("lead", &["reply", &accepted["id"].to_string(), "hello"]).ok();
    assert_eq!(next().await["message"]["kind"], "upstream");
}
