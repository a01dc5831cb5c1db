//! The stack with an example team at work, through the same SDK that any agent uses.

mod cast;
pub mod life;
mod script;

use std::{env, path::Path};

use anyhow::Result;
use protocol::{Draft, Expects, Payload, Severity, Unit, Verb, api::SignInRequest};
use serde_json::json;

use self::cast::{Actor, Stage};
use super::up::{UpArgs, with_stack};
use crate::{
    connect::Dir,
    memory::framed,
    output::{Output, print},
    status::row,
};

pub async fn run(args: UpArgs, out: Output) -> Result<()> {
    let (dir, detached) = (args.dir.clone(), args.detach);
    with_stack(args, async || play(&dir, detached, out).await).await
}

fn narrate(out: Output, actor: &Actor, what: &str, result: &str) -> Result<()> {
    let result: String = result.lines().map(|line| format!("    {line}\n")).collect();
    if out.json { Ok(()) } else { print(&format!("\n{} {what}\n{result}", actor.name)) }
}

async fn play(dir: &Dir, detached: bool, out: Output) -> Result<()> {
    let folder = dir.folder()?;
    life::stop(&folder).await?;
    let stage = Stage::set(dir).await?;
    let (owner, lead) = (stage.cast("owner").await?, stage.cast("lead").await?);
    let (backend, frontend) = (stage.cast("backend").await?, stage.cast("frontend").await?);
    let read_mail = async |actor: &Actor| {
        narrate(out, actor, "reads its inbox:", &actor.read_mail().await?.text.unwrap_or_default())
    };

    owner.send(Draft::new(Verb::Direct, "Customers need to see their past orders.").to("lead")).await?;
    read_mail(&lead).await?;
    lead.state("Ship order history", "split into API and page").await?;
    let task = Draft::new(Verb::Direct, "Add paging to the list of orders.").to("backend");
    let task = lead.send(Draft { expects: Expects::Reply, ..task }).await?;
    frontend.send(Draft::new(Verb::Tell, "Will pages use offsets or cursors?").to("backend")).await?;
    owner.send(Draft::new(Verb::Pair, "No new dependencies, please.").to("backend")).await?;
    read_mail(&backend).await?;

    if let Err(refusal) = frontend.client.send(&Draft::new(Verb::Direct, "Do mine first.").to("backend")).await {
        narrate(out, &frontend, "tries to give a peer an order, and is refused:", &refusal.message)?;
    }
    backend.client.publish(client::transcript::parse(include_str!("../../../../../examples/session.jsonl"))?).await?;
    let (event_type, payload) = (Some("interface_changed".into()), Some(Payload(r#"{"param": "cursor"}"#.into())));
    backend.send(Draft { event_type, payload, ..Draft::post("api", "GET /orders now takes a cursor.") }).await?;
    let facts =
        ["Prices are stored as whole cents, never as floats.", "The staging database is reset every Sunday night."];
    backend.client.remember(facts.map(Unit::new).into()).await?;
    read_mail(&frontend).await?;
    frontend.state("Build the order history page", "layout done").await?;
    let hits = frontend.client.recall("how do we represent money?", 1).await?;
    narrate(
        out,
        &frontend,
        "asks the team's memory \"how do we represent money?\":",
        &hits.iter().map(framed).collect::<String>(),
    )?;

    backend.send(Draft::reply(task, "Paging works, but the last page has one order too many.")).await?;
    backend
        .send(Draft {
            severity: Some(Severity::Critical),
            ..Draft::new(Verb::Alert, "The orders tests are red.").to("owner")
        })
        .await?;
    read_mail(&lead).await?;
    lead.send(Draft::new(Verb::Report, "Order history is half done; one failing test holds it up.")).await?;
    narrate(out, &owner, "looks at the board:", &owner.client.board(None).await?.iter().map(row).collect::<String>())?;

    life::start(&folder)?;
    let request = SignInRequest {
        member: owner.name,
        team: Some(stage.team.clone()),
        read_only: false,
        valid_seconds: Some(24 * 3600),
    };
    let (url, link, binary) = (&stage.url, stage.admin.sign_in_link(&request).await?.url, env::current_exe()?);
    let ready = json!({ "url": url, "team": stage.team, "token": owner.token, "dashboard": link, "dir": folder.path().to_string_lossy() });
    out.show(&ready, || {
        let steps = next_steps(url, &owner.token, binary.parent().unwrap_or(&binary), folder.path(), detached);
        format!("{steps}\n\nThe team goes on working. Watch it, and step in (`sideband dashboard owner --team demo` makes another link):\n\n    {link}")
    })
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
