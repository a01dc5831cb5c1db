//! Teams and credentials.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{IsTerminal, Write, stderr, stdin},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use protocol::{
    Limits, Name, Topics,
    api::{Applied, BEFORE_PIN, MemberRef, SignInRequest, TokenRequest, WebhookRequest},
    text::{seconds, span},
};
use serde_json::json;
use team::{Plan, TopicPlan};

use crate::{
    connect::{Dir, Scope},
    input,
    output::Output,
};

pub const DEFAULT_PREFIX: &str = "sideband";
const EXAMPLE_TEAM: &str = include_str!("../../../examples/team.yaml");

#[derive(Args)]
pub struct MemberArgs {
    pub name: Name,
    #[command(flatten)]
    pub scope: Scope,
}

#[derive(Args)]
pub struct TokenArgs {
    #[command(flatten)]
    member: MemberArgs,
    /// Print settings for a Kafka client instead, as key=value lines
    #[arg(long)]
    kafka: bool,
    /// End the member's other tokens and Kafka credentials, once this one works
    #[arg(long)]
    rotate: bool,
    /// The token can read, but neither send nor mark mail as shown
    #[arg(long)]
    read_only: bool,
}

#[derive(Args)]
pub struct DashboardArgs {
    #[command(flatten)]
    member: MemberArgs,
    /// The browser can look, and do nothing
    #[arg(long)]
    read_only: bool,
    /// How long the link holds, such as 10m or 24h
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = seconds)]
    valid: i32,
}

pub fn init(file: &Path, out: Output) -> Result<()> {
    let shown = file.display();
    File::create_new(file).with_context(|| format!("cannot create {shown}"))?.write_all(EXAMPLE_TEAM.as_bytes())?;
    out.show(&json!({ "file": file.to_string_lossy() }), || {
        format!("Wrote {shown}. Edit it, then run `sideband team apply` on it.")
    })
}

pub async fn apply(file: &Path, dry_run: bool, dir: &Dir, out: Output) -> Result<()> {
    let (admin, yaml) = (dir.admin()?, input::file(file, input::SMALL)?);
    let cannot = || format!("cannot apply {}", file.display());
    if dry_run || (stdin().is_terminal() && stderr().is_terminal()) {
        let preview = admin.preview_team(&yaml).await.with_context(cannot)?;
        if dry_run {
            return out.show(&preview, || describe(&preview, "would be ready"));
        }
        confirm_retiring(&preview.retired)?;
    }
    let applied = admin.apply_team(&yaml).await.with_context(cannot)?;
    out.show(&applied, || describe(&applied, "is ready"))
}

/// A slip in a name would otherwise retire its member for good.
fn confirm_retiring(names: &[Name]) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    eprint!("The file no longer lists {}. Retire them? Their names can never be used again. [y/N] ", names.join(", "));
    let answer = stdin().lines().next().transpose()?.unwrap_or_default();
    ensure!(matches!(&*answer.trim().to_lowercase(), "y" | "yes"), "nothing was changed");
    Ok(())
}

fn describe(Applied { team, roster, added, retired }: &Applied, state: &str) -> String {
    let head = format!("Team {team} {state}. Members: {}. Channels: {}.", roster.members.len(), roster.channels.len());
    let changes = [("Added", added), ("Retired", retired)].into_iter().filter(|(_, names)| !names.is_empty());
    changes.fold(head, |text, (change, names)| format!("{text}\n{change}: {}", names.join(", ")))
}

pub fn plan(file: &Path, prefix: &Name, service_users: Option<&Name>, out: Output) -> Result<()> {
    // The limit on members is the gateway's to enforce.
    let limits = Limits { members: usize::MAX, ..Limits::default() };
    let parsed = team::file::parse(&input::file(file, input::SMALL)?, &limits);
    let (team, roster) = parsed.with_context(|| file.display().to_string())?;
    let topics = Topics::new(prefix, &team);
    let (mut plan, Plan { topics: own, .. }) =
        (Plan::of_deployment(prefix, service_users), Plan::of_roster(&roster, &topics));
    plan.topics.extend(own);
    service_users.into_iter().for_each(|stem| plan.grant_services(stem, &roster, &topics));
    let state = team::Team::from(roster);
    for member in &state.roster().members {
        let user = member.kafka_principal.clone().unwrap_or_else(|| topics.kafka_user(&member.name, "<credential>"));
        plan.grant(&user, member, &state, false, &topics);
    }
    let largest = limits.record_bytes().to_string();
    let settings = |topic: &TopicPlan| {
        BTreeMap::from_iter(topic.retention.settings().into_iter().chain([("max.message.bytes", &*largest)]))
    };
    let as_json = |topic: &TopicPlan| json!({ "name": topic.name, "retention": topic.retention, "partitions": 1, "settings": settings(topic) });
    out.show(&json!({ "topics": Vec::from_iter(plan.topics.iter().map(as_json)), "grants": plan.grants }), || {
        let topics = plan.topics.iter().map(|topic| {
            let settings =
                Vec::from_iter(settings(topic).iter().map(|(key, value)| format!("{key}={value}"))).join(",");
            format!("topic {}, kept {}: one partition, {settings}\n", topic.name, topic.retention)
        });
        topics.chain(plan.grants.iter().map(|grant| format!("{grant}\n"))).collect()
    })
}

pub async fn token(
    TokenArgs { member: MemberArgs { name, scope }, kafka, read_only, rotate }: TokenArgs,
    out: Output,
) -> Result<()> {
    let token = scope
        .dir
        .admin()?
        .issue_token(&TokenRequest { member: name, team: scope.team, read_only, kafka, rotate })
        .await?;
    out.show(&token, || match &token.kafka {
        Some(properties) => properties.iter().map(|(key, value)| format!("{key}={value}\n")).collect(),
        None if token.url.contains(BEFORE_PIN) && stderr().is_terminal() => {
            eprintln!("On another host, use it with SIDEBAND_URL='{}'", token.url);
            token.token.clone()
        }
        None => token.token.clone(),
    })
}

pub async fn dashboard(
    DashboardArgs { member: MemberArgs { name, scope }, read_only, valid }: DashboardArgs,
    out: Output,
) -> Result<()> {
    let request =
        SignInRequest { member: name, team: scope.team, read_only, valid_seconds: Some(valid.unsigned_abs()) };
    let link = scope.dir.admin()?.sign_in_link(&request).await?;
    out.show(&link, || {
        eprintln!(
            "Open this link in {}'s browser. It works once, within {}.",
            link.member,
            span(i64::from(valid) * 1000)
        );
        link.url.clone()
    })
}

pub async fn webhook(MemberArgs { name, scope }: MemberArgs, out: Output) -> Result<()> {
    let access = scope.dir.admin()?.webhook(&WebhookRequest { name, team: scope.team }).await?;
    out.show(&access, || format!("url={}\nsecret={}", access.url, access.secret))
}

pub async fn revoke(MemberArgs { name, scope }: MemberArgs, out: Output) -> Result<()> {
    let accepted = scope.dir.admin()?.revoke(&MemberRef { member: name.clone(), team: scope.team }).await?;
    out.show(&accepted, || format!("Revoked all of {name}'s tokens and Kafka credentials."))
}
