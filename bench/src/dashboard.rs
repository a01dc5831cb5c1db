//! The dashboard of a large team with a long history: its queries, and the page in a browser.

use std::{process::Command, time::Instant};

use anyhow::Result;
use harness::{Run, Stack, Team};
use protocol::{Action, Draft, Expects, MarkShown, NewTask, StatusUpdate, Verb, api::InboxQuery};

use crate::{
    figures::{self, Figures},
    load::{percentile, prose},
    ours::{self, each},
};

const EACH_LEAD: usize = 20;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 200)]
    agents: usize,
    #[arg(long, default_value_t = 100_000)]
    messages: usize,
    /// Keep the stack up afterwards, until Ctrl-C, and print a link to it
    #[arg(long)]
    stay: bool,
}

pub async fn run(Options { agents, messages, stay }: Options) -> Result<Figures> {
    let (stack, mut figures) = (Stack::start(&[]), Figures::new());
    let member = |at: usize| match at % EACH_LEAD {
        0 => format!("  - {{name: agent-{at}, role: Leads a squad}}\n"),
        offset => format!("  - {{name: agent-{at}, role: Builds one part, supervisor: agent-{}}}\n", at - offset),
    };
    let team = stack.team(&format!("agents:\n{}", String::from_iter((0..agents).map(member))));
    fill(&team, agents, messages / agents).await?;

    let loaded = Instant::now();
    ours::settle_trail(&team).await;
    figures::record(&mut figures, "index_ready_after_load_ms", loaded.elapsed().as_secs_f64() * 1e3);
    for (name, path, runs) in [
        ("overview", "/v1/overview".into(), 21),
        ("pane", "/v1/trail?agent=agent-1&pane=peer".into(), 21),
        ("empty_pane", "/v1/trail?agent=agent-0&pane=lateral".into(), 21),
        ("audit_page", "/v1/trail".into(), 21),
        ("search_without_a_hit", "/v1/trail?search=absent".into(), 5),
        ("traffic", "/v1/traffic".into(), 5),
        ("heat_map", "/v1/stalls".into(), 5),
        ("health", "/v1/health".into(), 5),
        ("earlier_moment", format!("/v1/overview?id={messages}"), 1),
        ("export", "/v1/trail/export".into(), 1),
    ] {
        let mut times = Vec::new();
        for _ in 0..runs {
            let start = Instant::now();
            ours::get(&team, "owner", &path).await?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
        figures::record(&mut figures, format!("query_{name}_ms"), percentile(&mut times, 50));
    }

    let link = || team.admin(&["dashboard", "owner"]).ok();
    let mut npm = Command::new("npm");
    npm.args(["run", "--silent", "bench", "--", link().trim(), "agent-1"]);
    let in_browser: Figures =
        serde_json::from_str(&npm.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../dashboard")).ok())?;
    in_browser.into_iter().for_each(|(name, figure)| figures::record(&mut figures, name, figure));
    if stay {
        print!("{}", link());
        tokio::signal::ctrl_c().await?;
    }
    Ok(figures)
}

/// Gives every agent a status and `count` messages of its own, with their receipts, and every worker a task.
async fn fill(team: &Team<'_>, agents: usize, count: usize) -> Result<()> {
    let text = |seed: usize| prose(seed, 60 + seed % 120 * 6);
    let clients = Vec::from_iter((0..agents).map(|at| team.client(&format!("agent-{at}"))));
    for (at, client) in clients.iter().enumerate() {
        let (lead, squad) = (at - at % EACH_LEAD, EACH_LEAD.min(agents - (at - at % EACH_LEAD)));
        let worker = |number: usize| format!("agent-{}", lead + 1 + (at + number) % (squad - 1).max(1));
        let draft = |number: usize| match (worker(number % 4), text(at * count + number)) {
            (to, text) if at == lead => Draft::new(Verb::Direct, text).to(to),
            (to, text) if to != format!("agent-{at}") && !number.is_multiple_of(5) => {
                Draft::new(Verb::Tell, text).to(to)
            }
            (_, text) => Draft::new(Verb::Report, text),
        };
        each(client, (0..count).map(draft).map(Action::Send)).await?;
        let tasks = (1..squad).filter(|_| at == lead).map(|number| NewTask {
            goal: text(number),
            assignee: Some(worker(number)),
            ..NewTask::default()
        });
        each(client, tasks.map(Action::AddTask)).await?;
        let blockers = Some(Vec::from_iter(at.is_multiple_of(9).then(|| text(0))));
        let progress = Some(format!("{}/7", at % 7));
        client
            .set_status(StatusUpdate {
                current_goal: Some(text(at % 10)),
                progress,
                blockers,
                ..StatusUpdate::default()
            })
            .await?;
        if at == lead {
            client.send(&Draft { expects: Expects::Reply, ..Draft::new(Verb::Report, text(at)) }).await?;
        }
    }
    for client in &clients {
        let unread = client.peek(&InboxQuery::default()).await?.messages;
        let shown = |some: &[std::sync::Arc<protocol::Message>]| MarkShown {
            ids: some.iter().map(|message| message.id).collect(),
        };
        each(client, unread.chunks(10).map(shown).map(Action::MarkShown)).await?;
    }
    Ok(())
}
