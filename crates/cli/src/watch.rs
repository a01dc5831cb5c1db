//! Choosing whose status reaches me unasked.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use clap::Args;
use client::Client;
use protocol::{Name, Tier};

use crate::{connect, output::Output, status};

#[derive(Args)]
pub struct WatchArgs {
    /// A member, a group or all; with none, list whom I watch
    name: Option<Name>,
    /// The lowest tier to hear of: heartbeat, milestone or blocker
    #[arg(long, default_value = "milestone", requires = "name")]
    tier: Tier,
    /// Stop watching it
    #[arg(long, conflicts_with = "tier", requires = "name")]
    off: bool,
    /// Keep printing the changes of all whom I watch; with --json, as JSON Lines
    #[arg(long)]
    follow: bool,
}

pub async fn run(WatchArgs { name, tier, off, follow }: WatchArgs, out: Output) -> Result<()> {
    let client = connect::member()?;
    if let Some(name) = &name {
        client.watch(name, (!off).then_some(tier)).await?;
    }
    if follow {
        return print_changes(&client, out).await;
    }
    let watched = client.watches().await?;
    out.show(&watched, || match &name {
        Some(name) if off => format!("You no longer watch {name}."),
        Some(name) => format!("You watch {name}, from the {tier} tier up."),
        None if watched.is_empty() => "You watch nobody.".into(),
        None => {
            watched.iter().map(|(member, tier)| format!("You watch {member}, from the {tier} tier up.\n")).collect()
        }
    })
}

async fn print_changes(client: &Client, out: Output) -> Result<()> {
    let (mut team, mut printed) = (client.observe().await?, HashMap::new());
    let (mut members, mut watched) = (Vec::new(), BTreeMap::new());
    loop {
        if team.members() != members {
            (members, watched) = (team.members(), client.watches().await?);
        }
        for (member, tier) in &watched {
            for status in team.recent(member) {
                let last = printed.entry(member.clone()).or_insert(0);
                if status.version > *last && (status.tier >= *tier || *last == 0) {
                    *last = status.version;
                    out.show(&status, || status::change(&status))?;
                }
            }
        }
        team.changed().await?;
    }
}
