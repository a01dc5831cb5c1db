//! `hook`: what a harness calls between a model's steps. One request publishes what the agent did, and brings back what
//! it should hear. Whatever goes wrong, the agent's own work goes on.

mod editing;
mod event;
mod lineage;
mod notes;
mod outcome;
mod session;
mod wake;

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, anyhow};
use clap::Args;
use client::{Client, RUN};
use protocol::{
    api::{Heard, Hearing, Moment},
    text::inert,
};
use serde_json::json;
use tokio::time::{Instant, timeout, timeout_at};

use self::{event::Event, notes::Note};
pub use self::{notes::Notes, wake::keep_waking_codex};
use crate::{connect, harness::Harness, input, output::print};

#[derive(Args)]
pub struct HookArgs {
    harness: Harness,
    /// For Claude Code's asyncRewake: wait until the idle agent has mail, then exit with 2
    #[arg(long)]
    wait: bool,
    /// How long to wait for the gateway
    #[arg(long, env = "SIDEBAND_HOOK_MS", value_name = "MILLISECONDS", default_value_t = 250)]
    patience: u32,
}

pub async fn run(HookArgs { harness, wait, patience }: HookArgs) -> Result<()> {
    let payload = input::file(Path::new("-"), input::SMALL);
    // A human's token may be in any shell, and no model is to drain that human's mail.
    let Some(login) = connect::login()?.filter(|login| login.is_agent()) else { return Ok(()) };
    let (patience, started) = (Duration::from_millis(patience.into()), Instant::now());
    let payload = client::tools::parse_json(&payload?).context("stdin is not a hook's JSON")?;
    let event = Event::new(harness, &payload, connect::variable(RUN))?;
    let (client, notes) = (login.client()?, event.notes(&login)?);
    let is_nested = event.run.is_some() && lineage::is_nested(&notes);
    if wait {
        return if is_nested { Ok(()) } else { wake::wake_claude(&client, &notes).await };
    }

    let mut asked @ Hearing { moment, .. } = session::begin(&event, &notes, &client, is_nested);
    if moment == Moment::BeforeTool {
        asked.edits = editing::intent(&event);
    }
    let heard = timeout_at(started + patience, client.exchange(&asked)).await;
    let mut heard = heard.map_err(|_| anyhow!("no answer in {} ms", patience.as_millis())).and_then(|heard| Ok(heard?));
    if !is_nested {
        session::end(&event, &notes, &asked, heard.as_mut().ok());
    }
    heard.iter_mut().for_each(|heard| editing::warn(&event, &notes, moment, heard));
    match heard {
        Ok(heard) => tell(&event, &client, heard, moment, patience).await,
        // At other moments a harness shows nothing.
        Err(error) if moment != Moment::Busy && notes.add(Note::Outage) => {
            let cause = inert(&error.to_string());
            print(
                &json!({ "systemMessage": format!("Sideband cannot be used for now, and mail waits: {cause}") })
                    .to_string(),
            )
        }
        Err(_) => Ok(()),
    }
}

/// Prints before it marks anything as shown, so that a crash can repeat a message but never skip one.
async fn tell(event: &Event<'_>, client: &Client, heard: Heard, moment: Moment, patience: Duration) -> Result<()> {
    let Heard { text, ids, refusal, .. } = heard;
    let answer = match (moment, event.harness) {
        (_, Harness::Gemini) if refusal.is_some() => json!({ "decision": "deny", "reason": refusal }),
        _ if refusal.is_some() => {
            json!({ "hookSpecificOutput": { "hookEventName": event.name, "permissionDecision": "deny", "permissionDecisionReason": refusal } })
        }
        _ if text.is_empty() => return Ok(()),
        (Moment::Stop | Moment::Idle, Harness::Gemini) => json!({ "decision": "deny", "reason": text }),
        (Moment::Stop | Moment::Idle, _) => json!({ "decision": "block", "reason": text }),
        _ => json!({ "hookSpecificOutput": { "hookEventName": event.name, "additionalContext": text } }),
    };
    print(&format!("{answer}\n"))?;
    // The harness uses the answer only if the hook succeeds.
    let _ = timeout(patience, client.mark_shown(&ids)).await;
    Ok(())
}
