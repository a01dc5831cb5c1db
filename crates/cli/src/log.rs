//! The audit trail.

use anyhow::Result;
use clap::Args;
use protocol::{
    Cause, Kind, Name, Seq,
    api::{LogLine, LogQuery},
    text::{inert, quote},
};

use crate::{
    connect::Scope,
    output::{Output, print, time},
};

#[derive(Args)]
pub struct LogArgs {
    /// Only what this member did or was sent
    #[arg(long, value_name = "NAME")]
    agent: Option<Name>,
    /// Only messages of this kind
    #[arg(long)]
    kind: Option<Kind>,
    /// Only this entry
    #[arg(long)]
    id: Option<Seq>,
    /// Only this message, task or alert, and the chain of its causes
    #[arg(long, value_name = "ID", conflicts_with_all = ["agent", "kind", "id", "after", "follow"])]
    why: Option<Seq>,
    /// Only entries after this one
    #[arg(long, value_name = "ID")]
    after: Option<Seq>,
    /// Keep printing new entries; with --json, as JSON Lines
    #[arg(long)]
    follow: bool,
    #[command(flatten)]
    scope: Scope,
}

/// Prints as it reads, since a trail can be larger than memory.
pub async fn run(LogArgs { agent, kind, id, why, after, follow, scope }: LogArgs, out: Output) -> Result<()> {
    let query = LogQuery { team: scope.team, agent, kind, id, why, after, follow: Some(follow) };
    let mut log = scope.dir.member_or_admin()?.log(&query).await?;
    let (as_array, mut is_first) = (out.json && !follow, true);
    while let Some(lines) = log.next().await? {
        let mut text = String::new();
        for line in lines {
            if as_array {
                text.push(if is_first { '[' } else { ',' });
            }
            is_first = false;
            text += &if out.json { serde_json::to_string(&line)? + "\n" } else { describe(&line) };
        }
        print(&text)?;
    }
    if let Some(id) = id.or(why).filter(|_| is_first) {
        return Err(Cause::NotFound.because(format!("there is no entry {id} that you may see")).into());
    }
    if as_array { print(if is_first { "[]\n" } else { "]\n" }) } else { Ok(()) }
}

fn describe(line: &LogLine) -> String {
    let time = time(line.at);
    let what = line.kind.map_or(line.event.as_str(), Kind::as_str);
    let mut head = format!("{} {time} {what} {}", line.id, line.from.as_deref().unwrap_or("(admin)"));
    if !line.to.is_empty() {
        head += &format!(" -> {}", line.to.join(", "));
    }
    head.extend(line.cause.map(|cause| format!(" (after {cause})")));
    let Some(message) = &line.message else { return format!("{head}: {}\n", inert(&line.text)) };
    let channel = message.channel.as_ref().map(|channel| format!(" in {channel}")).unwrap_or_default();
    let payload = message.payload.as_ref().map(|payload| quote(&payload.0)).unwrap_or_default();
    format!("{head}{channel}\n{}{payload}", quote(&message.text))
}
