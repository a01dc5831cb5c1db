//! Sending and reading messages.

use anyhow::{Context, Result};
use clap::Args;
use protocol::{
    Draft, Expects, Kind, Payload, Seq, Severity, Verb,
    api::{Accepted, InboxQuery, Progress},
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
}

#[derive(Args)]
pub struct AlertArgs {
    #[command(flatten)]
    body: Body,
    /// info, warning or critical
    #[arg(long, default_value = "warning")]
    severity: Severity,
    /// What the alert is about, for programs that read it
    #[arg(long)]
    key: Option<String>,
    /// Who gets it [default: my supervisor]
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
    let draft = Draft { text, expects, payload, if_version: body.if_version, ..draft };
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
    let line = |Progress { member, stage, notice }: &Progress| {
        format!("{member}: {stage}{}\n", notice.as_ref().map(|notice| format!(" ({notice})")).unwrap_or_default())
    };
    out.show(&receipts, || receipts.iter().map(line).collect())
}
