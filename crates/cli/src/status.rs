//! Statuses, the board and histories.

use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;
use protocol::{
    Name, Status, StatusUpdate, Tier,
    api::{BoardRow, Framed, HistoryQuery},
    text::{inert, span},
};

use crate::{
    connect::{self, Scope},
    input,
    output::{self, Output},
};

// An option left out keeps its field; an empty one clears it.
#[derive(Args)]
pub struct StatusArgs {
    /// What I am working towards
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = input::free_text)]
    goal: Option<String>,
    /// How far I am, in any words
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = input::free_text)]
    progress: Option<String>,
    /// What I am doing now
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = input::free_text)]
    action: Option<String>,
    /// What I will do next
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = input::free_text)]
    next: Option<String>,
    /// What holds me up; repeat it for several, or give "" for none
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = input::free_text)]
    blocker: Option<Vec<String>>,
    /// What I have found out; repeat it for several
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = input::free_text)]
    finding: Option<Vec<String>>,
    /// How sure I am of reaching the goal, from 0 to 1
    #[arg(long, value_name = "NUMBER", value_parser = confidence)]
    confidence: Option<f32>,
    /// My latest result: a file or a link
    #[arg(long, value_name = "TEXT")]
    artifact: Option<String>,
    /// A resource that I hold; repeat it for several
    #[arg(long, value_name = "NAME")]
    holds: Option<Vec<String>>,
    /// A resource that I wait for; repeat it for several
    #[arg(long, value_name = "NAME")]
    awaits: Option<Vec<String>>,
    /// Only if my status has this version
    #[arg(long, value_name = "N")]
    if_version: Option<i64>,
}

#[derive(Args)]
pub struct HistoryArgs {
    name: Name,
    /// Only changes of at least this tier: heartbeat, milestone or blocker
    #[arg(long)]
    tier: Option<Tier>,
    /// At most this many of the latest, up to 10000 [default: 200]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Only versions below this one
    #[arg(long, value_name = "VERSION")]
    before: Option<i64>,
    #[command(flatten)]
    scope: Scope,
}

fn confidence(typed: &str) -> Result<f32, &'static str> {
    const CLEARS: f32 = -1.0;
    let number = typed.parse().ok().filter(|number| (0.0..=1.0).contains(number));
    number.or(typed.is_empty().then_some(CLEARS)).ok_or("expected a number from 0 to 1")
}

pub async fn publish(args: StatusArgs, out: Output) -> Result<()> {
    let client = connect::member()?;
    let update = StatusUpdate {
        current_goal: args.goal,
        progress: args.progress,
        current_action: args.action,
        next_intent: args.next,
        blockers: args.blocker,
        key_findings: args.finding,
        confidence: args.confidence,
        artifact_pointer: args.artifact,
        resources_held: args.holds,
        resources_awaited: args.awaits,
        if_version: args.if_version,
    };
    let status = if update == StatusUpdate::default() {
        let me = client.me().await?.member.name;
        let mut statuses = client.board(None).await?.into_iter().map(|row| row.status);
        statuses.find(|status| status.agent == me).unwrap_or_else(|| Status::blank(me))
    } else {
        client.set_status(update).await?
    };
    out.show(&status, || card(&status))
}

pub async fn board(scope: Scope, out: Output) -> Result<()> {
    let board = scope.dir.member_or_admin()?.board(scope.team).await?;
    out.show(&board, || board.iter().map(row).collect())
}

pub async fn history(HistoryArgs { name, tier, limit, before, scope }: HistoryArgs, out: Output) -> Result<()> {
    let query = HistoryQuery { team: scope.team, tier, before, limit };
    let history = scope.dir.member_or_admin()?.history(&name, &query).await?;
    out.list(&history, &format!("{name} has no such history."), change)
}

pub async fn brief(out: Output) -> Result<()> {
    let brief = Framed { text: connect::member()?.brief().await? };
    out.show(&brief, || brief.text.clone())
}

pub async fn replay(file: &Path, out: Output) -> Result<()> {
    let client = connect::member()?;
    let steps =
        client::transcript::parse(&input::file(file, input::LARGE)?).with_context(|| file.display().to_string())?;
    let status = client.publish(steps).await?;
    out.show(&status, || card(&status))
}

/// One version of a status, as a line.
pub fn change(status: &Status) -> String {
    let Status { agent, version, tier, updated_at, .. } = status;
    format!("{} {agent} v{version} {tier:<9} {}\n", output::time(*updated_at), inert(status.headline()))
}

pub fn row(BoardRow { status, awaited_by, bottleneck, notices, paused_by, .. }: &BoardRow) -> String {
    let awaited = field("holds up", &awaited_by.join(", "));
    let notices = bottleneck.iter().map(|why| format!("a bottleneck: {why}")).chain(notices.iter().cloned());
    card(status)
        + &field("paused by", paused_by.as_deref().unwrap_or_default())
        + &awaited
        + &notices.map(|notice| field("note", &notice)).collect::<String>()
}

fn card(status: &Status) -> String {
    let Status { agent, presence, version, .. } = status;
    if *version == 0 {
        return format!("{agent}: no status yet\n");
    }
    let now = output::now();
    let left = status.finish_at.filter(|at| *at > now).map(|at| format!("in about {}", span(at - now)));
    let each = |label, texts: &[String]| texts.iter().map(|text| field(label, text)).collect();
    [
        format!("{agent}: {presence} (version {version}, {} ago)\n", span(now - status.updated_at)),
        field("goal", &status.current_goal),
        field("progress", &status.progress),
        field("finishes", &left.unwrap_or_default()),
        field("doing", &status.current_action),
        field("next", &status.next_intent),
        each("blocked", &status.blockers),
        field("awaits", &status.resources_awaited.join(", ")),
        field("holds", &status.resources_held.join(", ")),
        each("found", &status.key_findings),
        field("sure", &status.confidence.map(|sure| format!("{:.0}%", sure * 100.0)).unwrap_or_default()),
        field("result", &status.artifact_pointer),
    ]
    .concat()
}

/// Nothing if the text is empty.
fn field(label: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("  {label:<9} {}\n", inert(text)) }
}
