//! Statuses and the board.

use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;
use protocol::{Status, StatusUpdate, text::inert};

use crate::{
    connect::{self, Scope},
    input,
    output::Output,
};

/// An option left out keeps its field; an empty one clears it.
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
    };
    let status = if update == StatusUpdate::default() {
        let me = client.me().await?.member.name;
        client.board(None).await?.into_iter().find(|status| status.agent == me).unwrap_or_else(|| Status::blank(me))
    } else {
        client.set_status(update).await?
    };
    out.show(&status, || card(&status))
}

pub async fn board(scope: Scope, out: Output) -> Result<()> {
    let board = scope.dir.member_or_admin()?.board(scope.team).await?;
    out.show(&board, || board.iter().map(card).collect())
}

pub async fn replay(file: &Path, out: Output) -> Result<()> {
    let client = connect::member()?;
    let steps =
        client::transcript::parse(&input::file(file, input::LARGE)?).with_context(|| file.display().to_string())?;
    let status = client.publish(steps).await?;
    out.show(&status, || card(&status))
}

pub fn card(status: &Status) -> String {
    let single = [
        ("goal", &status.current_goal),
        ("progress", &status.progress),
        ("doing", &status.current_action),
        ("next", &status.next_intent),
    ];
    let blockers = status.blockers.iter().map(|blocker| ("blocked", blocker));
    let findings = status.key_findings.iter().map(|finding| ("found", finding));
    let rows = single.into_iter().chain(blockers).chain(findings).filter(|(_, text)| !text.is_empty());
    let rows: String = rows.map(|(label, text)| format!("  {label:<9} {}\n", inert(text))).collect();
    format!("{}\n{}", status.agent, if rows.is_empty() { "  no status yet\n" } else { &rows })
}
