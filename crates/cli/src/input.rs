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

/// Parses an argument that is free text. It may start with a dash, but a lone `--word` is far more often a mistyped option.
pub fn free_text(typed: &str) -> Result<String, &'static str> {
    let is_word = |word: &str| word.starts_with(char::is_alphabetic) && !word.contains(char::is_whitespace);
    let is_meant = std::env::args_os()
        .any(|argument| argument == "--" || argument.to_string_lossy().ends_with(&format!("={typed}")));
    if typed.strip_prefix("--").is_some_and(is_word) && !is_meant {
        return Err(
            "there is no such option; if it is the text, put `--` before it, or join it to its option with `=`",
        );
    }
    Ok(typed.to_owned())
}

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
