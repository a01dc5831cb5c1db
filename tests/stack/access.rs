use client::Client;
use harness::{Run, binary, sideband, soon};
use protocol::{Cause, Draft, Verb, api::InboxQuery};

use crate::{column, team};

#[tokio::test]
async fn a_read_only_token_reads_and_does_nothing_else() {
    let team = team();
    team.cli("api", &["tell", "web", "hello"]).ok();
    let token = team.admin(&["token", "web", "--read-only"]).ok();
    let as_viewer = |arguments: &[&str]| {
        let mut command = team.cli("api", arguments);
        command.env("SIDEBAND_TOKEN", &token);
        command
    };
    for command in [&["tell", "api", "x"][..], &["inbox"], &["status", "--goal", "x"], &["remember", "x"]] {
        as_viewer(command).refused("read-only");
    }
    assert_eq!(column(&as_viewer(&["inbox", "--peek"]).json(), "text"), ["hello"]);
}

#[tokio::test]
async fn revoking_ends_open_connections_too() {
    let team = team();
    let web = team.client("web");
    let (mut mail, pipeline) = (web.subscribe(0).await.unwrap(), web.pipeline().await.unwrap());
    team.admin(&["revoke", "web"]).ok();
    team.cli("api", &["tell", "web", "after"]).ok();

    assert_eq!(soon("the end", mail.next()).await.unwrap_err().code, Cause::Unauthenticated);
    let late = pipeline.submit(protocol::Action::Send(Draft::new(Verb::Tell, "late").to("api"))).await;
    assert!(soon("a refusal", late).await.is_err());
    team.cli("web", &["inbox"]).refused("revoked");
    assert!(team.client("api").peek(&InboxQuery::default()).await.unwrap().messages.is_empty());
}

#[tokio::test]
async fn a_token_opens_only_its_own_team() {
    let (ours, theirs) = (team(), team());
    theirs.token("api");
    let moved = ours.token("api").replace(&*ours.name, &theirs.name);
    assert_eq!(Client::new(&ours.stack.url(), &moved).unwrap().me().await.unwrap_err().code, Cause::Unauthenticated);
    ours.cli("chief", &["log", "--team", &theirs.name]).refused("only its own team");
    ours.cli("chief", &["board", "--team", &theirs.name]).refused("only its own team");
    ours.stack.admin(&["token", "api"]).refused("choose a team with --team");
}

#[tokio::test]
async fn admin_powers_are_the_admins_alone() {
    let team = team();
    assert_eq!(team.client("chief").apply_team("agents: [x]").await.unwrap_err().code, Cause::Forbidden);
    assert_eq!(
        team.stack.admin_client().send(&Draft::new(Verb::Report, "x")).await.unwrap_err().code,
        Cause::Forbidden
    );
    team.admin(&["token", "chief"]).env("SIDEBAND_TOKEN", team.token("api")).refused("SIDEBAND_TOKEN is an agent's");
    sideband(&binary()).args(["report", "x"]).env("SIDEBAND_DIR", &team.stack.dir).refused("SIDEBAND_TOKEN is not set");
    sideband(&binary()).arg("log").refused("give --dir to read as the admin");
}

#[test]
fn the_log_shows_each_viewer_only_what_is_theirs() {
    let team = team();
    team.cli("api", &["tell", "web", "between peers"]).ok();
    team.cli("chief", &["direct", "lead", "from the top"]).ok();
    team.cli("api", &["post", "design", "on a channel"]).ok();
    for (viewer, expected) in [
        ("web", &["between peers", "on a channel"][..]),
        ("lead", &["from the top", "on a channel"]),
        ("pat", &["between peers", "on a channel"]),
        ("chief", &["between peers", "from the top", "on a channel"]),
    ] {
        let log = team.cli(viewer, &["log"]).json();
        let lines = column(&log, "event").into_iter().zip(column(&log, "text"));
        let messages: Vec<_> = lines.filter(|(event, _)| *event == "message").map(|(_, text)| text).collect();
        assert_eq!(messages, expected, "{viewer}");
    }
}
