//! The real Codex CLI and Gemini CLI, each with an empty environment, a private home and a scripted model.

mod codex;
mod gemini;
mod model;

use std::{
    process::Command,
    thread::sleep,
    time::{Duration, Instant},
};

use harness::{Host, Process, Signal, installed};

/// Fails with 3, naming a cause.
const FAILING: &str = "echo 'error: no such table'; exit 3";

fn launch(host: &Host, program: &str, arguments: &[&str]) -> Command {
    let mut command = host.cli(&["run", "api", "--"]);
    command.arg(installed("agents/node_modules/.bin").join(program)).args(arguments);
    command
}

/// Asks `run` to end when dropped, which it passes on. Killed, it would leave its agent behind.
struct Agent(Process);

impl Drop for Agent {
    fn drop(&mut self) {
        if self.0.child.try_wait().unwrap().is_none() {
            self.0.signal(Signal::SIGTERM);
            let deadline = Instant::now() + Duration::from_secs(10);
            while self.0.child.try_wait().unwrap().is_none() && Instant::now() < deadline {
                sleep(Duration::from_millis(50));
            }
        }
    }
}
