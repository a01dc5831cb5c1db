//! Sending and reading messages.

use anyhow::{Context, Result, ensure};
use clap::Args;
use protocol::{
    Draft, Expects, Kind, Payload, Seq, Severity, Verb,
    api::{Accepted, InboxQuery, Progress},
    text::seconds,
};

use crate::{connect, input, output::Output};

#[derive(Args)]
pub struct Body {
    /// The message, or - to read it from stdin
    #[arg(allow_hyphen_values = true, value_parser = input::free_text)]
    text: String,
    /// Expect a reply
    #[arg(long)]
    ask: bool,
    /// Expect an acknowledgement instead
    #[arg(long, conflicts_with = "ask")]
    ack: bool,
    /// JSON that goes with the text
    #[arg(long, value_name = "JSON")]
    payload: Option<String>,
    /// A repeat with the same key sends nothing, and gets the first verdict
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// Send only if the recipient's status has this version
    #[arg(long, value_name = "N")]
    if_version: Option<i64>,
    /// How long until those who owe an answer are reminded, such as 5m
    #[arg(long, value_name = "DURATION", value_parser = seconds)]
    within: Option<i32>,
    /// Send the text as numbered parts, and then this as their summary
    #[arg(long, value_name = "TEXT", conflicts_with = "idempotency_key")]
    summary: Option<String>,
    /// Send only this part of that text again
    #[arg(long, value_name = "N", requires = "summary")]
    only: Option<i32>,
}

#[derive(Args)]
pub struct AlertArgs {
    #[command(flatten)]
    body: Body,
    /// info, warning or critical
    #[arg(long, default_value = "warning")]
    severity: Severity,
    /// What it is about; while it is open, the same key is only counted
    #[arg(long)]
    key: Option<String>,
    /// Who gets it [default: whom the team's routes name, or my supervisor]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    to: Vec<String>,
}

#[derive(Args)]
pub struct InboxArgs {
    /// Wait this long for mail that is more than routine
    #[arg(long, value_name = "SECONDS")]
    wait: Option<f64>,
    /// Only upstream, downstream, lateral, peer, alert or channel
    #[arg(long)]
    kind: Option<Kind>,
    /// Leave the mail unread
    #[arg(long)]
    peek: bool,
    /// Show only what fits in about this many tokens [default: 4000; with --json, no limit]
    #[arg(long, value_name = "TOKENS")]
    budget: Option<usize>,
}

const DEFAULT_BUDGET: usize = 4000;

pub async fn send(draft: Draft, body: Body, out: Output) -> Result<()> {
    let client = connect::member()?;
    let expects = match (body.ask, body.ack) {
        (true, _) => Expects::Reply,
        (_, true) => Expects::Ack,
        _ => Expects::Nothing,
    };
    let (text, payload) = (input::text(&body.text)?, body.payload.map(Payload));
    let mut draft = Draft { text, expects, payload, if_version: body.if_version, within_seconds: body.within, ..draft };
    if let Some(summary) = body.summary {
        ensure!(!draft.text.is_empty(), "there is no text to send in parts");
        let mut parts = client::in_parts(&std::mem::replace(&mut draft.text, summary), draft);
        let total = parts.len() - 1;
        parts.retain(|part| {
            body.only.is_none_or(|only| part.part.as_ref().is_some_and(|part| part.number == Some(only)))
        });
        draft = parts.pop().with_context(|| format!("the text has the parts 1 to {total}"))?;
        for (number, part) in (1..).zip(&parts) {
            client.send(part).await.with_context(|| format!("part {number} of {total} was not sent"))?;
        }
    }
    let accepted = client.send_once(&body.idempotency_key.unwrap_or_else(client::new_key), &draft).await?;
    out.show(&accepted, || accepted.as_sent())
}

pub async fn raise(AlertArgs { body, severity, key, to }: AlertArgs, out: Output) -> Result<()> {
    send(Draft { severity: Some(severity), alert_key: key, to, ..Draft::new(Verb::Alert, "") }, body, out).await
}

/// Prints before it marks anything as shown, so that a crash can repeat a message but never skip one.
pub async fn inbox(InboxArgs { wait, kind, peek, budget }: InboxArgs, out: Output) -> Result<()> {
    let client = connect::member()?;
    let query = InboxQuery { wait, kind, budget: budget.or((!out.json).then_some(DEFAULT_BUDGET)), waking: None };
    let inbox = if peek { client.peek(&query).await } else { client.take(&query).await }?;
    out.show(&inbox.messages, || inbox.text.clone().unwrap_or_default())?;
    if !peek {
        let ids: Vec<_> = inbox.messages.iter().map(|message| message.id).collect();
        client.mark_shown(&ids).await.context("the mail above may be shown again")?;
    }
    Ok(())
}

pub async fn acknowledge(id: Seq, out: Output) -> Result<()> {
    connect::member()?.acknowledge(id).await?;
    out.show(&Accepted::from(id), || format!("Acknowledged {id}."))
}

pub async fn receipts(id: Seq, out: Output) -> Result<()> {
    let receipts = connect::member()?.receipts(id).await?;
    out.list(&receipts, "", Progress::line)
}
