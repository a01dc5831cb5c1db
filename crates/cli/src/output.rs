//! Results on stdout, failures on stderr.

use std::{
    io::{self, ErrorKind, Write},
    process::ExitCode,
};

use anyhow::Result;
use protocol::{Cause, Refusal, api::Failure, text::inert};
use serde::Serialize;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `value` as JSON, or else the text for it, in which users' words must already be inert.
    pub fn show(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        let shown = if self.json { serde_json::to_string(value)? } else { text() };
        let shown = shown.trim_end_matches('\n');
        if shown.is_empty() { Ok(()) } else { print(&format!("{shown}\n")) }
    }

    /// Prints an array, or else a line for each item.
    pub fn list<T: Serialize>(self, items: &[T], none: &str, line: impl Fn(&T) -> String) -> Result<()> {
        self.show(&items, || if items.is_empty() { none.into() } else { items.iter().map(line).collect() })
    }

    pub fn fail(self, error: &anyhow::Error) -> ExitCode {
        // Whoever was reading has seen enough. The status is that of a program ended by SIGPIPE.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::from(141);
        }
        let message = format!("{error:#}");
        if self.json {
            let code = error.downcast_ref::<Refusal>().map_or(Cause::Invalid, |refusal| refusal.code);
            eprintln!("{}", serde_json::json!(Failure { error: code.because(message) }));
        } else {
            eprintln!("error: {}", message.lines().map(inert).collect::<Vec<_>>().join("\n"));
        }
        ExitCode::FAILURE
    }
}

/// Returns only once the text is out, and fails, where `print!` would panic, if it cannot be.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    Ok(stdout.flush()?)
}

pub fn now() -> protocol::Millis {
    jiff::Timestamp::now().as_millisecond()
}

pub fn time(at: protocol::Millis) -> String {
    jiff::Timestamp::from_millisecond(at).unwrap_or_default().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}
