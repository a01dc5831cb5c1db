//! The SDKs. Python's own tests are in `tests/python`.

use std::process::Command;

use client::Observation;
use harness::{Stack, binary, installed, soon};
use protocol::{Presence, StatusUpdate, Step};

use crate::{status_when, team};

/// Each test makes a team, and idle teams add up, so a stack serves only so many files.
const FILES_PER_STACK: usize = 3;

/// Runs every other file of them.
fn python_tests(half: usize) {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/python");
    let names = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let files = std::collections::BTreeSet::from_iter(names.filter(|name| name.starts_with("test_")));
    let mut failures = String::new();
    for files in Vec::from_iter(files.iter().skip(half).step_by(2)).chunks(FILES_PER_STACK) {
        let (stack, mut pytest): (_, Command) = (Stack::start(&[]), harness::sideband(&installed("venv/bin/python")));
        pytest.args(["-m", "pytest"]).args(files).current_dir(folder);
        let output = pytest.env("SIDEBAND_BIN", binary()).env("SIDEBAND_STACK", &stack.dir).output().unwrap();
        if !output.status.success() {
            failures += &String::from_utf8_lossy(&[output.stdout, output.stderr].concat());
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn the_first_half_of_the_python_tests_pass() {
    python_tests(0);
}

#[test]
fn the_second_half_of_the_python_tests_pass() {
    python_tests(1);
}

#[tokio::test]
async fn a_local_view_follows_tasks_through_the_death_of_its_gateway() {
    let team = team();
    let address = format!("127.0.0.1:{}", Stack::unused_port());
    let lead = client::Client::new(&format!("http://{address}"), &team.token("lead")).unwrap();
    let gateway = team.stack.serve(&["gateway", "--listen", &address]);
    let mut view = harness::eventually("the gateway", async || lead.awareness().await.ok()).await;

    drop(gateway);
    let outcome = team.client("api").task("Migrate orders", async { Err::<(), _>("no such table") }).await;
    assert_eq!(outcome, Err("no such table"));
    let _gateway = team.stack.serve(&["gateway", "--listen", &address]);
    while view.status("api").is_none_or(|status| status.blockers != ["failed: no such table"]) {
        soon("a push", view.changed()).await.unwrap();
    }
    let Observation { members, rows } = view.observation();
    let blocked = Observation::FEATURES.iter().position(|feature| *feature == "blocked").unwrap();
    assert_eq!((&*members[0], rows[0][blocked]), ("api", 1.0));
    assert!(team.client("lead").team_block(300).await.unwrap().contains("goal \"Migrate orders\""));
    status_when(&team, "lead", "its heartbeat", |status| status.presence == Presence::Idle).await;
    view.close().await.unwrap();
    status_when(&team, "lead", "its farewell", |status| status.presence == Presence::Offline).await;
}

#[tokio::test]
async fn a_users_own_summary_replaces_the_rules_and_raw_activity_stays_on_the_host() {
    let team = team();
    let own = |steps: &[Step]| {
        Some(StatusUpdate { progress: Some(format!("{} steps", steps.len())), ..StatusUpdate::default() })
    };
    let status =
        team.client("api").summarizing(own).publish([Step::prompt("private"), Step::thought("private")]).await.unwrap();
    assert_eq!([&status.progress, &status.current_goal, &status.current_action], ["2 steps", "", ""]);
}
