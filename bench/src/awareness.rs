//! The tokens that it costs to watch a teammate.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use harness::{Stack, Team, tokens};
use protocol::{
    api::{HistoryQuery, Moment},
    text::line,
};

use crate::{figures::Figures, trace::Trace};

const TEAM: &str = "agents: [lead, {name: coder, supervisor: lead}]";
/// A goal or a command counts as found if the history has this many of its first characters.
const FOUND_CHARS: usize = 120;

#[derive(clap::Args)]
pub struct Options {
    /// A folder of transcripts of Claude Code, Codex or Gemini CLI
    traces: PathBuf,
}

pub async fn run(Options { traces }: Options) -> Result<Figures> {
    let files = fs::read_dir(&traces).with_context(|| format!("no traces in {}; set DATA", traces.display()))?;
    let mut files = files.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();
    let (stack, mut figures) = (Stack::start(&[]), Figures::new());
    println!("{:<20}{:>8}{:>9}{:>8}  found in the history", "", "raw", "watcher", "fewer");
    for file in files {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        let fewer = watch(&stack.team(TEAM), &name, &fs::read_to_string(&file)?).await.context(name.to_string())?;
        figures.insert(format!("{name}_percent_fewer_tokens"), fewer);
    }
    Ok(figures)
}

/// The watcher listens after every step, so that no status is spared it by a newer one.
async fn watch(team: &Team<'_>, name: &str, transcript: &str) -> Result<f64> {
    let (trace, coder, lead) = (Trace::read(transcript)?, team.client("coder"), team.client("lead"));
    let mut heard = String::new();
    for step in client::transcript::parse(transcript)? {
        coder.publish([step]).await?;
        heard += &lead.hear(Moment::Boundary, []).await?.text;
    }
    let history =
        lead.history(&"coder".parse()?, &HistoryQuery { limit: Some(10_000), ..HistoryQuery::default() }).await?;
    let changes: Vec<_> = history.iter().map(|status| status.change.as_str()).collect();
    let start = |text: &str| line(text, FOUND_CHARS).trim_end_matches('…').to_owned();
    let has = |text: &String| changes.iter().any(|change| change.contains(&start(text)));
    // The history names a file relative to the session's folder.
    let was_edited = |file: &String| {
        changes.iter().flat_map(|change| change.split("; ")).any(|change| {
            change.strip_prefix("edited ").is_some_and(|edited| file == edited || file.ends_with(&format!("/{edited}")))
        })
    };
    let has_failed = |call: &String| {
        let failures = changes.iter().filter_map(|change| change.split_once(" failed")?.0.split_once(' '));
        failures.into_iter().any(|(_, target)| target.contains(&start(call)) || call.ends_with(target))
    };
    let checks = [
        ("goals", trace.goals, &has as &dyn Fn(&String) -> bool),
        ("todo changes", Vec::from_iter(trace.todo_changes), &has),
        ("files", Vec::from_iter(trace.edited), &was_edited),
        ("failures", trace.failures, &has_failed),
    ];
    let mut found = Vec::new();
    for (what, all, is_found) in checks {
        let missing: Vec<_> = all.iter().filter(|one| !is_found(one)).collect();
        ensure!(missing.is_empty(), "the history lacks these {what}: {missing:?}");
        found.push(format!("{} {what}", all.len()));
    }
    let (raw, heard) = (tokens(&trace.raw), tokens(&heard));
    let fewer = 100.0 * (1.0 - heard as f64 / raw as f64);
    println!("{name:<20}{raw:>8}{heard:>9}{fewer:>7.1}%  all of {}", found.join(", "));
    Ok(fewer)
}
