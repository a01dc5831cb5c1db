//! The stack with an example team at work, through the same SDK that any agent uses.

use std::{env, path::Path};

use anyhow::Result;
use client::Client;
use protocol::{
    Draft, Expects, Name, Payload, Seq, Severity, StatusUpdate, Unit, Verb,
    api::{InboxQuery, TokenRequest},
};
use serde_json::json;

use crate::{
    admin::EXAMPLE_TEAM,
    connect::Dir,
    memory::framed,
    output::{Output, print},
    settings::Settings,
    status::row,
    up::{UpArgs, with_stack},
};

/// A team of its own, so that the demo never changes one that was made from `init`.
const TEAM: &str = "demo";

pub async fn run(args: UpArgs, out: Output) -> Result<()> {
    let (dir, detached) = (args.dir.clone(), args.detach);
    with_stack(args, async || play(&dir, detached, out).await).await
}

struct Actor {
    name: Name,
    token: String,
    client: Client,
    out: Output,
}

impl Actor {
    fn narrate(&self, what: &str, result: &str) -> Result<()> {
        let result: String = result.lines().map(|line| format!("    {line}\n")).collect();
        if self.out.json { Ok(()) } else { print(&format!("\n{} {what}\n{result}", self.name)) }
    }

    async fn send(&self, draft: Draft) -> Result<Seq> {
        Ok(self.client.send(&draft).await?)
    }

    async fn read_mail(&self) -> Result<()> {
        let inbox = self.client.take(&InboxQuery { budget: Some(2000), ..InboxQuery::default() }).await?;
        self.narrate("reads its inbox:", &inbox.text.unwrap_or_default())?;
        Ok(self.client.mark_shown(&inbox.messages.iter().map(|message| message.id).collect::<Vec<_>>()).await?)
    }

    async fn state(&self, goal: &str, progress: &str) -> Result<()> {
        let update = StatusUpdate {
            current_goal: Some(goal.into()),
            progress: Some(progress.into()),
            ..StatusUpdate::default()
        };
        Ok(self.client.set_status(update).await.map(drop)?)
    }
}

async fn play(dir: &Dir, detached: bool, out: Output) -> Result<()> {
    let folder = dir.folder()?;
    let settings = Settings::of_stack(&folder)?;
    let url = settings.gateway_url();
    let admin = Client::new(url, settings.admin_token()?)?;
    let team = admin.apply_team(&EXAMPLE_TEAM.replace("team: bookshop", &format!("team: {TEAM}"))).await?.team;
    let cast = async |name: &str| {
        let request = TokenRequest { member: name.parse()?, team: Some(team.clone()), read_only: false, kafka: false };
        let token = admin.issue_token(&request).await?.token;
        anyhow::Ok(Actor { name: request.member, client: Client::new(url, &token)?, token, out })
    };
    let (owner, lead, backend, frontend) =
        (cast("owner").await?, cast("lead").await?, cast("backend").await?, cast("frontend").await?);

    owner.send(Draft::new(Verb::Direct, "Customers need to see their past orders.").to("lead")).await?;
    lead.read_mail().await?;
    lead.state("Ship order history", "split into API and page").await?;
    let task = Draft::new(Verb::Direct, "Add paging to the list of orders.").to("backend");
    let task = lead.send(Draft { expects: Expects::Reply, ..task }).await?;
    frontend.send(Draft::new(Verb::Tell, "Will pages use offsets or cursors?").to("backend")).await?;
    owner.send(Draft::new(Verb::Pair, "No new dependencies, please.").to("backend")).await?;
    backend.read_mail().await?;

    if let Err(refusal) = frontend.client.send(&Draft::new(Verb::Direct, "Do mine first.").to("backend")).await {
        frontend.narrate("tries to give a peer an order, and is refused:", &refusal.message)?;
    }
    backend.client.publish(client::transcript::parse(include_str!("../../../examples/session.jsonl"))?).await?;
    let (event_type, payload) = (Some("interface_changed".into()), Some(Payload(r#"{"param": "cursor"}"#.into())));
    backend.send(Draft { event_type, payload, ..Draft::post("api", "GET /orders now takes a cursor.") }).await?;
    let facts =
        ["Prices are stored as whole cents, never as floats.", "The staging database is reset every Sunday night."];
    backend.client.remember(facts.map(Unit::new).into()).await?;
    frontend.read_mail().await?;
    frontend.state("Build the order history page", "layout done").await?;
    let hits = frontend.client.recall("how do we represent money?", 1).await?;
    frontend.narrate(
        "asks the team's memory \"how do we represent money?\":",
        &hits.iter().map(framed).collect::<String>(),
    )?;

    backend.send(Draft::reply(task, "Paging works, but the last page has one order too many.")).await?;
    backend
        .send(Draft { severity: Some(Severity::Critical), ..Draft::new(Verb::Alert, "The orders tests are red.") })
        .await?;
    lead.read_mail().await?;
    lead.send(Draft::new(Verb::Report, "Order history is half done; one failing test holds it up.")).await?;
    owner.narrate("looks at the board:", &owner.client.board(None).await?.iter().map(row).collect::<String>())?;

    let ready = json!({ "url": url, "team": TEAM, "token": owner.token, "dir": folder.path().to_string_lossy() });
    let binary = env::current_exe()?;
    out.show(&ready, || next_steps(url, &owner.token, binary.parent().unwrap_or(&binary), folder.path(), detached))
}

fn next_steps(url: &str, token: &str, binaries: &Path, folder: &Path, detached: bool) -> String {
    let quoted = |path: &Path| shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
    let (binaries, folder) = (quoted(binaries), quoted(folder));
    let (place, stop) =
        if detached { ("", "`sideband down` stops it") } else { (" in another terminal", "Ctrl-C stops it") };
    format!(
        r#"
Sideband is ready at {url}. Take the owner's part{place}:

    export PATH={binaries}:"$PATH" SIDEBAND_DIR={folder}
    export SIDEBAND_URL={url} SIDEBAND_TOKEN={token}
    sideband inbox
    sideband board
    sideband pair backend "Fix the last page before anything else."
    sideband recall "when does test data get wiped?"
    sideband log --agent backend

For a team of your own: `sideband init`, then `sideband team apply team.yaml`.
The stack keeps running; {stop}."#
    )
}
