//! Lists from the index of the audit trail.

use harness::{Run, Team, eventually};
use protocol::{Action, Draft, Verb};
use serde_json::{Value, json};

use crate::{get, get_json, id_of, team};

async fn texts(team: &Team<'_>, member: &str, query: &str) -> Vec<String> {
    let page = get_json(team, member, &format!("/v1/trail?{query}")).await;
    let lines = page["lines"].as_array().unwrap_or_else(|| panic!("{page}"));
    lines.iter().map(|line| line["line"]["text"].as_str().unwrap().into()).collect()
}

async fn json_lines(team: &Team<'_>, member: &str, path: &str) -> Vec<Value> {
    get(team, member, path)
        .await
        .text()
        .await
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[tokio::test]
async fn a_pane_has_both_directions_of_one_relationship_and_a_viewer_sees_what_the_log_shows_it() {
    let team = team();
    let order = id_of(team.cli("lead", &["direct", "api", "Add paging", "--ask"]));
    team.cli("api", &["reply", &order, "Done"]).ok();
    team.cli("lead", &["report", "Paging is in"]).ok();
    team.cli("web", &["tell", "api", "ÉTÉ 订单\t100% \\N\nnext"]).ok();
    team.client("api").send(&Draft::new(Verb::Consult, "a\0b")).await.unwrap();
    team.cli("api", &["post", "secret", "Hidden", "--payload", r#"{"needle": 1e999}"#]).ok();

    assert_eq!(texts(&team, "chief", "agent=api&pane=upstream").await, ["Done", "Add paging"]);
    assert_eq!(texts(&team, "chief", "agent=lead&pane=downstream").await, ["Done", "Add paging"]);
    assert_eq!(texts(&team, "chief", "agent=lead&pane=upstream").await, ["Paging is in"]);
    assert_eq!(texts(&team, "pat", "agent=api&pane=lateral").await, ["a\0b"]);
    assert_eq!(texts(&team, "pat", "search=%C3%A9t%C3%A9+%E8%AE%A2%E5%8D%95").await, ["ÉTÉ 订单\t100% \\N\nnext"]);
    assert!(texts(&team, "pat", "agent=lead&pane=upstream").await.is_empty());
    assert!(texts(&team, "web", "channel=secret").await.is_empty());
    assert!(get(&team, "pat", "/v1/trail?search=needle").await.text().await.unwrap().contains("1e999"));

    let page = get_json(&team, "chief", &format!("/v1/trail?id={order}")).await;
    assert_eq!(page["lines"][0]["receipts"], json!([{ "member": "api", "stage": "answered", "missing": false }]));
    for viewer in ["chief", "pat", "lead", "web"] {
        team.token(viewer);
    }
    for viewer in ["chief", "pat", "lead", "web"] {
        let text = async |path| get(&team, viewer, path).await.text().await.unwrap();
        assert_eq!(text("/v1/trail/export").await, text("/v1/log").await, "{viewer}");
    }
    let traffic = get_json(&team, "pat", "/v1/traffic").await;
    assert!(traffic.as_array().unwrap().iter().all(|edge| edge["from"] == "api" || edge["to"] == "api"), "{traffic}");
    assert_eq!(traffic.as_array().unwrap().len(), 4);

    team.apply("humans: [chief, pat]\nagents: [{name: lead, supervisor: chief}]").ok();
    assert_eq!(texts(&team, "chief", "agent=web&pane=peer").await.len(), 1, "those who left keep their history");
    assert!(texts(&team, "lead", "agent=web&pane=peer").await.is_empty());
}

#[tokio::test]
async fn pages_and_the_export_have_every_line_once_though_two_gateways_index_them() {
    let team = team();
    let address = format!("127.0.0.1:{}", harness::Stack::unused_port());
    let _second = team.stack.serve(&["gateway", "--listen", &address]);
    let read_there = async || {
        let request = reqwest::Client::new().get(format!("http://{address}/v1/trail")).bearer_auth(team.token("chief"));
        request.send().await.ok()?.error_for_status().ok()
    };
    eventually("the second gateway", read_there).await;
    texts(&team, "chief", "").await;
    let (pipeline, mut sent) = (team.client("web").pipeline().await.unwrap(), Vec::new());
    for number in 0..2500 {
        sent.push(pipeline.submit(Action::Send(Draft::new(Verb::Tell, format!("n{number}")).to("api"))).await);
    }
    let sent = futures::future::try_join_all(sent).await.unwrap();

    let (mut paged, mut before) = (Vec::new(), String::new());
    loop {
        let page = get_json(&team, "chief", &format!("/v1/trail?agent=api&kind=peer&limit=500{before}")).await;
        paged.extend(page["lines"].as_array().unwrap().iter().map(|line| line["line"]["id"].as_i64().unwrap()));
        let Some(older) = page["older"].as_i64() else { break };
        before = format!("&before={older}");
    }
    paged.reverse();
    assert_eq!(paged, sent);
    let exported = json_lines(&team, "chief", "/v1/trail/export?kind=peer").await;
    assert_eq!(Vec::from_iter(exported.iter().map(|line| line["id"].as_i64().unwrap())), sent);
}

#[tokio::test]
async fn the_heat_map_shows_a_stall_from_its_start_to_its_end_and_only_to_those_who_may_see_it() {
    let team = team();
    team.cli("api", &["claim", "db:orders"]).ok();
    team.client("web")
        .act(&serde_json::from_value(json!({ "claim": { "paths": ["db:orders"], "queue": true } })).unwrap())
        .await
        .unwrap();
    let cells =
        async |viewer| get_json(&team, viewer, "/v1/stalls?seconds=60").await["cells"].as_array().unwrap().clone();
    eventually("a whole slot", async || cells("chief").await.into_iter().find(|cell| cell["share"] == 1.0)).await;
    assert!(cells("chief").await.iter().all(|cell| cell["member"] == "web" && cell["cause"] == "waiting"));
    assert!(cells("pat").await.is_empty());

    team.cli("api", &["release", "db:orders"]).ok();
    let is_over = |cells: Vec<Value>| cells.iter().all(|cell| cell["slot"].as_i64() < Some(58));
    eventually("its end", async || is_over(cells("chief").await).then_some(())).await;
}
