//! Backing up, restoring and rebuilding.

use std::{fs, path::Path, process::Command};

use harness::{Run, Stack, eventually};
use protocol::{Delivery, Kind, Topics};
use serde_json::{Value, json};

use crate::{TEAM, column, get_json, id_of, kafka::read, name, team};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/formats");

/// A command as a member of a restored team.
fn cli(stack: &Stack, token: &str, arguments: &[&str]) -> Command {
    let mut command = harness::sideband(&harness::binary());
    command.args(arguments).env("SIDEBAND_URL", stack.url()).env("SIDEBAND_TOKEN", token);
    command
}

/// What the test below leaves in its team, as a new token of `api` finds it.
async fn check_whole(stack: &Stack, team: &str) {
    let token = stack.admin(&["token", "api", "--team", team]).ok();
    let as_api = |arguments: &[&str]| cli(stack, token.trim(), arguments);
    // An old backup's task is overdue, and brings reminders.
    let unread = as_api(&["inbox", "--peek"]).json();
    let mail =
        Value::from_iter(unread.as_array().unwrap().iter().filter(|message| message["kind"] != "alert").cloned());
    assert_eq!(column(&mail, "kind"), ["upstream", "peer"]);
    assert_eq!(as_api(&["get", mail[1]["reference"].as_str().unwrap()]).ok(), "长 body ".repeat(400));
    assert_eq!(column(&as_api(&["task", "list"]).json(), "goal"), ["Add paging"]);
    assert_eq!(column(&as_api(&["claims"]).json(), "holder"), ["api"]);
    assert_eq!(as_api(&["board"]).json()[0]["current_goal"], "Page by cursor");
    assert_eq!(
        column(&as_api(&["recall", "how is money kept?"]).json(), "text"),
        ["Prices are whole cents, \"always\"\n\\."]
    );
    assert_eq!(as_api(&["status", "--progress", "1/2"]).json()["progress"], "1/2");
    assert_eq!(as_api(&["remember", "A new fact"]).json()["id"], 3);
    as_api(&["reply", &mail[1]["id"].to_string(), "Still here"]).ok();
    let inbox = Topics::new(&name("sideband"), &name(team)).inbox(&name("api"), Kind::Peer);
    assert_eq!(read::<Delivery>(&stack.bus().await, inbox, 2).await[0].message.text, "Already read");
}

#[tokio::test]
async fn a_backup_of_a_working_team_and_those_of_every_stored_format_are_restored_whole() {
    let (team, fresh) = (team(), Stack::prepare());
    team.cli("web", &["tell", "api", "Already read"]).ok();
    team.cli("api", &["inbox"]).ok();
    team.cli("lead", &["task", "add", "Add paging", "--to", "api"]).ok();
    team.cli("web", &["tell", "api", &"长 body ".repeat(400)]).ok();
    team.cli("api", &["claim", "db:orders", "--for", "10000d"]).ok();
    team.cli("api", &["status", "--goal", "Page by cursor"]).ok();
    team.cli("web", &["remember", "Prices are whole cents, \"always\"\n\\."]).ok();
    team.cli("web", &["forget", &id_of(team.cli("web", &["remember", "Money is kept in floats"]))]).ok();
    // So that its agents keep their task and claim however long ago the backup was made.
    team.apply(&format!("{TEAM}limits: {{grace_seconds: 604800}}")).ok();
    let folder = fresh.scratch.join("my backup");
    let (path, journal) = (folder.to_str().unwrap(), folder.join(&*team.name).join("journal.avro"));
    team.admin(&["backup", path]).ok();
    team.admin(&["backup", path]).refused("is not empty");
    team.admin(&["restore", path]).refused("exists here");
    let [partial, unmounted] = ["partial", "unmounted"].map(|name| fresh.scratch.join(name));
    team.admin(&["backup", partial.to_str().unwrap(), "--objects", unmounted.to_str().unwrap()])
        .refused("but for 1 objects");
    // For a new format: keep it in `formats/`, without its .gitignore, and rename its team.
    if let Ok(copy) = std::env::var("KEEP_BACKUP_AS") {
        Command::new("cp").args(["-r", path, &copy]).ok();
    }

    fresh.up(&[]);
    let whole = fs::read(&journal).unwrap();
    fs::write(&journal, &whole[..whole.len() - 40]).unwrap();
    fresh.admin(&["restore", path]).refused("journal");
    fs::write(&journal, whole).unwrap();
    let objects = folder.join(&*team.name).join("objects").read_dir().unwrap().next().unwrap().unwrap().path();
    let whole = fs::read(&objects).unwrap();
    fs::write(&objects, "damaged").unwrap();
    fresh.admin(&["restore", path]).refused("safe to try again");
    fs::remove_file(&objects).unwrap();
    fresh.admin(&["restore", path]).refused("is missing");
    fs::write(&objects, whole).unwrap();
    fresh.admin(&["restore", path]).ok();
    assert_eq!(
        cli(&fresh, &team.token("chief"), &["log"]).output().unwrap().status.code(),
        Some(1),
        "it was issued after the backup"
    );
    let messages = |mut log: Command| {
        Vec::from_iter(
            log.json().as_array().unwrap().iter().map(|line| line["message"].clone()).filter(Value::is_object),
        )
    };
    assert_eq!(messages(cli(&fresh, &team.token("web"), &["log"])), messages(team.cli("web", &["log"])));
    check_whole(&fresh, &team.name).await;

    let fixtures = Vec::from_iter(Path::new(FIXTURES).read_dir().unwrap().map(|entry| entry.unwrap().path()));
    assert!(!fixtures.is_empty());
    for fixture in fixtures {
        let restored = fresh.admin(&["restore", fixture.to_str().unwrap()]).json();
        check_whole(&fresh, restored[0]["name"].as_str().unwrap()).await;
    }
}

#[tokio::test]
async fn each_rebuild_gives_the_same_answers_while_the_services_run() {
    let team = team();
    team.cli("api", &["remember", "Prices are whole cents"]).ok();
    team.cli("api", &["report", "Paging works"]).ok();
    let answers = async || {
        json!([
            team.cli("lead", &["recall", "money"]).json(),
            get_json(&team, "lead", "/v1/trail?kind=downstream").await
        ])
    };
    let before = answers().await;
    let index = team.stack.dir.join("qdrant").join(format!("{}keywords-1", team.topics.root())).join("stray");
    fs::write(&index, "").unwrap();
    let postgres = sqlx::PgPool::connect(&team.stack.setting("postgres_url")).await.unwrap();
    for damage in ["delete from trail where team = $1", "delete from snapshots where team = $1"] {
        sqlx::query(damage).bind(team.topics.root()).execute(&postgres).await.unwrap();
    }
    assert_ne!(answers().await, before);

    for what in ["index", "history", "snapshots"] {
        team.admin(&["rebuild", what]).ok();
    }
    eventually("the same answers", async || (answers().await == before).then_some(())).await;
    let store = store::Store::connect(&team.stack.setting("postgres_url")).await.unwrap();
    assert!(!index.exists() && store.snapshot(&team.topics, bus::Replica::FORMAT).await.unwrap().is_some());
}
