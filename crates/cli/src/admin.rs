//! Teams and credentials.

use std::{fmt::Write as _, fs::File, io::Write, path::Path};

use anyhow::{Context, Result};
use clap::Args;
use protocol::{
    Limits, Name, Topics,
    api::{MemberRef, TokenRequest},
};
use serde_json::json;
use team::Plan;

use crate::{
    connect::{Dir, Scope},
    input,
    output::Output,
};

pub const EXAMPLE_TEAM: &str = include_str!("../../../examples/team.yaml");

#[derive(Args)]
pub struct MemberArgs {
    name: Name,
    #[command(flatten)]
    scope: Scope,
}

#[derive(Args)]
pub struct TokenArgs {
    #[command(flatten)]
    member: MemberArgs,
    /// Print settings for a Kafka client instead, as key=value lines
    #[arg(long)]
    kafka: bool,
    /// The token can read, but neither send nor mark mail as shown
    #[arg(long)]
    read_only: bool,
}

pub fn init(file: &Path, out: Output) -> Result<()> {
    let shown = file.display();
    File::create_new(file).with_context(|| format!("cannot create {shown}"))?.write_all(EXAMPLE_TEAM.as_bytes())?;
    out.show(&json!({ "file": file.to_string_lossy() }), || {
        format!("Wrote {shown}. Edit it, then run `sideband team apply` on it.")
    })
}

pub async fn apply(file: &Path, dir: &Dir, out: Output) -> Result<()> {
    let applied = dir.admin()?.apply_team(&input::file(file, input::SMALL)?).await;
    let applied = applied.with_context(|| format!("cannot apply {}", file.display()))?;
    out.show(&applied, || {
        let (members, channels) = (applied.roster.members.len(), applied.roster.channels.len());
        let mut text = format!("Team {} is ready. Members: {members}. Channels: {channels}.", applied.team);
        for (change, names) in [("Added", &applied.added), ("Retired", &applied.retired)] {
            if !names.is_empty() {
                let _ = write!(text, "\n{change}: {}", names.join(", "));
            }
        }
        text
    })
}

pub fn plan(file: &Path, prefix: &Name, out: Output) -> Result<()> {
    // The limit on members is the gateway's to enforce.
    let limits = Limits { members: usize::MAX, ..Limits::default() };
    let parsed = team::file::parse(&input::file(file, input::SMALL)?, &limits);
    let (team, roster) = parsed.with_context(|| file.display().to_string())?;
    let topics = Topics::new(prefix, &team);
    let mut plan = Plan::of_roster(&roster, &topics);
    for member in &roster.members {
        plan.grant(&topics.kafka_user(&member.name, "<credential>"), member, false, &topics);
    }
    out.show(&plan, || {
        let topics = plan.topics.iter().map(|topic| format!("topic {}  kept: {:?}\n", topic.name, topic.retention));
        let grants =
            plan.grants.iter().map(|grant| format!("allow {}  {:?} {:?}\n", grant.user, grant.access, grant.resource));
        topics.chain(grants).collect()
    })
}

pub async fn token(
    TokenArgs { member: MemberArgs { name, scope }, kafka, read_only }: TokenArgs,
    out: Output,
) -> Result<()> {
    let token =
        scope.dir.admin()?.issue_token(&TokenRequest { member: name, team: scope.team, read_only, kafka }).await?;
    out.show(&token, || match &token.kafka {
        Some(properties) => properties.iter().map(|(key, value)| format!("{key}={value}\n")).collect(),
        None => token.token.clone(),
    })
}

pub async fn revoke(MemberArgs { name, scope }: MemberArgs, out: Output) -> Result<()> {
    let accepted = scope.dir.admin()?.revoke(&MemberRef { member: name.clone(), team: scope.team }).await?;
    out.show(&accepted, || format!("Revoked all of {name}'s tokens and Kafka credentials."))
}
