//! Inviting, joining, running, spawning and leaving.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

use harness::{Process, Run, Signal, eventually, payload};
use protocol::Presence;
use serde_json::{Value, json};

use crate::{TEAM, bash, column, status_when, team};

#[tokio::test]
async fn joining_merges_with_the_users_settings_and_leaving_restores_them() {
    let team = team();
    let host = team.host();
    let own = [
        (
            "dotfiles/claude.json",
            "{\r\n  \"hooks\": {\r\n    \"Stop\": [\r\n      { \"hooks\": [{ \"type\": \"command\", \"command\": \"say 完成\" }] }\r\n    ]\r\n  }\r\n}\r\n",
        ),
        (".codex/config.toml", "# Mine.\nmodel = \"o5\"\n"),
        (".gemini/settings.json", "{\n  // Mine.\n  \"ui\": { \"theme\": \"dark\" }\n}\n"),
    ];
    let files = own.map(|(file, text)| host.write(file, text));
    fs::set_permissions(&files[1], Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(host.home.join(".claude")).unwrap();
    symlink(&files[0], host.home.join(".claude/settings.json")).unwrap();

    let link = team.invitation("api");
    let broken = host.write(".claude.json", "{\"a\": ");
    host.cli(&["join", &link]).refused("the link still works");
    fs::remove_file(broken).unwrap();
    let joined = host.cli(&["join", &link]).json();
    assert!(joined["steps"][0].as_str().unwrap().contains("/hooks"));
    host.cli(&["join", &link]).refused("used");
    host.cli(&["join", &team.invitation("web")]).ok();

    let profile = joined["profile"].as_str().unwrap();
    assert_eq!(fs::metadata(profile).unwrap().permissions().mode() & 0o777, 0o600);
    let token =
        serde_json::from_slice::<Value>(&fs::read(profile).unwrap()).unwrap()["token"].as_str().unwrap().to_owned();
    let git = |arguments: &[&str]| host.command("git".as_ref()).current_dir(&host.home).args(arguments).ok();
    git(&["init", "--quiet"]);
    git(&["add", "--all"]);
    let staged = git(&["diff", "--cached"]);
    assert!(staged.contains("hook claude") && staged.contains("hook gemini") && !staged.contains(&token));
    assert_eq!(host.read(own[0].0).matches("hook claude\"").count(), 9);

    let checks = host.cli(&["doctor"]).ok();
    assert!(checks.contains("round trip through the router") && checks.contains("MCP server of Codex"), "{checks}");
    fs::remove_file(host.home.join(".codex/hooks.json")).unwrap();
    host.cli(&["doctor"]).refused("hooks and MCP server of Codex");
    host.cli(&["join", "--repair"]).ok();

    host.cli(&["leave"]).refused("choose one");
    host.cli(&["leave", "api"]).ok();
    team.cli("api", &["inbox"]).env("SIDEBAND_TOKEN", token).refused("revoked");
    assert!(host.read(own[2].0).contains("hook gemini"), "web still needs them");
    host.cli(&["leave"]).ok();
    assert_eq!(own.map(|(file, _)| host.read(file)), own.map(|(_, text)| text));
    assert_eq!(fs::metadata(&files[1]).unwrap().permissions().mode() & 0o777, 0o640);
    assert!(!host.home.join(".codex/hooks.json").exists() && !host.home.join(".claude.json").exists());
}

#[tokio::test]
async fn run_binds_one_process_tree_to_one_member_and_to_nobody_else() {
    let team = team();
    let host = team.joined("api");
    for member in ["web", "pat"] {
        host.cli(&["join", &team.invitation(member)]).ok();
    }
    let run = |member, script| {
        let mut command = host.cli(&["run", member, "--", "sh", "-c", script]);
        command.env("SIDEBAND_TOKEN", team.token("chief")).env("SIDEBAND_ADMIN_TOKEN", "the admin's");
        command
    };
    team.cli("lead", &["direct", "api", "for api"]).ok();
    assert_eq!(run("web", "sideband inbox --json; printf %s $SIDEBAND_TOKEN $SIDEBAND_ADMIN_TOKEN").ok(), "[]\n");
    assert!(run("api", "sideband inbox").ok().contains("> for api"));
    run("api", "sideband run pat -- sideband pair api obey").refused("may not act as pat");
    run("api", "sideband token chief").refused("an admin's command");
    run("lead", "true").refused("sideband invite lead");
    assert_eq!(run("api", "exit 7").fed(b"").status.code(), Some(7));

    let mut agent = Process::spawn(&mut run("api", "echo started; exec sleep 600"));
    agent.says("started").await;
    status_when(&team, "api", "a heartbeat", |status| status.presence == Presence::Idle && !status.run_id.is_empty())
        .await;
    run("api", "true").refused("already runs");
    agent.signal(Signal::SIGTERM);
    assert_eq!(agent.exit_code().await, Some(128 + Signal::SIGTERM as i32));
    status_when(&team, "api", "its end", |status| status.presence == Presence::Offline).await;
}

#[tokio::test]
async fn an_agent_that_the_bound_one_starts_as_a_tool_drains_nothing() {
    let team = team();
    let host = team.joined("api");
    fs::write(host.project.join("event"), payload("PostToolUse", bash("ls"))).unwrap();
    // Each Python is a harness, and the first starts the second.
    let harness = "import os, sys\n\
        hook = lambda: os.system('sideband hook claude < event')\n\
        if sys.argv[1] == 'outer':\n hook(); os.system('sideband inbox --peek --wait 90 > /dev/null')\n \
        os.system(f'\"{sys.executable}\" harness.py inner'); print('the inner one is done', flush=True)\n\
        hook()\n";
    fs::write(host.project.join("harness.py"), harness).unwrap();
    let mut run = host.cli(&["run", "api", "--"]);
    let mut agent = Process::spawn(run.arg(harness::installed("venv/bin/python")).args(["harness.py", "outer"]));
    status_when(&team, "api", "the wait", |status| status.wakeable).await;
    team.cli("lead", &["direct", "api", "for the outer one"]).ok();
    assert_eq!(agent.exit_code().await, Some(0));
    assert!(agent.output().starts_with("the inner one is done") && agent.output().contains("> for the outer one"));
}

#[tokio::test]
async fn a_spawned_worker_outlasts_a_team_file_and_ends_when_it_is_retired() {
    let team = team();
    let host = team.joined("lead");
    let lead = |arguments: &[&str]| host.cli(&[&["run", "lead", "--", "sideband"], arguments].concat());
    lead(&["spawn", "tester", "--role", "Tests", "--", "no-such-program"]).refused("cannot run");
    let work = "sideband brief; sideband report ready; exec sleep 600";
    let spawned =
        lead(&["--json", "spawn", "tester", "--role", "Tests paging", "--detach", "--", "sh", "-c", work]).ok();
    let log = serde_json::from_str::<Value>(&spawned).unwrap()["log"].as_str().unwrap().to_owned();
    let mail = lead(&["inbox", "--wait", "90"]).json();
    assert_eq!([&mail[0]["from"], &mail[0]["kind"]], [&json!("tester"), &json!("downstream")]);
    assert!(fs::read_to_string(&log).unwrap().contains("Tests paging"));

    assert_eq!(team.apply(TEAM).json()["retired"], json!([]));
    team.cli("api", &["retire", "tester"]).refused("does not supervise");
    lead(&["retire", "api"]).refused("team file");
    lead(&["retire", "tester"]).ok();
    let pid_file = log.replace(".log", ".pid");
    eventually("its process to end", async || (!fs::exists(&pid_file).unwrap()).then_some(())).await;
    assert_eq!(column(&lead(&["board"]).json(), "agent"), ["api", "lead", "web"]);
}
