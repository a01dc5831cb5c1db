//! Stored objects.

use std::{
    io::{self, IsTerminal, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use protocol::{Reference, text::inert};

use crate::{
    connect::{self, Scope},
    output::Output,
};

#[derive(Args)]
pub struct GetArgs {
    reference: Reference,
    /// Only these bytes, counted from 0: 0-999, 1000-, or -500 for the end
    #[arg(long, value_name = "FIRST-LAST", allow_hyphen_values = true)]
    range: Option<String>,
    #[command(flatten)]
    scope: Scope,
}

pub async fn put(path: &Path, out: Output) -> Result<()> {
    let client = connect::member()?;
    let stored = if path == Path::new("-") {
        client.put_from(None, tokio::io::stdin()).await?
    } else {
        let file = tokio::fs::File::open(path).await.with_context(|| format!("cannot read {}", path.display()))?;
        let about = file.metadata().await?;
        ensure!(!about.is_dir(), "{} is a folder; put an archive of it", path.display());
        client.put_from(about.is_file().then_some(about.len()), file).await?
    };
    out.show(&stored, || stored.reference.to_string())
}

/// A pipe or a file gets the bytes as they are. A terminal gets them as text that cannot steer it.
pub async fn get(GetArgs { reference, range, scope }: GetArgs) -> Result<()> {
    let mut download = scope.dir.member_or_admin()?.open(reference, range.as_deref(), scope.team).await?;
    let (mut stdout, mut unfinished) = (io::stdout(), Vec::new());
    let harmless = |bytes: &[u8]| {
        Vec::from_iter(String::from_utf8_lossy(bytes).replace("\r\n", "\n").split('\n').map(inert)).join("\n")
    };
    let is_terminal = stdout.is_terminal();
    while let Some(chunk) = download.next().await? {
        if !is_terminal {
            stdout.write_all(&chunk)?;
            continue;
        }
        let lines = chunk.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| unfinished.len() + end + 1);
        unfinished.extend_from_slice(&chunk);
        stdout.write_all(harmless(unfinished.drain(..lines).as_slice()).as_bytes())?;
    }
    stdout.write_all(harmless(&unfinished).as_bytes())?;
    Ok(stdout.flush()?)
}
