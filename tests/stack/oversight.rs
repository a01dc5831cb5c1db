//! The team at an earlier moment, its health, and the streams for other dashboards.

use harness::{Run, Stack, eventually, soon};
use protocol::Source;
use serde_json::{Value, json};

use crate::{TEAM, boundary, column, get, get_json, id_of, name, team};

#[tokio::test]
async fn an_earlier_moment_has_its_own_tasks_and_statuses_under_todays_access() {
    let team = team();
    team.cli("api", &["status", "--goal", "First"]).ok();
    let task = id_of(team.cli("lead", &["task", "add", "Page the list", "--to", "api"]));
    team.cli("api", &["task", "take", &task]).ok();
    team.cli("api", &["status", "--goal", "Second"]).ok();
    let glance = async |viewer, query: &str| {
        let overview = get_json(&team, viewer, &format!("/v1/overview{query}")).await;
        json!([
            overview["tasks"][&task]["task"]["state"],
            overview["board"]["api"]["current_goal"],
            overview["read_only"]
        ])
    };
    let then = format!("?id={task}");
    assert_eq!(glance("pat", "").await, json!(["taken", "Second", false]));
    assert_eq!(glance("pat", &format!("?at={}", bus::now())).await, json!(["taken", "Second", true]));
    assert_eq!(glance("pat", &then).await, json!(["assigned", "First", true]));
    assert_eq!(get(&team, "pat", "/v1/overview?at=1").await.status(), 404);

    team.apply(&TEAM.replace("owners: [pat]", "visible_to: []")).ok();
    assert_eq!(glance("pat", &then).await, json!([null, "", true]));
}

#[tokio::test]
async fn health_shows_a_stopped_service_a_dead_letter_and_the_tokens_saved() {
    let stack = Stack::start(&["--without", "summarizer"]);
    let team = stack.team(TEAM);
    let health = async |viewer| get_json(&team, viewer, "/v1/health").await;
    let lag = async || {
        health("chief").await["lags"].as_array().unwrap().iter().find(|lag| lag["service"] == "summarizer").unwrap()["records"].clone()
    };
    team.client("api").broadcast([protocol::Step::prompt("Add paging")]).await.ok();
    eventually("the lag", async || (lag().await == 1).then_some(())).await;
    let _summarizer = stack.serve(&["summarizer"]);
    eventually("its end", async || (lag().await == 0).then_some(())).await;

    let writer = team.kafka("web").await.writer().unwrap();
    writer
        .send_bytes(&team.topics.source(&name("web"), Source::Outbox), None, b"not Avro")
        .unwrap()
        .offset()
        .await
        .unwrap();
    let letter = eventually("the dead letter", async || health("chief").await["dead_letters"].get(0).cloned()).await;
    assert!(letter["member"] == "web" && letter["reason"].as_str().unwrap().contains("not Avro"), "{letter}");
    assert_eq!(health("pat").await["dead_letters"], json!([]));

    boundary(&team, "lead");
    team.client("api")
        .publish([protocol::Step::thought("x".repeat(3000)), protocol::Step::prompt("Add filters")])
        .await
        .unwrap();
    team.cli("api", &["report", &"long ".repeat(6000)]).ok();
    let reference = team.cli("lead", &["inbox", "--peek"]).json()[0]["reference"].as_str().unwrap().to_owned();
    boundary(&team, "lead");
    let of_lead = async || {
        health("chief").await["tokens"].as_array().unwrap().iter().find(|row| row["agent"] == "lead").cloned().unwrap()
    };
    let counted = eventually("the count", async || Some(of_lead().await).filter(|row| row["mail"] != 0)).await;
    for (count, expected) in
        [("mail", 100..200), ("awareness", 5..100), ("saved_by_status", 900..1100), ("saved_by_reference", 9800..9900)]
    {
        assert!(expected.contains(&counted[count].as_i64().unwrap()), "{count} in {counted}");
    }
    team.cli("lead", &["get", &reference]).ok();
    assert_eq!(of_lead().await["saved_by_reference"], 0);
    assert_eq!(column(&health("pat").await["tokens"], "agent"), ["api"]);
}

/// The next event's name, id and data.
async fn next_event(response: &mut reqwest::Response, buffer: &mut String) -> Option<(String, String, Value)> {
    loop {
        while let Some(end) = buffer.find("\n\n") {
            let event: String = buffer.drain(..end + 2).collect();
            let field = |name| event.lines().find_map(|line| line.strip_prefix(name)).map(str::to_owned);
            if let Some(name) = field("event: ") {
                return Some((
                    name,
                    field("id: ").unwrap_or_default(),
                    serde_json::from_str(&field("data: ")?).unwrap(),
                ));
            }
        }
        *buffer += str::from_utf8(&soon("an event", response.chunk()).await.ok()??).unwrap();
    }
}

#[tokio::test]
async fn a_read_only_credential_follows_and_resumes_a_stream_until_it_is_revoked() {
    let team = Stack::shared().team(&TEAM.replace("- name: web", "- name: web\n    visible_to: []"));
    let token = team.admin(&["token", "pat", "--read-only"]).ok();
    let open = async |stream: &str, last: Option<&str>| {
        let request =
            reqwest::Client::new().get(format!("{}/v1/events/{stream}", team.stack.url())).bearer_auth(token.trim());
        last.into_iter().fold(request, |request, last| request.header("last-event-id", last)).send().await.unwrap()
    };
    assert_eq!([open("status.all", None).await.status(), open("journal", None).await.status()], [403, 404]);

    let mut builders = open("status.group.builders", None).await;
    team.cli("api", &["status", "--goal", "First"]).ok();
    let (kind, id, status) = next_event(&mut builders, &mut String::new()).await.unwrap();
    assert_eq!((&*kind, &status["current_goal"]), ("status", &json!("First")));
    team.cli("api", &["status", "--goal", "Second"]).ok();
    let (mut resumed, mut buffer) = (open("status.group.builders", Some(&id)).await, String::new());
    assert_eq!(next_event(&mut resumed, &mut buffer).await.unwrap().2["current_goal"], "Second");
    assert_eq!(
        next_event(&mut open("status.agent.api", Some("999")).await, &mut String::new()).await.unwrap().0,
        "gap"
    );

    team.admin(&["revoke", "pat"]).ok();
    team.cli("api", &["status", "--goal", "Third"]).ok();
    assert_eq!(next_event(&mut resumed, &mut buffer).await, None);
}
