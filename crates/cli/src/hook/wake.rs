//! Waking an idle agent for mail that is worth a model call. While either of these waits, its gateway knows that the
//! agent can be woken.

use std::{
    io::{Write, stderr},
    path::Path,
    process::{self, Stdio},
    time::Duration,
};

use anyhow::Result;
use client::Client;
use protocol::{
    Cause, Seq,
    api::{InboxQuery, Moment, OWN_WORDS},
};
use tokio::{
    process::Command,
    time::{sleep, timeout},
};

use super::{
    lineage,
    notes::{Note, Notes},
};

const POLL: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_secs(3);
const WAIT_SECONDS: f64 = 60.0;
const QUEUE_PATIENCE: Duration = Duration::from_secs(20);
/// Claude Code wakes its model with the stderr of a hook that exits so.
const WAKE: i32 = 2;

pub async fn wake_claude(client: &Client, notes: &Notes) -> Result<()> {
    let Some(_only_waiter) = notes.lock(Note::Waiter) else { return Ok(()) };
    let claude = lineage::harness();
    // The end of a session takes its notes away. Mail given to a session that has gone would be lost.
    let has_gone = || !lineage::is_alive(claude) || !notes.has(Note::Waiter);
    let (text, ids) = loop {
        tokio::select! {
            () = until(has_gone) => return Ok(()),
            due = mail_for_idle(client, notes) => if due.is_none() || has_gone() { return Ok(()) },
        }
        match client.hear(Moment::Idle, []).await {
            Ok(heard) if !heard.text.is_empty() => break (heard.text, heard.ids),
            _ => sleep(POLL).await,
        }
    };
    stderr().write_all(text.as_bytes())?;
    notes.set(Note::Busy, true);
    let _ = timeout(RETRY, client.mark_shown(&ids)).await;
    process::exit(WAKE)
}

/// Queues a prompt on the thread that Codex's hooks have named. The hook of that prompt then brings the mail.
pub async fn keep_waking_codex(client: &Client, notes: &Notes, codex: &Path) -> ! {
    let mut woken_for = 0;
    loop {
        until(|| notes.has(Note::Thread)).await;
        let Some(newest) = mail_for_idle(client, notes).await else { std::future::pending::<!>().await };
        if let Some(thread) = notes.read::<String>(Note::Thread).filter(|_| newest > woken_for) {
            let mut queue = Command::new(codex);
            queue.args(["queue", &format!("--thread={thread}"), "--message", &format!("{OWN_WORDS} You have mail.")]);
            queue.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
            if !timeout(QUEUE_PATIENCE, queue.status()).await.is_ok_and(|status| status.is_ok_and(|it| it.success())) {
                // No longer listening, so that senders are told that it cannot be woken. Its next hook starts this anew.
                notes.set(Note::Thread, false);
                continue;
            }
            woken_for = newest;
        }
        sleep(RETRY).await;
    }
}

/// Waits, through any outage, until the agent is idle and has mail that wakes it, and gives the newest such id.
/// Nothing if its token no longer holds.
async fn mail_for_idle(client: &Client, notes: &Notes) -> Option<Seq> {
    let query = InboxQuery { wait: Some(WAIT_SECONDS), waking: Some(true), ..InboxQuery::default() };
    loop {
        match client.peek(&query).await.map(|inbox| inbox.messages.iter().map(|message| message.id).max()) {
            Ok(Some(newest)) if !notes.has(Note::Busy) => return Some(newest),
            Ok(Some(_)) => drop(timeout(RETRY, until(|| !notes.has(Note::Busy))).await),
            Ok(None) => {}
            Err(refusal) if refusal.code == Cause::Unauthenticated => return None,
            Err(_) => sleep(RETRY).await,
        }
    }
}

async fn until(holds: impl Fn() -> bool) {
    while !holds() {
        sleep(POLL).await;
    }
}
