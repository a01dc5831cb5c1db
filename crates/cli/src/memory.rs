//! Remembering, recalling, reusing and forgetting.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, Subcommand};
use protocol::{
    Hit, Millis, Mode, Name, Payload, Recall, Reference, Reuse, Unit, UnitId,
    text::{phrase, seconds, some, within_line},
};
use serde_json::json;

use crate::{
    connect, input,
    output::{self, Output},
};

const SHOWN_CHARS: usize = 2000;

#[derive(Args)]
pub struct RememberArgs {
    /// What to remember, or - to read it from stdin
    #[arg(required_unless_present = "jsonl", allow_hyphen_values = true, value_parser = input::free_text)]
    text: Option<String>,
    /// A label for it; repeat it for several
    #[arg(long)]
    tag: Vec<String>,
    /// The question that the text answers, which `reuse` looks for
    #[arg(long, allow_hyphen_values = true, value_parser = input::free_text)]
    question: Option<String>,
    /// JSON that is part of the question
    #[arg(long, value_name = "JSON", requires = "question")]
    input: Option<String>,
    /// JSON that goes with the text
    #[arg(long, value_name = "JSON")]
    payload: Option<String>,
    /// What it says, in a line
    #[arg(long, value_name = "TEXT")]
    summary: Option<String>,
    /// What it belongs to
    #[arg(long)]
    topic: Option<String>,
    /// Keep it to myself
    #[arg(long)]
    private: bool,
    /// Show it only to these members and groups
    #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with = "private")]
    visible_to: Option<Vec<Name>>,
    /// Erase it after this long, such as 2h or 30d
    #[arg(long, value_name = "DURATION", value_parser = seconds)]
    expires: Option<i32>,
    /// Memories that it replaces
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    supersedes: Vec<UnitId>,
    /// A link, file or reference that it rests on; repeat it for several
    #[arg(long, value_name = "TEXT")]
    based_on: Vec<String>,
    /// Remember each line of a file: {"text": …, "tags": […], "question": …}
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["text", "tag", "question", "input", "payload", "summary", "topic"])]
    #[arg(conflicts_with_all = ["private", "visible_to", "expires", "supersedes", "based_on"])]
    jsonl: Option<PathBuf>,
}

#[derive(Args)]
pub struct RecallArgs {
    /// What to look for, or - to read it from stdin
    #[arg(default_value = "", hide_default_value = true, allow_hyphen_values = true, value_parser = input::free_text)]
    query: String,
    #[arg(long, value_name = "N", default_value_t = Recall::USUAL_LIMIT)]
    limit: i32,
    /// all, keyword, meaning or tag
    #[arg(long, default_value_t)]
    mode: Mode,
    /// Only with this tag; repeat it for several
    #[arg(long)]
    tag: Vec<String>,
    /// Only of this topic
    #[arg(long)]
    topic: Option<String>,
    /// Only what this member remembered
    #[arg(long, value_name = "NAME")]
    source: Option<Name>,
    /// Only from this time on: 2h for two hours ago, 2027-01-04, or 2027-01-04T09:30Z
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Millis>,
    /// Only from before this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Millis>,
    /// Search with what `encode` stored, instead of a query
    #[arg(long, value_name = "REF", conflicts_with = "query")]
    handle: Option<Reference>,
}

#[derive(Args)]
pub struct ReuseArgs {
    /// The question, or - to read it from stdin
    #[arg(allow_hyphen_values = true, value_parser = input::free_text)]
    question: String,
    /// JSON that is part of the question
    #[arg(long, value_name = "JSON")]
    input: Option<String>,
    /// Only answers of this topic
    #[arg(long)]
    topic: Option<String>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum MemoryCommand {
    /// Show all of one memory
    Show { id: UnitId },
    /// Vote for it, which ranks it higher
    Helpful { id: UnitId },
    /// Vote against it; with more votes against than for, it is not reused
    Wrong { id: UnitId },
}

/// A length of time back from now, or a date or time, which is local unless it says otherwise.
fn time(typed: &str) -> Result<Millis, &'static str> {
    let local = || {
        typed
            .parse::<jiff::civil::DateTime>()?
            .to_zoned_datetime(jiff::tz::TimeZone::system())
            .map(|time| time.timestamp())
    };
    let stated = typed.parse::<jiff::Timestamp>().or_else(|_| local()).ok().map(|time| time.as_millisecond());
    let ago = || {
        seconds(typed)
            .ok()
            .filter(|_| typed.ends_with(char::is_alphabetic))
            .map(|ago| output::now() - Millis::from(ago) * 1000)
    };
    stated.or_else(ago).ok_or("expected a time such as 2h, 2027-01-04 or 2027-01-04T09:30Z")
}

pub async fn remember(args: RememberArgs, out: Output) -> Result<()> {
    let client = connect::member()?;
    if let Some(file) = args.jsonl {
        let ids = client.remember(read_units(&file)?).await?;
        return out.show(&json!({ "ids": ids }), || format!("Remembered {} units.", ids.len()));
    }
    let unit = Unit {
        text: input::text(&args.text.unwrap_or_default())?,
        tags: args.tag,
        question: args.question,
        input: args.input.map(Payload),
        payload: args.payload.map(Payload),
        summary: args.summary,
        topic: args.topic,
        visible_to: args.visible_to.or(args.private.then(Vec::new)),
        expires_seconds: args.expires,
        supersedes: args.supersedes,
        based_on: args.based_on,
    };
    let id = client.remember(vec![unit]).await?[0];
    out.show(&json!({ "id": id }), || format!("Remembered as {id}."))
}

fn read_units(file: &Path) -> Result<Vec<Unit>> {
    let unit = |line: &str| {
        let (mut parser, mut unknown) = (serde_json::Deserializer::from_str(line), None);
        let parsed: Result<Unit, _> = serde_ignored::deserialize(&mut parser, |key| unknown = Some(key.to_string()));
        // The value of a mistyped key would be lost.
        unknown.map_or(Ok(()), |key| Err(anyhow!("unknown field {}", phrase(&key, 80))))?;
        let unit = parsed.and_then(|unit| parser.end().map(|()| unit)).map_err(|error| anyhow!(within_line(&error)))?;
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

pub async fn recall(
    RecallArgs { query, limit, mode, tag, topic, source, since, until, handle }: RecallArgs,
    out: Output,
) -> Result<()> {
    let (query, handle) = (input::text(&query)?, handle.map(String::from));
    let hits = connect::member()?
        .search(&Recall { query, limit, mode, tags: tag, topic, source, since, until, handle })
        .await?;
    out.list(&hits, "Nothing found.", framed)
}

pub async fn reuse(ReuseArgs { question, input, topic }: ReuseArgs, out: Output) -> Result<()> {
    let reused = connect::member()?
        .reuse(&Reuse { question: input::text(&question)?, input: input.map(Payload), topic, for_task: false })
        .await?;
    out.show(&reused, || reused.framed(usize::MAX))
}

pub async fn forget(id: UnitId, out: Output) -> Result<()> {
    let forgotten = connect::member()?.forget(id).await?;
    out.show(&forgotten, || forgotten.line())
}

pub async fn tend(command: MemoryCommand, out: Output) -> Result<()> {
    let client = connect::member()?;
    let voted = match command {
        MemoryCommand::Show { id } => return client.unit(id).await.map(|unit| out.show(&unit, || whole(&unit)))?,
        MemoryCommand::Helpful { id } => client.rate(id, true).await?,
        MemoryCommand::Wrong { id } => client.rate(id, false).await?,
    };
    out.show(&voted, || format!("The trust of memory {} is {:.2}.", voted.id, voted.trust))
}

pub async fn encode(text: &str, out: Output) -> Result<()> {
    let handle = connect::member()?.encode(input::text(text)?).await?;
    out.show(&handle, || handle.reference.to_string())
}

pub fn framed(hit: &Hit) -> String {
    hit.framed(SHOWN_CHARS)
}

fn whole(unit: &Hit) -> String {
    let (provenance, quoted) = (&unit.provenance, |text: &String| phrase(text, usize::MAX));
    let list = |items: Vec<String>| (!items.is_empty()).then(|| items.join(", "));
    let facts = [
        ("written", Some(output::time(unit.at))),
        ("expires", unit.expires_at.map(output::time)),
        ("question", unit.question.as_ref().map(quoted)),
        ("input", unit.input.as_ref().map(|json| quoted(&json.0))),
        ("summary", unit.summary.as_ref().map(quoted)),
        ("topic", unit.topic.as_ref().map(quoted)),
        (
            "visible to",
            unit.visible_to.as_ref().map(|readers| some([&unit.source.to_string()].into_iter().chain(readers), 64)),
        ),
        ("made from", provenance.origin_id.map(|id| format!("{} {id}", provenance.origin))),
        ("based on", list(provenance.based_on.iter().map(quoted).collect())),
        ("supersedes", list(provenance.supersedes.iter().map(UnitId::to_string).collect())),
    ];
    unit.framed(usize::MAX)
        + &String::from_iter(facts.into_iter().filter_map(|(label, fact)| Some(format!("{label}: {}\n", fact?))))
}
