//! Whole processes, beside hcom's: a message to a reader that waits, and hooks.

use std::{
    fs,
    io::Read,
    net::TcpListener,
    path::PathBuf,
    process::{Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use harness::{Run, Stack, Team, binary, payload, sideband};
use protocol::{Draft, Verb};
use serde_json::json;

use crate::{
    figures::{Figures, ratio, record_times},
    load::prose,
    ours,
    peers::Peers,
};

/// For a reader to start and begin waiting.
const SETTLE: Duration = Duration::from_millis(60);
const WARM_UP: usize = 50;

#[derive(clap::Args)]
pub struct Options {
    /// Times that each command is run
    #[arg(long, default_value_t = 300)]
    runs: usize,
}

pub async fn run(Options { runs }: Options, peers: &Peers) -> Result<Figures> {
    let (stack, mut figures) = (Stack::start(&[]), Figures::new());
    let team = stack.team(&ours::team_file(3));
    // The broker is as warm as one that has been in use.
    let mut load = ours::gateway(&ours::clients(&stack.team(&ours::team_file(2)), 2).await?, 10_000).await?;
    tokio::task::block_in_place(|| load.warm_up().and_then(|()| load.paced(10_000, 1000)))?;
    drop(load);
    let hcom = Hcom::new(peers, stack.scratch.join("hcom"))?;
    time_handoffs(&team, &hcom, runs, &mut figures)?;
    time_hooks(&team, &hcom, runs, &mut figures).await?;
    for (name, ours, theirs) in [
        ("cli_vs_hcom", "tell", "hcom_send"),
        ("cli_until_printed_vs_hcom", "tell_until_printed", "hcom_send_until_printed"),
        ("hook_vs_hcom", "hook_no_mail", "hcom_hook_no_mail"),
        ("hook_vs_version", "hook_no_mail", "version"),
    ] {
        ratio(&mut figures, name, &format!("{ours}_median_ms"), &format!("{theirs}_median_ms"));
    }
    Ok(figures)
}

/// hcom, with a home of its own in which the same three agents are registered.
struct Hcom {
    program: PathBuf,
    home: PathBuf,
}

impl Hcom {
    fn new(peers: &Peers, home: PathBuf) -> Result<Self> {
        let flags = home.join(".hcom/.tmp/flags");
        fs::create_dir_all(&flags)?;
        // Or it would ask the internet for a newer version.
        fs::write(flags.join("update_check"), "")?;
        let hcom = Self { program: peers.program("hcom")?, home };
        for name in ["sender", "reader"] {
            hcom.command(&["start", "--as", name]).ok();
        }
        hcom.under_claude(&["start", "--as", "coder"]).ok();
        hcom.under_claude(&["sessionstart"]).fed(&payload("SessionStart", json!({ "source": "startup" })));
        Ok(hcom)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().env("HOME", &self.home).env("HCOM_DIR", self.home.join(".hcom"));
        command.current_dir(&self.home).args(arguments);
        command
    }

    fn under_claude(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command.envs([("HCOM_PROCESS_ID", "coder"), ("HCOM_LAUNCHED", "1"), ("CLAUDECODE", "1")]);
        command
    }

    fn send(&self, to: &str, text: &str) -> Command {
        self.command(&["send", &format!("@{to}"), "--name", "sender", "--", text])
    }
}

fn time_handoffs(team: &Team<'_>, hcom: &Hcom, runs: usize, figures: &mut Figures) -> Result<()> {
    let mut samples = [("tell", Vec::new()), ("hcom_send", Vec::new())];
    for round in 0..WARM_UP + runs {
        let text = prose(round, 512);
        let pairs = [
            (team.cli("agent-0", &["tell", "agent-1", &text]), team.cli("agent-1", &["inbox", "--wait", "10"])),
            (hcom.send("reader", &text), hcom.command(&["listen", "10", "--name", "reader"])),
        ];
        for ((sender, reader), (_, samples)) in pairs.into_iter().zip(&mut samples) {
            let times = hand_off(sender, reader, &text[..40])?;
            samples.extend((round >= WARM_UP).then_some(times));
        }
    }
    for (name, samples) in samples {
        let (printed, ended) = samples.into_iter().unzip();
        record_times(figures, &format!("{name}_until_printed"), printed);
        record_times(figures, name, ended);
    }
    Ok(())
}

/// The milliseconds from starting the sender until the reader has printed the text, and until it has ended.
fn hand_off(mut sender: Command, mut reader: Command, text: &str) -> Result<(f64, f64)> {
    let mut reader = reader.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (mut output, mut read, mut chunk) = (reader.stdout.take().expect("it is piped"), Vec::new(), [0; 4096]);
    sleep(SETTLE);
    let start = Instant::now();
    let mut sender = sender.stdin(Stdio::null()).stdout(Stdio::null()).spawn()?;
    while !String::from_utf8_lossy(&read).contains(text) {
        let length = output.read(&mut chunk)?;
        ensure!(length > 0, "the reader ended without the message");
        read.extend(&chunk[..length]);
    }
    let (printed, has_read, ended) = (start.elapsed(), reader.wait()?.success(), start.elapsed());
    ensure!(has_read && sender.wait()?.success(), "a command failed");
    Ok((printed.as_secs_f64() * 1e3, ended.as_secs_f64() * 1e3))
}

/// In turns, with the hook's usual deadline.
async fn time_hooks(team: &Team<'_>, hcom: &Hcom, runs: usize, figures: &mut Figures) -> Result<()> {
    const MAIL: &str = "Use cursors";
    let result = |command: &str| {
        let response = json!({ "stdout": "test result: ok\n".repeat(100) });
        payload(
            "PostToolUse",
            json!({ "tool_name": "Bash", "tool_input": { "command": command }, "tool_response": response }),
        )
    };
    let hook = |port: Option<u16>| {
        let mut hook = team.hook("agent-2", "claude");
        hook.env_remove("SIDEBAND_HOOK_MS").envs(port.map(|port| ("SIDEBAND_URL", format!("http://127.0.0.1:{port}"))));
        hook
    };
    let (mut version, hung) = (sideband(&binary()), TcpListener::bind("127.0.0.1:0")?);
    version.arg("--version");
    let (plain, secret) =
        (result("cargo test"), result("curl -H 'Authorization: Bearer 0123456789abcdef' api?access_token=1"));
    // The name, the command and its stdin, and in one of how many rounds it runs.
    let mut cases: [(&str, Command, &[u8], usize); 8] = [
        ("version", version, b"", 1),
        ("hook_no_mail", hook(None), &plain, 1),
        ("hcom_hook_no_mail", hcom.under_claude(&["post"]), &plain, 1),
        ("hook_masking", hook(None), &secret, 1),
        ("hook_with_mail", hook(None), &plain, 1),
        ("hcom_hook_with_mail", hcom.under_claude(&["post"]), &plain, 1),
        ("hook_gateway_dead", hook(Some(Stack::unused_port())), &plain, 1),
        ("hook_gateway_hung", hook(Some(hung.local_addr()?.port())), &plain, 10),
    ];
    let mut samples = vec![Vec::new(); cases.len()];
    for round in 0..runs {
        for ((name, command, stdin, every), samples) in cases.iter_mut().zip(&mut samples) {
            match *name {
                _ if round % *every != 0 => continue,
                "hook_with_mail" => {
                    _ = team.client("owner").send(&Draft::new(Verb::Direct, MAIL).to("agent-2")).await?
                }
                "hcom_hook_with_mail" => _ = hcom.send("coder", MAIL).ok(),
                _ => {}
            }
            // The services' work on the last one's activity is not this one's time.
            sleep(Duration::from_millis(10));
            let start = Instant::now();
            let output = command.fed(stdin);
            samples.push(start.elapsed().as_secs_f64() * 1e3);
            let got_mail = String::from_utf8_lossy(&output.stdout).contains(MAIL);
            ensure!(output.status.success() && got_mail == name.ends_with("with_mail"), "{name}: {output:?}");
        }
    }
    cases.iter().zip(samples).for_each(|((name, ..), samples)| record_times(figures, name, samples));
    Ok(())
}
