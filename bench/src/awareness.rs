//! What hearing a teammate costs: tokens for a watcher, and time for a hook.

use std::{fs, net::TcpListener, path::PathBuf, process::Command, time::Instant};

use anyhow::{Context, Result, ensure};
use harness::{Run, Stack, Team, binary, payload, sideband, tokens};
use protocol::{
    Draft, Verb,
    api::{HistoryQuery, Moment},
    text::line,
};
use serde_json::json;

use crate::{
    figures::{self, Figures},
    load::percentile,
    trace::Trace,
};

const TEAM: &str = "agents: [lead, {name: coder, supervisor: lead}]";
/// A goal or a command counts as found if the history has this many of its first characters.
const FOUND_CHARS: usize = 120;

#[derive(clap::Args)]
pub struct Options {
    /// A folder of transcripts of Claude Code, Codex or Gemini CLI
    traces: PathBuf,
    /// Times that each hook is run
    #[arg(long, default_value_t = 300)]
    runs: usize,
    /// Where to write the figures as JSON
    #[arg(long)]
    out: Option<PathBuf>,
}

pub async fn run(Options { traces, runs, out }: Options) -> Result<()> {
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
    time_hooks(&stack.team(TEAM), runs, &mut figures).await?;
    figures::save(&figures, out)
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

/// Whole processes, in turns, with the hook's usual deadline.
async fn time_hooks(team: &Team<'_>, runs: usize, figures: &mut Figures) -> Result<()> {
    let result = |command: &str| {
        let response = json!({ "stdout": "test result: ok\n".repeat(100) });
        payload(
            "PostToolUse",
            json!({ "tool_name": "Bash", "tool_input": { "command": command }, "tool_response": response }),
        )
    };
    let hook = |port: Option<u16>| {
        let mut hook = team.hook("coder", "claude");
        hook.env_remove("SIDEBAND_HOOK_MS").envs(port.map(|port| ("SIDEBAND_URL", format!("http://127.0.0.1:{port}"))));
        hook
    };
    let (mut version, hung) = (sideband(&binary()), TcpListener::bind("127.0.0.1:0")?);
    version.arg("--version");
    let (plain, secret) =
        (result("cargo test"), result("curl -H 'Authorization: Bearer 0123456789abcdef' api?access_token=1"));
    // The name, the command and its stdin, and in one of how many rounds it runs.
    let mut cases: [(&str, Command, &[u8], usize); 6] = [
        ("version", version, b"", 1),
        ("hook_no_mail", hook(None), &plain, 1),
        ("hook_masking", hook(None), &secret, 1),
        ("hook_with_mail", hook(None), &plain, 1),
        ("hook_gateway_dead", hook(Some(Stack::unused_port())), &plain, 1),
        ("hook_gateway_hung", hook(Some(hung.local_addr()?.port())), &plain, 10),
    ];
    let mut samples = vec![Vec::new(); cases.len()];
    for round in 0..runs {
        for ((name, command, stdin, every), samples) in cases.iter_mut().zip(&mut samples) {
            if round % *every != 0 {
                continue;
            }
            let has_mail = *name == "hook_with_mail";
            if has_mail {
                team.client("lead").send(&Draft::new(Verb::Direct, "Use cursors").to("coder")).await?;
            }
            let start = Instant::now();
            let output = command.fed(stdin);
            samples.push(start.elapsed().as_secs_f64() * 1e3);
            let got_mail = String::from_utf8_lossy(&output.stdout).contains("Use cursors");
            ensure!(output.status.success() && got_mail == has_mail, "{name}: {output:?}");
        }
    }
    println!("\n{:<20}{:>11}{:>9}", "", "median ms", "most ms");
    for ((name, ..), samples) in cases.iter().zip(&mut samples) {
        let (median, most) = (percentile(samples, 50), samples.iter().copied().fold(0.0, f64::max));
        println!("{name:<20}{median:>11.1}{most:>9.1}");
        figures.extend([(format!("{name}_median_ms"), median), (format!("{name}_most_ms"), most)]);
    }
    Ok(())
}
