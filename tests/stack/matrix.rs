//! Every route and every tool, for every kind of caller. The topics are in `tests/python/test_topic_access.py`.

use std::collections::{BTreeMap, BTreeSet};

use harness::{Run, Stack, Team};
use reqwest::{Client, Method};
use serde_json::{Value, json};

use crate::{TEAM, column, get_json, team};

#[derive(Clone, Copy, Debug, PartialEq)]
enum For {
    Anyone,
    /// It takes a code or a secret of its own, for which no token will do.
    NoToken,
    Admin,
    /// The admin, and any member of any team.
    Known,
    /// Any member, and the admin. An outsider names this team, and is refused.
    Readers,
    Members,
    /// Members whose token is not read-only.
    Actors,
    /// Agents with `outside: true`, which no other route admits.
    Partners,
}

/// Each with a body that is valid, so that only access can be what refuses it.
const ROUTES: &[(For, &str, &str)] = &[
    (For::Anyone, "GET /healthz", ""),
    (For::Anyone, "GET /metrics", ""),
    (For::Anyone, "GET /readyz", ""),
    (For::NoToken, "POST /v1/join", r#"{"code": "x"}"#),
    (For::NoToken, "POST /v1/session", r#"{"code": "x"}"#),
    (For::NoToken, "POST /v1/webhooks/{team}/{name}", "{}"),
    (For::Admin, "POST /v1/admin/invitations", r#"{"member": "web", "team": "{team}"}"#),
    (For::Admin, "POST /v1/admin/revocations", r#"{"member": "nobody", "team": "{team}"}"#),
    (For::Admin, "POST /v1/admin/sign-ins", r#"{"member": "pat", "team": "{team}"}"#),
    (For::Admin, "POST /v1/admin/teams", r#"{"yaml": "agents: [a]", "dry_run": true}"#),
    (For::Admin, "POST /v1/admin/tokens", r#"{"member": "web", "team": "{team}"}"#),
    (For::Admin, "POST /v1/admin/webhooks", r#"{"name": "ci", "team": "{team}"}"#),
    (For::Readers, "GET /v1/alerts", ""),
    (For::Readers, "GET /v1/board", ""),
    (For::Readers, "GET /v1/capabilities", ""),
    (For::Readers, "GET /v1/claims", ""),
    (For::Readers, "GET /v1/events/{stream}", ""),
    (For::Readers, "GET /v1/health", ""),
    (For::Readers, "GET /v1/log", ""),
    (For::Readers, "GET /v1/members/{name}/history", ""),
    (For::Readers, "GET /v1/objects/{reference}", ""),
    (For::Readers, "GET /v1/stalls", ""),
    (For::Readers, "GET /v1/tasks", ""),
    (For::Readers, "GET /v1/tasks/{id}", ""),
    (For::Readers, "GET /v1/traffic", ""),
    (For::Readers, "GET /v1/trail", ""),
    (For::Readers, "GET /v1/trail/export", ""),
    (For::Readers, "GET /v1/waits", ""),
    (For::Known, "GET /v1/masking", ""),
    (For::Members, "GET /v1/brief", ""),
    (For::Members, "POST /v1/handovers", r#"{"files": ["a"]}"#),
    (For::Members, "GET /v1/inbox", ""),
    (For::Members, "GET /v1/me", ""),
    (For::Members, "POST /v1/memory/reuse", r#"{"question": "q"}"#),
    (For::Members, "POST /v1/memory/search", "{}"),
    (For::Members, "GET /v1/memory/{id}", ""),
    (For::Members, "GET /v1/messages/{id}/receipts", ""),
    (For::Members, "GET /v1/overview", ""),
    (For::Members, "GET /v1/overview/live", ""),
    (For::Members, "GET /v1/stream", ""),
    (For::Members, "GET /v1/team-block", ""),
    (For::Members, "GET /v1/tools", ""),
    (For::Members, "POST /v1/waits/{id}", ""),
    (For::Members, "GET /v1/watches", ""),
    (For::Actors, "POST /v1/activity", r#"{"activities": [{"step": {"prompt": {"prompt": "x"}}}]}"#),
    (For::Actors, "POST /v1/commands", r#"{"spend": {"amount": 1, "unit": "usd"}}"#),
    (For::Actors, "POST /v1/hear", r#"{"moment": "busy"}"#),
    (For::Actors, "POST /v1/inbox/shown", r#"{"ids": []}"#),
    (For::Actors, "POST /v1/inbox/take", ""),
    (For::Actors, "POST /v1/members", r#"{"name": "web", "role": "taken"}"#),
    (For::Actors, "POST /v1/members/nobody/retire", ""),
    (For::Actors, "POST /v1/memory", r#"{"units": []}"#),
    (For::Actors, "POST /v1/memory/encode", r#"{"text": "words"}"#),
    (For::Actors, "POST /v1/memory/{id}/feedback", r#"{"helpful": true}"#),
    (For::Actors, "POST /v1/memory/{id}/forget", ""),
    (For::Actors, "POST /v1/messages", r#"{"verb": "alert", "to": ["web"], "text": "x"}"#),
    (For::Actors, "POST /v1/messages/{id}/ack", ""),
    (For::Actors, "POST /v1/objects", "bytes"),
    (For::Actors, "POST /v1/tools/inbox", "{}"),
    (For::Actors, "POST /v1/watches", r#"{"target": "web"}"#),
    (For::Partners, "GET /.well-known/agent-card.json", ""),
    (For::Partners, "GET /v1/a2a", ""),
    (For::Partners, "GET /v1/a2a/{name}/.well-known/agent-card.json", ""),
    (For::Partners, "POST /v1/a2a/{name}", r#"{"jsonrpc": "2.0", "id": 1, "method": "ListTasks"}"#),
    // Last, since they end the token.
    (For::Members, "POST /v1/leave", ""),
    (For::Members, "DELETE /v1/session", ""),
];

/// These follow other standards, and so are not in the description.
const FOREIGN_ROUTES: &[(For, &str, &str)] = &[
    (For::Members, "POST /mcp", r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}"#),
    (For::Known, "GET /registry/subjects/sideband.Command/versions", ""),
    (For::Known, "GET /registry/subjects/sideband.Command/versions/latest", ""),
    (For::Known, "POST /registry/subjects/sideband.Command", r#"{"schema": "\"int\""}"#),
    (For::Known, "GET /registry/schemas/ids/1", ""),
    (For::Known, "GET /registry/schemas/guids/none", ""),
    (For::Known, "GET /registry/config/sideband.Command", ""),
    (For::Admin, "POST /registry/subjects/{team}-value/versions", r#"{"schema": "\"int\""}"#),
    // It changes nothing, since there is only one level.
    (For::Known, "PUT /registry/config/{team}-value", r#"{"compatibility": "BACKWARD"}"#),
];
const MCP_ACCEPTS: &str = "application/json, text/event-stream";

fn token(team: &Team, arguments: &[&str]) -> String {
    team.admin(&[&["token"], arguments].concat()).ok().trim().into()
}

#[tokio::test]
async fn every_route_answers_each_kind_of_caller_as_the_table_says() {
    let with_partner = "- {name: partner, outside: true}\n  - name: web\n    card: [partner]";
    let (team, other, http) = (Stack::shared().team(&TEAM.replace("- name: web", with_partner)), team(), Client::new());
    let api: Value = reqwest::get(team.stack.url() + "/openapi.json").await.unwrap().json().await.unwrap();
    let described = api["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let listed =
        ROUTES.iter().map(|(_, route, _)| route.replace("nobody", "{name}").replace("tools/inbox", "tools/{name}"));
    assert_eq!(BTreeSet::from_iter(listed), described.collect());

    let revoked = token(&team, &["api"]);
    team.admin(&["revoke", "api"]).ok();
    let members = || {
        [("agent", &["lead"][..]), ("human", &["chief"]), ("read-only", &["chief", "--read-only"])]
            .map(|(kind, who)| (kind, token(&team, who)))
    };
    let mut callers =
        BTreeMap::from([("none", String::new()), ("revoked", revoked), ("admin", team.stack.setting("admin_token"))]);
    callers
        .extend(members().into_iter().chain([("outsider", other.token("chief")), ("partner", team.token("partner"))]));
    for (audience, route, body) in FOREIGN_ROUTES.iter().chain(ROUTES) {
        if route.starts_with("DELETE") {
            callers.extend(members());
        }
        let fill = |text: &str| {
            text.replace("{team}", &team.name)
                .replace("{name}", "web")
                .replace("{id}", "1")
                .replace("{stream}", "board")
                .replace("{reference}", &format!("sb:{}", "0".repeat(32)))
        };
        let (method, path) = route.split_once(' ').unwrap();
        let url = team.stack.url() + &fill(path) + &fill(if *audience == For::Readers { "?team={team}" } else { "" });
        for (caller, token) in &callers {
            let expected = match (audience, *caller) {
                (For::Anyone, _) => None,
                (For::NoToken, _) | (_, "none" | "revoked") => Some(401),
                (For::Partners, "partner") => None,
                (For::Partners, _) | (_, "partner") => Some(403),
                // These routes cannot name a team, so its token reaches only its own.
                (For::Members | For::Actors, "outsider") => continue,
                (For::Known, _) | (For::Admin | For::Readers, "admin") => None,
                (For::Admin, _) | (_, "admin" | "outsider") | (For::Actors, "read-only") => Some(403),
                _ => None,
            };
            let request = http.request(method.parse::<Method>().unwrap(), &url).body(fill(body));
            let request = request.header("accept", MCP_ACCEPTS).header("content-type", "application/json");
            let request = if token.is_empty() { request } else { request.bearer_auth(token) };
            let status = request.send().await.unwrap().status().as_u16();
            assert!(status < 500, "{route} as {caller}: {status}");
            assert_eq!(Some(status).filter(|status| matches!(status, 401 | 403)), expected, "{route} as {caller}");
        }
    }
}

#[tokio::test]
async fn every_tool_is_allowed_to_exactly_the_members_whose_position_it_fits() {
    const ALL: &str = "chief pat lead api web";
    let team = team();
    let gate = team.cli("lead", &["task", "add", "Deploy", "--gate"]).json()["id"].clone();
    // Each with who may call it, and whether a read-only token of chief may.
    let tools = [
        ("report", json!({ "text": "x" }), "lead api web", false),
        ("direct", json!({ "to": "web", "text": "x" }), "chief lead", false),
        ("consult", json!({ "text": "x" }), "lead api", false),
        ("pair", json!({ "to": "api", "text": "x" }), "pat", false),
        ("tell", json!({ "to": "web", "text": "x" }), "pat api", false),
        ("reply", json!({ "id": 1, "text": "x" }), ALL, false),
        ("post", json!({ "channel": "secret", "text": "x" }), "api", false),
        ("alert", json!({ "text": "x", "to": ["pat", "web"] }), ALL, false),
        ("claim", json!({ "paths": ["db:orders"], "shared": true }), ALL, false),
        ("task", json!({ "do": "take" }), ALL, false),
        ("assign", json!({ "text": "x", "to": "web" }), "chief lead", false),
        ("approve", json!({ "id": gate }), "chief", false),
        ("pause", json!({ "to": ["api"], "resume": true }), "chief pat", false),
        ("inbox", json!({}), ALL, false),
        ("status", json!({ "goal": "x" }), ALL, false),
        ("board", json!({}), ALL, true),
        ("watch", json!({ "name": "builders" }), ALL, false),
        ("remember", json!({ "text": "x" }), ALL, false),
        ("recall", json!({}), ALL, true),
        ("reuse", json!({ "question": "x" }), ALL, true),
        ("get", json!({ "ref": "999" }), ALL, true),
        ("more", json!({ "tool": "wait" }), ALL, true),
        ("wait", json!({ "id": 1, "seconds": 1 }), ALL, true),
        ("why", json!({ "id": 1 }), ALL, true),
        ("receipts", json!({ "id": 1 }), ALL, true),
        ("offer", json!({ "name": "x" }), ALL, false),
        ("silence", json!({ "key": "x", "seconds": 1 }), ALL, false),
        ("spend", json!({ "amount": 1, "unit": "usd" }), ALL, false),
        ("rate", json!({ "id": 999, "helpful": true }), ALL, false),
        ("forget", json!({ "id": 999 }), ALL, false),
        ("put", json!({ "text": "x" }), ALL, false),
        ("encode", json!({ "text": "words" }), ALL, false),
    ];
    let mut offered = BTreeSet::new();
    for member in ALL.split(' ') {
        let list = get_json(&team, member, "/v1/tools").await;
        let (_, unlisted) =
            column(&list, "description").into_iter().find_map(|text| text.split_once("Also: ")).unwrap();
        offered.extend(
            column(&list, "name").into_iter().chain(unlisted.trim_end_matches('.').split(", ")).map(str::to_owned),
        );
    }
    assert_eq!(BTreeSet::from_iter(tools.iter().map(|(name, ..)| name.to_string())), offered);

    let (http, read_only) = (Client::new(), token(&team, &["chief", "--read-only"]));
    for (tool, arguments, members, reads) in &tools {
        // chief, who may approve the gate, goes last, so that the others find it open.
        let callers =
            ["web", "api", "lead", "pat", "chief"].map(|member| (member, team.token(member), members.contains(member)));
        for (caller, token, is_allowed) in [("read-only", read_only.clone(), *reads)].into_iter().chain(callers) {
            let url = format!("{}/v1/tools/{tool}", team.stack.url());
            let response = http.post(url).bearer_auth(&token).json(arguments).send().await.unwrap();
            let (status, text) = (response.status().as_u16(), response.text().await.unwrap());
            assert!(
                if is_allowed { matches!(status, 200 | 404) } else { status == 403 },
                "{tool} as {caller}: {status} {text}"
            );
            // Over MCP a refusal is a result, in the same words. What was allowed is not done twice.
            if !is_allowed {
                let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": tool, "arguments": arguments } });
                let request = http.post(team.stack.url() + "/mcp").bearer_auth(&token).header("accept", MCP_ACCEPTS);
                let answer: Value = request.json(&call).send().await.unwrap().json().await.unwrap();
                let refusal: Value = serde_json::from_str(&text).unwrap();
                assert_eq!(answer["result"]["isError"], true, "{tool} as {caller}: {answer}");
                assert_eq!(answer["result"]["content"][0]["text"], refusal["error"]["message"], "{tool} as {caller}");
            }
        }
    }
}
