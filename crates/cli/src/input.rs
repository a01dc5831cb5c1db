//! Text from arguments, files and stdin.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, Result, ensure};

/// Far above any message, team file or settings file, and still quick to refuse.
pub const SMALL: u64 = 64 << 20;
/// For transcripts and bulk memory.
pub const LARGE: u64 = 1 << 30;

/// `typed` itself, or stdin if it is `-`.
pub fn text(typed: &str) -> Result<String> {
    if typed == "-" { file(Path::new("-"), SMALL) } else { Ok(typed.to_owned()) }
}

/// A UTF-8 file, or stdin for `-`, without a byte order mark.
pub fn file(path: &Path, limit: u64) -> Result<String> {
    let from_stdin = path == Path::new("-");
    let read = || {
        let source: Box<dyn Read> = if from_stdin { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = Vec::new();
        source.take(limit + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= limit, "it is larger than {} MiB", limit >> 20);
        let text = String::from_utf8(bytes).context("it is not UTF-8 text; save it as UTF-8")?;
        Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
    };
    read().with_context(|| format!("cannot read {}", if from_stdin { "stdin".into() } else { path.to_string_lossy() }))
}
