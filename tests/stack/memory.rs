use harness::{Run, Stack, Team, eventually, soon};
use protocol::{MemoryAnswer, MemoryRequest, MemoryTask, Recall, Source, Step, Todo, TodoList, TodoState, Unit};
use serde_json::{Value, json};

use crate::{TEAM, column, id_of, name, team};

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
        let task = MemoryTask::Recall(Recall::new("brand colour", limit));
        let request = MemoryRequest::new(limit.to_string(), task);
        writer.send(&team.topics.source(&web, Source::Memory), &request).unwrap().offset().await.unwrap();
    }
    let answers =
        soon("answers", crate::kafka::read::<MemoryAnswer>(&kafka, team.topics.memory_answers(&web), 2)).await;
    assert!(answers[0].refusal.as_ref().unwrap().message.contains("the limit must be"));
    assert_eq!((&*answers[1].key, &*answers[1].hits[0].text), ("1", "The logo is teal."));
}

fn recall(team: &Team, member: &str, arguments: &[&str]) -> Value {
    team.cli(member, &["recall"]).args(arguments).json()
}

/// Of the team's rows in Postgres, whatever their state.
async fn count(team: &Team<'_>, condition: &str) -> i64 {
    let pool = sqlx::PgPool::connect(&team.stack.setting("postgres_url")).await.unwrap();
    let query =
        sqlx::AssertSqlSafe(format!("select count(*) from memory_units as unit where team = $1 and ({condition})"));
    sqlx::query_scalar(query).bind(team.topics.root()).fetch_one(&pool).await.unwrap()
}

fn texts(team: &Team, member: &str, arguments: &[&str]) -> Vec<String> {
    column(&recall(team, member, arguments), "text").into_iter().map(Into::into).collect()
}

#[tokio::test]
async fn m8_words_are_found_in_any_script_and_filters_narrow_every_mode() {
    let team = team();
    let facts = [
        "明天发布订单服务",
        "今天修复支付网关",
        "キャッシュを無効にする",
        "Call parse_http_header first",
        "Parse the HTTP body, then its header",
    ];
    team.client("api").remember(facts.map(Unit::new).into()).await.unwrap();
    for (query, fact) in [("订单服务", 0), ("支付", 1), ("キャッシュ", 2), ("parse_http_header", 3)] {
        for mode in ["all", "keyword"] {
            assert_eq!(texts(&team, "web", &[query, "--mode", mode])[0], facts[fact], "{query} by {mode}");
        }
    }
    assert_eq!(texts(&team, "web", &["订单服务", "--mode", "keyword"]).len(), 1);
    team.cli("web", &["recall", "订单服务", "--mode", "meaning"]).refused("cannot read");

    team.cli("web", &["remember", "The header is teal.", "--tag", "design", "--topic", "brand"]).ok();
    let at = recall(&team, "web", &["design", "--mode", "tag"])[0]["at"].as_i64().unwrap();
    for filter in [["--tag", "design"], ["--topic", "brand"], ["--source", "web"]] {
        for search in [&["header"][..], &["header", "--mode", "meaning"], &["header", "--mode", "keyword"], &[]] {
            assert_eq!(
                texts(&team, "api", &[search, &filter].concat()),
                ["The header is teal."],
                "{search:?} {filter:?}"
            );
        }
    }
    assert_eq!(texts(&team, "api", &["design"])[0], "The header is teal.");
    assert!(texts(&team, "api", &["header", "--until", "1h"]).is_empty());
    let since = team.client("api").search(&Recall { since: Some(at), ..Recall::new("header", 9) }).await.unwrap();
    assert_eq!(since.len(), 1);
}

#[test]
fn m4_what_is_not_for_the_team_stays_hidden_in_every_mode_and_cache() {
    let team = team();
    let question = "What is my deploy key?";
    let own = |member: &str| {
        id_of(team.cli(
            member,
            &["remember", &format!("The key is {member}-1."), "--private", "--tag", "key", "--question", question],
        ))
    };
    let (of_api, _) = (own("api"), own("web"));
    for _cached in 0..2 {
        for member in ["api", "web"] {
            for mode in ["all", "keyword", "meaning", "tag"] {
                assert_eq!(texts(&team, member, &["key", "--mode", mode]), [format!("The key is {member}-1.")]);
                assert!(texts(&team, "chief", &["key", "--mode", mode]).is_empty());
            }
            assert_eq!(team.cli(member, &["reuse", question]).json()["answer"], format!("The key is {member}-1."));
        }
    }
    assert_eq!(
        team.cli("lead", &["reuse", question]).json(),
        json!({ "hit": false, "answer": null, "unit": null, "evidence": [] })
    );
    for command in [&["memory", "show"][..], &["memory", "wrong"], &["forget"], &["remember", "x", "--supersedes"]] {
        team.cli("lead", command).arg(&of_api).refused("no memory");
    }

    team.cli("lead", &["remember", "Builders use the blue runner.", "--visible-to", "builders"]).ok();
    assert_eq!(["api", "web"].map(|member| texts(&team, member, &["runner", "--mode", "keyword"]).len()), [1, 0]);
    team.cli("lead", &["remember", "x", "--visible-to", "bilders"]).refused("no member or group named bilders");
}

#[tokio::test]
async fn m5_a_fact_written_fifty_times_at_once_is_one_unit() {
    let team = team();
    let clients = ["api", "web"].map(|member| team.client(member));
    let write = |number: usize| {
        clients[number % 2].remember(vec![Unit::new(["The logo is teal.", "the logo  is teal"][number % 3 % 2])])
    };
    let ids = futures::future::try_join_all((0..50).map(write)).await.unwrap();
    assert_eq!(ids.concat(), [1; 50]);
    assert_eq!(texts(&team, "lead", &["logo", "--mode", "meaning"]).len(), 1);
    assert_eq!((count(&team, "true").await, count(&team, "length(embedding) = 384 * 4").await), (1, 1));
}

#[tokio::test]
async fn votes_reorder_and_a_write_or_an_expiry_ends_a_cached_search() {
    let team = team();
    team.cli("api", &["remember", "Staging runs on port 8080."]).ok();
    team.cli("web", &["remember", "Staging runs on port 9090."]).ok();
    let search = || recall(&team, "lead", &["staging port"]);
    let first = search()[0]["id"].to_string();
    for _twice in 0..2 {
        assert_eq!(
            team.cli("pat", &["memory", "wrong", &first]).json()["trust"].as_f64().map(|trust| (trust * 3.0).round()),
            Some(1.0)
        );
    }
    assert_eq!(search()[1]["id"].to_string(), first);

    let hits = async || {
        let metrics = reqwest::get(team.stack.url() + "/metrics").await.unwrap().text().await.unwrap();
        metrics
            .lines()
            .find_map(|line| line.strip_prefix("sideband_memory_cache_hits_total ")?.parse().ok())
            .unwrap_or(0)
    };
    team.cli("api", &["remember", "The staging port is closed tonight.", "--expires", "8s"]).ok();
    let before: u64 = hits().await;
    assert_eq!([search(), search()].map(|hits| column(&hits, "text").len()), [3, 3]);
    assert!(hits().await > before);
    eventually("the expiry", async || (search().as_array().unwrap().len() == 2).then_some(())).await;
}

#[tokio::test]
async fn m9_what_is_superseded_or_forgotten_stays_gone_through_a_rebuild_and_a_redelivery() {
    let stack = Stack::start(&["--without", "indexer"]);
    let (team, mut indexer) = (stack.team(TEAM), stack.serve(&["indexer"]));
    let old = id_of(team.cli("api", &["remember", "The database is MySQL."]));
    team.cli("web", &["remember", "x", "--private", "--supersedes", &old]).refused("must be visible to all");
    let new = id_of(team.cli("web", &["remember", "The database is Postgres.", "--supersedes", &old]));
    let secret = id_of(team.cli("api", &["remember", "The database password is hunter2."]));
    team.cli("web", &["forget", &secret]).refused("only api and those in charge");
    team.cli("lead", &["forget", &secret]).ok();
    assert_eq!(texts(&team, "web", &["database"]), ["The database is Postgres."]);

    indexer.signal(harness::Signal::SIGTERM);
    indexer.exit_code().await;
    std::fs::remove_dir_all(stack.dir.join("qdrant")).unwrap();
    // The first write once more, as a crash of the encoder would send it, and the one that was forgotten.
    let (bus, topic) = (stack.bus().await, team.topics.encoded());
    let (writer, (jobs, _)) = (bus.writer().unwrap(), bus.history::<protocol::Encoded>(&topic).await.unwrap());
    assert!(jobs.len() >= 4, "they were trimmed");
    for job in [&jobs[0], &jobs[3]] {
        writer.send(&topic, job).unwrap().offset().await.unwrap();
    }
    let _indexer = stack.serve(&["indexer"]);
    for mode in ["all", "keyword", "meaning"] {
        assert_eq!(texts(&team, "web", &["database", "--mode", mode]), ["The database is Postgres."]);
    }
    assert_eq!(team.cli("web", &["memory", "show", &old]).json()["provenance"]["superseded_by"].to_string(), new);
    team.cli("api", &["memory", "show", &secret]).refused("no memory");
    assert_eq!(count(&team, "unit::text like '%hunter2%' or (erased and length(embedding) > 0)").await, 0);
    assert_eq!(count(&team, "erased").await, 1);
    assert_ne!(id_of(team.cli("api", &["remember", "The database is MySQL."])), old);
}

#[tokio::test]
async fn findings_and_milestones_become_memory_for_those_who_may_see_the_status() {
    let team = Stack::shared().team(&TEAM.replace("  - name: web\n", "  - name: web\n    visible_to: []\n"));
    team.cli("api", &["status", "--goal", "Speed up checkout", "--finding", "The cart query lacks an index"]).ok();
    let todo = Todo { text: "Add the index".into(), state: TodoState::Completed, id: String::new() };
    team.client("api").publish([Step::Todos(TodoList { todos: vec![todo] })]).await.unwrap();
    team.cli("web", &["status", "--finding", "The banner leaks a token"]).ok();
    eventually("all three", async || (texts(&team, "lead", &[]).len() == 3).then_some(())).await;

    let mut seen = texts(&team, "api", &[]);
    seen.sort();
    assert_eq!(seen, ["Done: Add the index", "The cart query lacks an index"]);
    let finding = recall(&team, "web", &["why is the cart slow?", "--tag", "finding"])[0].take();
    assert_eq!(
        (&finding["source"], &finding["topic"], &finding["provenance"]["origin"]),
        (&json!("api"), &json!("Speed up checkout"), &json!("finding"))
    );
    assert!(team.cli("api", &["forget", &finding["id"].to_string()]).ok().contains("stays in its history"));
}
