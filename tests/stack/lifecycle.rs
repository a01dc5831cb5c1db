//! `up`, `down`, `demo` and `doctor`.

use std::{
    fs,
    os::unix::{
        fs::{PermissionsExt, chown},
        process::CommandExt,
    },
    process::Command,
};

use harness::{Process, Run, Signal, Stack, binary, eventually, sideband};
use nix::unistd::{User, geteuid};

use crate::{TEAM, column};

fn pids(stack: &Stack) -> [i32; 3] {
    ["sideband", "kafka", "postgres"].map(|process| stack.pid(process))
}

async fn all_end(pids: [i32; 3]) {
    // A process that has ended and is not yet reaped has no command line.
    let has_ended = |pid: &i32| fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty();
    eventually("every process to end", async || pids.iter().all(has_ended).then_some(())).await;
}

/// Makes any download fail.
fn offline(command: &mut Command) -> &mut Command {
    command.env("HF_ENDPOINT", "unreachable:").env("SIDEBAND_CONDA_CHANNEL", "/nowhere").env("PATH", "/nowhere")
}

#[tokio::test]
async fn data_outlives_down_and_a_kill_and_the_next_up_needs_no_network() {
    let stack = Stack::start(&[]);
    let team = stack.team(TEAM);
    team.cli("lead", &["direct", "api", "one"]).ok();
    team.cli("api", &["inbox"]).ok();
    team.cli("lead", &["direct", "api", "two", "--idempotency-key", "k"]).ok();
    team.cli("api", &["status", "--goal", "persist"]).ok();
    team.cli("api", &["remember", "The logo is teal."]).ok();
    let kafka = team.kafka_settings("api", &[]);
    let check = async || {
        team.cli("lead", &["direct", "api", "two", "--idempotency-key", "k"]).ok();
        assert_eq!(column(&team.cli("api", &["inbox", "--peek"]).json(), "text"), ["two"]);
        assert_eq!(team.cli("api", &["status", "--progress", "again"]).json()["current_goal"], "persist");
        assert_eq!(
            column(&team.cli("api", &["recall", "brand colour", "--limit", "1"]).json(), "text"),
            ["The logo is teal."]
        );
        bus::Bus::probe(&kafka).await.unwrap();
    };

    let before = pids(&stack);
    stack.admin(&["down"]).ok();
    all_end(before).await;
    stack.admin(&["doctor"]).refused("failed: postgres, kafka, gateway");
    team.admin(&["token", "api"]).refused("is down");
    offline(&mut stack.admin(&["up", "--detach"])).ok();
    check().await;

    // This leaves Kafka and Postgres behind, and an index that has to be rebuilt.
    let before = pids(&stack);
    stack.signal("sideband", Signal::SIGKILL);
    eventually("the gateway to go", async || stack.admin_client().ready().await.err()).await;
    stack.up(&[]);
    all_end(before).await;
    check().await;
    assert!(fs::read_to_string(stack.dir.join("sideband.log")).unwrap().contains("rebuilding the index"));
    assert!(stack.admin(&["doctor"]).ok().contains(&format!("ok   router of {}", team.name)));
    assert!(team.cli("api", &["doctor"]).ok().contains("ok   memory"));
    for secret in ["secrets.json", "services.json", "kafka/client.properties"] {
        assert_eq!(fs::metadata(stack.dir.join(secret)).unwrap().permissions().mode() & 0o077, 0, "{secret}");
    }
}

#[tokio::test]
async fn the_demo_plays_as_an_ordinary_user_beside_another_stack_and_ctrl_c_stops_it() {
    let (other, stack) = (Stack::shared(), Stack::prepare());
    let mut demo = sideband(&binary());
    if geteuid().is_root() {
        // The build folder may be closed to other users. The cache is not, and the other stack has filled it.
        let (nobody, copy) = (User::from_name("nobody").unwrap().unwrap(), stack.scratch.join("sideband"));
        Command::new("cp").args([&binary(), &copy]).ok();
        chown(&stack.scratch, Some(nobody.uid.as_raw()), None).unwrap();
        demo = sideband(&copy);
        demo.uid(nobody.uid.as_raw()).gid(nobody.gid.as_raw()).current_dir(&stack.scratch);
        demo.env("SIDEBAND_CACHE", std::env::var("SIDEBAND_CACHE").unwrap_or_else(|_| "/var/cache/sideband".into()));
    }
    let mut demo = Process::spawn(demo.arg("demo").arg("--dir").arg(&stack.dir));
    demo.says("Sideband is ready").await;
    assert!(demo.output().contains("> Prices are stored as whole cents"), "{}", demo.output());
    assert_ne!(stack.url(), other.url());
    stack.admin(&["up"]).refused("already up");

    let running = pids(&stack);
    demo.signal(Signal::SIGINT);
    assert!(demo.child.wait().unwrap().success());
    all_end(running).await;
}

#[test]
fn a_stack_can_use_an_existing_kafka_postgres_and_registry() {
    let existing = Stack::shared();
    let [kafka, postgres, login] = ["kafka_config", "postgres_url", "registry_login"].map(|key| existing.setting(key));
    let registry = existing.url() + "/registry";
    let stack = Stack::start(&[
        "--prefix",
        "second",
        "--kafka-config",
        &kafka,
        "--postgres-url",
        &postgres,
        "--registry-url",
        &registry,
        "--registry-login",
        &login,
    ]);
    stack.admin(&["down"]).ok();
    stack.up(&[]);
    assert!(!stack.dir.join("kafka").exists() && !stack.dir.join("postgres").exists());

    let team = stack.team(TEAM);
    team.cli("api", &["tell", "web", "hello"]).ok();
    team.cli("api", &["remember", "The logo is teal."]).ok();
    assert_eq!(column(&team.cli("web", &["inbox"]).json(), "text"), ["hello"]);
    let credential = team.admin(&["token", "api", "--kafka"]).ok();
    assert!(credential.contains("group.id=second.") && credential.contains(&registry) && !credential.contains(&login));
}

#[tokio::test]
async fn a_broker_without_acls_is_refused() {
    let donor = Stack::start(&["--without", "encoder"]);
    let command_line = fs::read_to_string(format!("/proc/{}/cmdline", donor.pid("kafka"))).unwrap();
    let settings = donor.bus_settings();
    donor.admin(&["down"]).ok();
    let (home, mut words) = (donor.dir.join("kafka"), command_line.split_terminator('\0'));
    let properties = fs::read_to_string(home.join("server.properties")).unwrap();
    fs::write(home.join("server.properties"), properties.replace("authorizer.class.name", "#")).unwrap();
    let _broker =
        Process::spawn(Command::new(words.next().unwrap()).args(words).current_dir(home).env("LC_ALL", "C.UTF-8"));
    eventually("the broker", async || bus::Bus::probe(&settings).await.ok()).await;

    let (stack, config) = (Stack::prepare(), donor.setting("kafka_config"));
    let port = Stack::unused_port().to_string();
    stack.admin(&["up", "--detach", "--port", &port, "--kafka-config", &config]).refused("must enforce ACLs");
    assert!(!stack.dir.join("postgres.pid").exists());
    stack.up(&["--kafka-config", &config, "--require-acls", "false"]);
    let team = stack.team(TEAM);
    team.admin(&["token", "api", "--kafka"]).refused("needs ACLs");
    team.cli("api", &["report", "the gateway still guards this"]).ok();
}

#[test]
fn init_writes_a_file_that_plans_and_never_overwrites() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| {
        let mut command = sideband(&binary());
        command.args(arguments).current_dir(&folder);
        command
    };
    run(&["init"]).ok();
    run(&["init"]).refused("File exists");
    let plan = run(&["team", "plan", "team.yaml"]).json();
    assert!(column(&plan["topics"], "name").contains(&"sideband.bookshop.to.backend.lateral"));
}
