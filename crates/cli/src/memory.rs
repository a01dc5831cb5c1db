//! Remembering and recalling.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use protocol::{Hit, Unit, text::within_line};
use serde::Deserialize;
use serde_json::json;

use crate::{connect, input, output::Output};

#[derive(Args)]
pub struct RememberArgs {
    /// What to remember, or - to read it from stdin
    #[arg(required_unless_present = "jsonl", allow_hyphen_values = true, value_parser = input::free_text)]
    text: Option<String>,
    /// A label for it; repeat it for several
    #[arg(long)]
    tag: Vec<String>,
    /// The question that the text answers
    #[arg(long, allow_hyphen_values = true, value_parser = input::free_text)]
    question: Option<String>,
    /// Remember each line of a file: {"text": …, "tags": […], "question": …}
    #[arg(long, value_name = "FILE", conflicts_with_all = ["text", "tag", "question"])]
    jsonl: Option<PathBuf>,
}

pub async fn remember(RememberArgs { text, tag, question, jsonl }: RememberArgs, out: Output) -> Result<()> {
    let client = connect::member()?;
    if let Some(file) = jsonl {
        let ids = client.remember(read_units(&file)?).await?;
        return out.show(&json!({ "ids": ids }), || format!("Remembered {} units.", ids.len()));
    }
    let id =
        client.remember(vec![Unit { text: input::text(&text.unwrap_or_default())?, tags: tag, question }]).await?[0];
    out.show(&json!({ "id": id }), || format!("Remembered as {id}."))
}

fn read_units(file: &Path) -> Result<Vec<Unit>> {
    /// Unlike a [`Unit`], it refuses a mistyped key, whose value would be lost.
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Line {
        text: String,
        tags: Option<Vec<String>>,
        question: Option<String>,
    }
    let unit = |line: &str| {
        let Line { text, tags, question } = serde_json::from_str(line).map_err(|error| anyhow!(within_line(&error)))?;
        let unit = Unit { text, tags: tags.unwrap_or_default(), question };
        anyhow::Ok(unit.check().map(|()| unit)?)
    };
    let text = input::file(file, input::LARGE)?;
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let placed =
        |(number, line)| unit(line).with_context(|| format!("nothing was stored: line {number} of {}", file.display()));
    let units: Vec<_> = lines.map(placed).collect::<Result<_>>()?;
    ensure!(!units.is_empty(), "{} has nothing to remember", file.display());
    Ok(units)
}

pub async fn recall(query: &str, limit: i32, out: Output) -> Result<()> {
    let hits = connect::member()?.recall(&input::text(query)?, limit).await?;
    out.show(&hits, || {
        if hits.is_empty() { "The team remembers nothing yet.".into() } else { hits.iter().map(framed).collect() }
    })
}

pub fn framed(hit: &Hit) -> String {
    const SHOWN_CHARS: usize = 2000;
    hit.framed(SHOWN_CHARS)
}
