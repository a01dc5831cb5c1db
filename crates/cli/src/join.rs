//! Inviting a member, and joining and leaving as it on some host.

use anyhow::{Context, Result};
use clap::Args;
use client::Client;
use protocol::{
    Cause, Name, Refusal,
    api::InviteRequest,
    text::{inert, seconds, span},
};
use serde_json::json;

use crate::{
    admin::MemberArgs,
    connect,
    harness::Harness,
    input,
    install::{self, Changes},
    output::Output,
    profile::{self, Profile, TeamChoice},
};

const TRUST: &str = "Codex skips new hooks until you trust them: start it, open /hooks, and trust Sideband's.";

#[derive(Args)]
pub struct InviteArgs {
    #[command(flatten)]
    member: MemberArgs,
    /// How long the link holds, such as 30m or 48h
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = seconds)]
    valid: i32,
}

#[derive(Args)]
pub struct JoinArgs {
    /// The link that `invite` printed, or - to read it from stdin
    #[arg(required_unless_present = "repair")]
    url: Option<String>,
    /// Whose settings get the hooks and the MCP server
    #[arg(long, value_name = "HARNESS", value_delimiter = ',', default_value = "claude,codex,gemini")]
    harness: Vec<Harness>,
    /// Only save the profile, for an agent built on an SDK
    #[arg(long, conflicts_with = "harness")]
    no_hooks: bool,
    /// Only install the hooks and the MCP server, such as after this program has moved
    #[arg(long, conflicts_with_all = ["url", "no_hooks"])]
    repair: bool,
}

pub async fn invite(InviteArgs { member: MemberArgs { name, scope }, valid }: InviteArgs, out: Output) -> Result<()> {
    let request = InviteRequest { member: name, team: scope.team, valid_seconds: Some(valid.unsigned_abs()) };
    let invite = scope.dir.admin()?.invite(&request).await?;
    out.show(&invite, || {
        let (member, valid) = (&invite.member, span(i64::from(valid) * 1000));
        eprintln!("On {member}'s host, give this link to `sideband join`. It works once, within {valid}.");
        invite.url.clone()
    })
}

pub async fn join(JoinArgs { url, harness, no_hooks, .. }: JoinArgs, out: Output) -> Result<()> {
    let harnesses = if no_hooks { &[][..] } else { &harness };
    let Some(url) = url else { return repair(harnesses, out) };
    // All that can fail is tried before the link is spent.
    Changes::installing(harnesses).context("nothing was changed, and the link still works")?;
    profile::folder()?;
    let (url, token) = Client::join(&input::text(&url)?).await?;
    let profile = Profile::new(url, token);
    let earlier = Profile::read(&profile.path()?).ok();
    profile.save()?;

    let (path, member) = (profile.path()?, &profile.member);
    let mut lines = vec![format!("Joined as {profile}. The profile is {}.", path.display())];
    if let Some(earlier) = earlier {
        lines.push(format!("It replaces an earlier one. {}", fate(member, end_token(&earlier).await?)));
    }
    let (mut changed, mut steps) = (Vec::new(), Vec::new());
    if profile.login.is_agent() {
        // Worked out again, since a running harness may have written its files meanwhile.
        let install = Changes::installing(harnesses).and_then(|changes| changes.write().map(|()| changes.files()));
        changed = install.with_context(|| format!("{member} has joined, but needs `sideband join --repair`"))?;
        if harnesses.contains(&Harness::Codex) {
            steps.push(TRUST.into());
        }
        steps.extend(harnesses.iter().filter_map(|harness| install::switched_off(*harness)));
        let program = harnesses.first().map_or("COMMAND", |harness| harness.word());
        steps.push(format!("Start the agent with `sideband run {member} -- {program}`."));
    } else {
        steps.push(format!(
            "Act as {member} with `sideband run {member} -- sideband inbox`, or set SIDEBAND_PROFILE to it."
        ));
    }
    steps.push("`sideband doctor` proves a round trip.".into());
    lines.extend(changed.iter().map(|file| format!("Added Sideband to {file}")));
    lines.push("\nLeft to you:".into());
    lines.extend(steps.iter().map(|step| format!("- {step}")));
    let joined = json!({
        "team": profile.team, "member": member, "profile": path.to_string_lossy(), "changed": changed, "steps": steps,
    });
    out.show(&joined, || lines.join("\n"))
}

fn repair(harnesses: &[Harness], out: Output) -> Result<()> {
    let changes = Changes::installing(harnesses).context("nothing was changed")?;
    changes.write()?;
    let changed = changes.files();
    out.show(&json!({ "changed": changed }), || {
        let head = if changed.is_empty() { "Nothing needed repair." } else { TRUST };
        changed.iter().map(|file| format!("Added Sideband to {file}\n")).collect::<String>() + head
    })
}

pub async fn leave(name: Option<Name>, team: TeamChoice, out: Output) -> Result<()> {
    let profile = match connect::bound_profile()?.filter(|_| name.is_none()) {
        Some(bound) => bound,
        None => Profile::find(name.as_ref(), &team)?,
    };
    connect::check_may_use(&profile).await?;
    let is_last = Profile::all()?.iter().all(|other| other.stem() == profile.stem() || !other.login.is_agent());
    let changes = Changes::removing(if is_last { &Harness::ALL } else { &[] }).context("nothing was changed")?;
    changes.write()?;
    let still_valid = end_token(&profile).await?;
    profile.remove()?;

    let changed = changes.files();
    let member = &profile.member;
    let left = json!({ "team": profile.team, "member": member, "revoked": still_valid.is_none(), "changed": changed });
    out.show(&left, || {
        let head = format!("This host no longer has {profile}. {}", fate(member, still_valid));
        changed.iter().fold(head, |text, file| format!("{text}\nRemoved Sideband from {file}"))
    })
}

/// Gives the reason if the token may still be valid.
async fn end_token(profile: &Profile) -> Result<Option<Refusal>> {
    Ok(profile.login.client()?.leave().await.err().filter(|refusal| refusal.code != Cause::Unauthenticated))
}

fn fate(member: &Name, still_valid: Option<Refusal>) -> String {
    still_valid.map_or("Its token has ended.".into(), |refusal| {
        format!("Its token is deleted, but only `sideband revoke {member}` can now end it: {}", inert(&refusal.message))
    })
}
