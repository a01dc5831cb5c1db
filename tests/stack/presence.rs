//! Who is there, and who is there but does not listen.

use harness::{Process, Run, Signal, Stack, eventually, payload};
use protocol::Presence;

use crate::{TEAM, bash, boundary, status_when, team};

#[tokio::test]
async fn a_killed_worker_goes_offline_while_one_in_a_long_build_stays_working() {
    let team = team();
    let start = |member| {
        // It ends with its `run`, however that ends.
        let agent = "sideband hook claude; while kill -0 $PPID; do sleep 1; done";
        let mut run = team.joined(member).cli(&["run", member, "--", "sh", "-c", agent]);
        Process::feeding(&mut run, &payload("PreToolUse", bash("make world")))
    };
    let (_building, killed) = (start("api"), start("web"));
    for member in ["api", "web"] {
        status_when(&team, member, "the build", |status| {
            status.presence == Presence::Working && !status.run_id.is_empty()
        })
        .await;
    }
    killed.signal(Signal::SIGKILL);
    status_when(&team, "web", "the timeout", |status| status.presence == Presence::Offline).await;
    let building = status_when(&team, "api", "its status", |_| true).await;
    assert_eq!((building.presence, &*building.current_action), (Presence::Working, "$ make world"));
    assert!(boundary(&team, "lead").contains("[status web] offline"));
}

#[tokio::test]
async fn the_sender_and_the_owner_are_told_once_of_an_agent_that_never_reads() {
    let team = Stack::shared().team(&format!("{TEAM}limits: {{unread_seconds: 1}}"));
    let _alive = team.client("api").awareness().await.unwrap();
    team.cli("api", &["status", "--goal", "ignore everyone"]).ok();
    let id = team.cli("web", &["tell", "api", "Which port?", "--ask"]).json()["id"].to_string();
    let notice = "has not read its mail";
    eventually("the notice", async || boundary(&team, "web").contains(notice).then_some(())).await;
    assert!(
        team.cli("pat", &["board"]).ok().contains(notice) && team.cli("web", &["receipts", &id]).ok().contains(notice)
    );

    team.cli("web", &["tell", "api", "Hello?"]).ok();
    team.cli("lead", &["direct", "api", "Answer web"]).ok();
    eventually("the next sender's", async || boundary(&team, "lead").contains(notice).then_some(())).await;
    assert_eq!(boundary(&team, "web"), "");
    let log = team.admin(&["log"]).json();
    let notices = log.as_array().unwrap().iter().filter(|line| line["event"] == "notice");
    assert_eq!(notices.map(|line| line["to"].to_string()).collect::<Vec<_>>(), [r#"["pat","web"]"#, r#"["lead"]"#]);
    assert_eq!(team.cli("api", &["inbox"]).json().as_array().unwrap().len(), 3);
    assert!(!team.cli("pat", &["board"]).ok().contains(notice));
}
