//! `mcp`: a gateway's tools, served on stdio.

use std::time::Duration;

use anyhow::Result;
use client::Client;
use protocol::{
    Cause, Refusal,
    api::{Heard, Tool, called},
};
use rmcp::{Peer, RoleServer, ServiceExt, transport::stdio};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio_util::task::TaskTracker;

use crate::{checkout::Checkout, connect};

/// A harness waits for its servers before its first turn.
const LIST_PATIENCE: Duration = Duration::from_secs(2);
const LIST_INTERVAL: Duration = Duration::from_secs(15);

/// With no client, the process is not bound to a member, and has no tools.
#[derive(Clone)]
struct Remote {
    client: Option<Client>,
    marking: TaskTracker,
}

pub async fn serve(agents_only: bool) -> Result<()> {
    let login = connect::login()?.filter(|login| login.is_agent() || !agents_only);
    let remote = Remote { client: login.map(|login| login.client()).transpose()?, marking: TaskTracker::new() };
    let server = mcp::Server(remote.clone()).serve(stdio()).await?;
    tokio::spawn(announce_changes(remote.clone(), server.peer().clone()));
    server.waiting().await?;
    remote.marking.close();
    let _ = tokio::time::timeout(LIST_PATIENCE, remote.marking.wait()).await;
    Ok(())
}

/// The list changes with the member's position, and when a gateway that was down is back.
async fn announce_changes(remote: Remote, peer: Peer<RoleServer>) {
    let list = async || mcp::Tools::list(&remote).await.ok().map(|tools| json!(tools));
    let mut known = list().await;
    loop {
        tokio::time::sleep(LIST_INTERVAL).await;
        if let Some(tools) = list().await.filter(|tools| known.as_ref() != Some(tools)) {
            known = Some(tools);
            // A client that has gone needs no news.
            let _ = peer.notify_tool_list_changed().await;
        }
    }
}

/// Adds what only this host knows: where the paths are in the repository, and its commit.
fn place_claim(arguments: &mut Map<String, Value>) -> Result<()> {
    let Some(Ok(typed)) = arguments.get("paths").map(Vec::<String>::deserialize) else { return Ok(()) };
    let (checkout, paths) = Checkout::claimed(&std::env::current_dir()?, &typed)?;
    let (branch, commit) = checkout.head();
    arguments.insert("paths".into(), paths.into());
    arguments
        .insert("clone".into(), json!({ "repository": checkout.repository(), "branch": branch, "commit": commit }));
    Ok(())
}

impl mcp::Tools for Remote {
    const ANNOUNCES_CHANGES: bool = true;

    async fn list(&self) -> Result<Vec<Tool>, Refusal> {
        let Some(client) = &self.client else { return Ok(Vec::new()) };
        let late = |_| Cause::Unavailable.because("Sideband's gateway does not answer");
        tokio::time::timeout(LIST_PATIENCE, client.tools()).await.map_err(late)?
    }

    async fn call(&self, name: &str, mut arguments: Map<String, Value>) -> Result<String, Refusal> {
        let unbound =
            || Cause::Unauthenticated.because("this agent was not started with `sideband run NAME -- COMMAND`");
        let client = self.client.clone().ok_or_else(unbound)?;
        let (tool, claim) = called(name, &mut arguments);
        if tool == "claim" {
            place_claim(claim).map_err(|error| Cause::Invalid.because(format!("{error:#}")))?;
        }
        let Heard { text, ids, .. } = client.call_tool(name, arguments).await?;
        // Behind the answer. If it fails, the mail is shown again.
        self.marking.spawn(async move { client.mark_shown(&ids).await });
        Ok(text)
    }
}
