use harness::{Run, soon};
use protocol::{MemoryAnswer, MemoryRequest, MemoryTask, Recall, Source};
use serde_json::json;

use crate::{column, name, team};

const FACTS: &str = r#"{"text": "Deploys are frozen every Friday afternoon.", "tags": ["ops"]}
{"text": "Invoices round half-cents to the nearest even cent.", "tags": null}

{"text": "Port 8443.", "question": "Where does the billing service listen?"}
{"text": "The test suite needs Redis running locally."}
"#;

#[test]
fn a_fact_is_recalled_from_a_paraphrase_by_its_team_only() {
    let (ours, theirs) = (team(), team());
    let file = ours.stack.write("facts.jsonl", format!("\u{feff}{}", FACTS.replace('\n', "\r\n")));
    assert_eq!(ours.cli("api", &["remember", "--jsonl", &file]).json()["ids"].as_array().unwrap().len(), 4);
    for (paraphrase, fact) in [
        ("when are we not allowed to release?", "Deploys are frozen every Friday afternoon."),
        ("how is money rounded on bills", "Invoices round half-cents to the nearest even cent."),
        ("billing server's address", "Port 8443."),
    ] {
        assert_eq!(column(&ours.cli("web", &["recall", paraphrase, "--limit", "1"]).json(), "text"), [fact]);
    }
    assert_eq!(theirs.cli("web", &["recall", "when are deploys frozen?"]).json(), json!([]));
}

#[test]
fn the_same_fact_is_one_unit_and_the_end_of_a_long_one_is_found() {
    let team = team();
    let remember = |tag| team.cli("api", &["remember", "The logo is teal.", "--tag", tag]).json();
    assert_eq!(remember("brand"), remember("design"));
    let long = "Minutes of the weekly meeting, with nothing to note. ".repeat(200)
        + &"The penguin enclosure's chiller broke, so the penguins were moved. ".repeat(20);
    team.cli("api", &["remember", &long]).ok();
    team.cli("api", &["remember", "Our zoo has many animals."]).ok();

    assert!(team.cli("web", &["recall", "why were the penguins relocated?"]).json()[0]["text"] == long);
    let hits = team.cli("web", &["recall", "what colour is our logo?"]).json();
    assert_eq!((&hits[0]["tags"], hits.as_array().unwrap().len()), (&json!(["brand", "design"]), 3));
}

#[test]
fn a_bad_line_is_named_and_nothing_is_stored() {
    let team = team();
    let file = team.stack.write("bad.jsonl", FACTS.replace("\"question\"", "\"qestion\""));
    team.cli("api", &["remember", "--jsonl", &file]).refused("line 4");
    team.cli("api", &["remember", &"x".repeat(70_000)]).refused("at most 65536 bytes");
    assert_eq!(team.cli("api", &["recall", "deploys"]).json(), json!([]));
}

#[tokio::test]
async fn a_member_on_kafka_gets_answers_and_refusals_on_its_own_topic() {
    let team = team();
    team.cli("api", &["remember", "The logo is teal."]).ok();
    let (web, kafka) = (name("web"), team.kafka("web").await);
    let writer = kafka.writer().unwrap();
    for limit in [0, 1] {
        let task = MemoryTask::Recall(Recall { query: "brand colour".into(), limit });
        let request = MemoryRequest { key: limit.to_string(), task, via_gateway: false };
        writer.send(&team.topics.source(&web, Source::Memory), &request).unwrap().offset().await.unwrap();
    }
    let answers =
        soon("answers", crate::kafka::read::<MemoryAnswer>(&kafka, team.topics.memory_answers(&web), 2)).await;
    assert!(answers[0].refusal.as_ref().unwrap().message.contains("the limit must be"));
    assert_eq!((&*answers[1].key, &*answers[1].hits[0].text), ("1", "The logo is teal."));
}
