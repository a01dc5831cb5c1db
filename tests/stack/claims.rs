//! Claims, and the hook that enforces them.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use harness::{Process, Run, Stack, Team, eventually};
use protocol::{Action, ClaimRequest, NewTask, TaskChange, TaskStep};
use serde_json::{Value, json};

use crate::{answer, column, context, team};

fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"])
        .args(arguments)
        .current_dir(folder)
        .ok()
}

/// A repository and a second worktree of it.
fn worktrees(team: &Team) -> (PathBuf, PathBuf) {
    let host = team.host();
    let (main, other) = (host.project, host.home.join("other"));
    fs::create_dir_all(main.join("src/auth")).unwrap();
    fs::write(main.join("src/auth/login.ts"), "").unwrap();
    for arguments in
        [&["init", "-b", "main"][..], &["add", "."], &["commit", "-m", "Start"], &["worktree", "add", "../other"]]
    {
        git(&main, arguments);
    }
    (main, other)
}

fn edit(folder: &Path, file: &str) -> Value {
    json!({ "cwd": folder.join("src"), "tool_name": "Edit", "tool_input": { "file_path": folder.join(file) } })
}

#[test]
fn an_edit_of_a_held_file_is_refused_in_any_worktree_and_by_every_harness() {
    let team = team();
    let (main, other) = worktrees(&team);
    team.cli("api", &["claim", "auth/**", "--reason", "new login"]).current_dir(main.join("src")).ok();

    let refusal = answer(team.hook("web", "claude"), "PreToolUse", edit(&other, "./src/x/../auth/login.ts"))["hookSpecificOutput"].take();
    let reason = refusal["permissionDecisionReason"].as_str().unwrap();
    assert!(
        refusal["permissionDecision"] == "deny"
            && reason.contains("api holds \"src/auth/**\"")
            && reason.contains("new login"),
        "{reason}"
    );
    let patch = "*** Begin Patch\n*** Add File: free.ts\n+x\n*** Update File: auth/login.ts\n*** End Patch";
    let patch = json!({ "cwd": other.join("src"), "tool_name": "apply_patch", "tool_input": { "command": patch } });
    assert_eq!(
        answer(team.hook("web", "codex"), "PreToolUse", patch)["hookSpecificOutput"]["permissionDecision"],
        "deny"
    );
    let write = json!({ "cwd": other, "tool_name": "write_file", "tool_input": { "file_path": "src/auth/new.ts" } });
    assert_eq!(answer(team.hook("web", "gemini"), "BeforeTool", write)["decision"], "deny");
    for (member, file) in [("api", "src/auth/login.ts"), ("web", "src/authors.ts")] {
        assert_eq!(context(&team, member, "PreToolUse", edit(&other, file)), "");
    }
    assert!(team.cli("api", &["brief"]).ok().contains("Your claims: \"src/auth/**\""));
}

#[tokio::test]
async fn a_waiter_gets_a_released_claim_and_is_warned_while_its_clone_is_behind() {
    let team = team();
    let (main, other) = worktrees(&team);
    team.cli("api", &["claim", "src/auth"]).current_dir(&main).ok();
    let claim = |options: &[&str]| {
        let mut claim = team.cli("web", &["claim", "src/auth/login.ts"]);
        claim.args(options).current_dir(&other);
        claim
    };
    claim(&[]).refused("api holds");
    claim(&["--wait", "--timeout", "1s"]).refused("has left the queue");
    assert_eq!(column(&team.cli("lead", &["claims"]).json(), "holder"), ["api"]);
    let mut waiter = Process::spawn(&mut claim(&["--wait"]));
    waiter.says("Queued").await;

    git(&main, &["commit", "--allow-empty", "-m", "New login"]);
    team.cli("api", &["release", "src/auth"]).current_dir(&main).ok();
    assert_eq!(waiter.exit_code().await, Some(0));
    let warning = format!("lacks commit {} on branch \"main\"", git(&main, &["rev-parse", "HEAD"]).trim());
    assert!(waiter.output().contains(&warning), "{}", waiter.output());
    let hears = |folder| context(&team, "web", "PreToolUse", edit(folder, "src/auth/login.ts"));
    assert_eq!([hears(&main), hears(&other), hears(&other)].map(|text| text.contains(&warning)), [false, true, false]);
}

#[tokio::test]
async fn two_editors_of_an_unclaimed_file_are_warned_once() {
    let team = team();
    let (main, other) = worktrees(&team);
    context(&team, "api", "PostToolUse", edit(&main, "src/auth/login.ts"));
    let hears = || context(&team, "web", "PreToolUse", edit(&other, "src/auth/login.ts"));
    eventually("the warning", async || hears().contains("api also edited \"src/auth/login.ts\"").then_some(())).await;
    assert_eq!(hears(), "");

    let mut replace = edit(&main, "src/auth/login.ts");
    replace["tool_name"] = "replace".into();
    assert!(answer(team.hook("lead", "gemini"), "BeforeTool", replace.clone()).is_null());
    assert!(answer(team.hook("lead", "gemini"), "AfterTool", replace).to_string().contains("api also edited"));
}

#[tokio::test]
async fn of_twenty_agents_on_two_gateways_one_wins_a_task_and_one_a_file() {
    let agents: Vec<_> = (0..20).map(|number| format!("w{number}")).collect();
    let team = Stack::shared().team(&format!("agents: [{}]", agents.join(", ")));
    let address = format!("127.0.0.1:{}", Stack::unused_port());
    let (_second, urls) =
        (team.stack.serve(&["gateway", "--listen", &address]), [team.stack.url(), format!("http://{address}")]);
    let clients: Vec<_> = agents
        .iter()
        .zip(urls.iter().cycle())
        .map(|(agent, url)| client::Client::new(url, &team.token(agent)).unwrap())
        .collect();
    eventually("the gateway", async || clients[19].me().await.ok()).await;

    let task = team
        .client("owner")
        .act(&Action::AddTask(NewTask { goal: "job".into(), ..NewTask::default() }))
        .await
        .unwrap()
        .id;
    let claim = ClaimRequest { paths: vec!["src/a.rs".into()], ..ClaimRequest::default() };
    for action in [Action::ChangeTask(TaskChange::new(TaskStep::Take, task)), Action::Claim(claim)] {
        let outcomes = futures::future::join_all(clients.iter().map(|client| client.act(&action))).await;
        let lost = outcomes
            .iter()
            .filter(|outcome| outcome.as_ref().is_err_and(|refusal| refusal.code == protocol::Cause::Conflict));
        assert_eq!((outcomes.iter().flatten().count(), lost.count()), (1, 19));
    }
}
