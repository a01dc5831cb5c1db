//! Reusing answers. `crates/meaning` has the rules' own cases.

use harness::{Run, Stack, eventually};
use protocol::{Mode, Recall, Reuse, Unit};
use serde_json::json;

use crate::{id_of, mail_with, team};

#[tokio::test]
async fn m1_to_m3_a_near_miss_is_evidence_and_never_an_answer() {
    let (team, long) = (team(), "The report covers each region in turn, with its sales and costs.\n".repeat(170));
    let client = team.client("api");
    let pairs = [
        ["copy the rows from staging to production", "copy the rows from production to staging"].map(String::from),
        ["how do I enable two-factor login", "how do I disable two-factor login"].map(String::from),
        ["启用缓存", "禁用缓存"].map(String::from),
        [format!("{long}Which region grew most?"), format!("{long}Which region grew least?")],
    ];
    let ids =
        client.remember(pairs.iter().map(|[stored, _]| Unit::answer(stored, "Like so.")).collect()).await.unwrap();
    for ([stored, other], id) in pairs.iter().zip(ids) {
        let missed = client.reuse(&Reuse::new(other)).await.unwrap();
        assert!(!missed.hit && missed.answer.is_none(), "{other}");
        assert!(!other.is_ascii() || missed.evidence[0].id == id, "{other}");
        assert_eq!(client.reuse(&Reuse::new(stored)).await.unwrap().unit.unwrap().id, id);
    }
    let said = team.cli("web", &["reuse", "how do I disable two-factor login"]).ok();
    assert!(said.starts_with("No stored answer.\n[memory 2, not an answer: ") && !said.contains("Like so"), "{said}");
    for repeat in [
        "Please,  HOW DO I ENABLE TWO-FACTOR LOGIN? Thanks!",
        "How can I turn on two-factor login?",
        "请启用缓存，谢谢",
    ] {
        assert_eq!(team.cli("web", &["reuse", repeat]).json()["answer"], "Like so.", "{repeat}");
    }
}

#[tokio::test]
async fn a_repeat_is_found_among_its_like_and_the_newest_trusted_answer_wins() {
    let team = team();
    let question = |a: usize, b: usize| format!("What is {a} minus {b}?");
    let all = (0..400).map(|both| Unit::answer(question(both / 20, both % 20), format!("Answer {both}")));
    team.client("api").remember(all.collect()).await.unwrap();
    let answer = || team.cli("web", &["reuse", "what is 3 minus 7"]).json()["answer"].take();
    assert_eq!(answer(), "Answer 67");
    let newer = id_of(team.cli("lead", &["remember", "It is 4.", "--question", &question(3, 7)]));
    assert_eq!(answer(), "It is 4.");
    for again in ["Answer 67", "It is 4."] {
        team.cli("lead", &["remember", again, "--question", &question(3, 7)]).ok();
        assert_eq!(answer(), again);
    }
    team.cli("web", &["memory", "wrong", &newer]).ok();
    assert_eq!(answer(), "Answer 67");
    team.cli("lead", &["remember", "It is 8.", "--question", &question(3, 7), "--topic", "modulo 12"]).ok();
    assert_eq!(answer(), json!(null));
}

#[tokio::test]
async fn an_accepted_result_spares_the_next_agent_unless_the_input_differs() {
    let team = Stack::shared().team("agents: [lead, {name: api, supervisor: lead}, outsider]");
    let add =
        |input| team.cli("lead", &["task", "add", "Count the rows", "--to", "api", "--reuse", "--input", input]).json();
    let orders = r#"{"table": "orders", "exact": true}"#;
    for (member, options) in [("outsider", &[][..]), ("lead", &["--private"]), ("lead", &["--topic", "another"])] {
        team.cli(member, &["remember", "There are 12.", "--question", "Count the rows", "--input", orders])
            .args(options)
            .ok();
    }
    let first = add(orders)["id"].to_string();
    team.cli("api", &["task", "done", &first, "There are 12.", "--output", "12"]).ok();
    team.cli("lead", &["task", "accept", &first]).ok();
    let results = Recall { mode: Mode::Tag, ..Recall::new("task", 1) };
    let unit = eventually("the result", async || team.client("api").search(&results).await.unwrap().pop()).await;
    assert_eq!(unit.provenance.origin_id.unwrap().to_string(), first);
    team.apply("agents: [lead, {name: api, supervisor: lead}, {name: late, supervisor: api}, outsider]").ok();
    for (member, count) in [("outsider", 0), ("late", 1), ("owner", 1)] {
        assert_eq!(team.client(member).search(&results).await.unwrap().len(), count, "{member}");
    }

    let again = add(r#"{"exact":true,"table":"orders"}"#);
    assert_eq!(
        (&again["state"], &again["reused"], &again["note"], &again["output"]),
        (&json!("done"), &json!(unit.id), &json!("There are 12."), &json!(12))
    );
    mail_with(&team, "lead", "is done from memory").await;
    assert_eq!(add(r#"{"table": "users", "exact": true}"#)["state"], "assigned");
    assert_eq!(team.cli("lead", &["task", "reject", &again["id"].to_string()]).json()["state"], "assigned");
    assert_eq!(add(orders)["state"], "assigned");
    assert!(team.cli("lead", &["forget", &unit.id.to_string()]).ok().contains("stays in the audit trail"));
}
