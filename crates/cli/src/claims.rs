//! Leasing files and resources.

use std::env::current_dir;

use anyhow::Result;
use clap::Args;
use protocol::{Action, ClaimRequest, Release, api::Edits, text::seconds};
use serde_json::json;
use team::describe_claim;

use crate::{
    checkout::Checkout,
    connect::{self, Scope},
    input,
    output::{self, Output},
    wait::Patience,
};

#[derive(Args)]
pub struct ClaimArgs {
    /// Files, folders, quoted globs, or resources with a colon such as db:staging
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<String>,
    /// How long to hold them, such as 3h [default: for as long as I live]
    #[arg(long = "for", value_name = "DURATION", value_parser = seconds)]
    seconds: Option<i32>,
    /// Others may hold them too, if they also share
    #[arg(long)]
    shared: bool,
    /// What others are told when they meet the claim
    #[arg(long, alias = "why", default_value = "", allow_hyphen_values = true, value_parser = input::free_text)]
    reason: String,
    /// If they are held, queue, and return once they are mine
    #[arg(long)]
    wait: bool,
    /// If they are held, queue and return; mail says when they are mine
    #[arg(long, conflicts_with = "wait")]
    queue: bool,
    #[command(flatten)]
    patience: Patience,
}

#[derive(Args)]
pub struct ReleaseArgs {
    /// What was claimed, or a folder around it [default: all my claims]
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Release the claims of a member in my charge
    #[arg(long, value_name = "NAME")]
    of: Option<String>,
}

pub async fn claim(
    ClaimArgs { paths, seconds, shared, reason, wait, queue, patience }: ClaimArgs,
    out: Output,
) -> Result<()> {
    let (client, (checkout, paths)) = (connect::member()?, Checkout::claimed(&current_dir()?, &paths)?);
    let repository = checkout.repository();
    let request = ClaimRequest {
        paths: paths.clone(),
        repository: repository.clone(),
        shared,
        seconds,
        reason,
        queue: wait || queue,
    };
    let accepted = client.act(&Action::Claim(request)).await?;
    if let Some(queued) = accepted.notice.as_ref().filter(|_| queue) {
        return out.show(&json!({ "id": accepted.id, "held": false }), || {
            format!("{queued}. Mail will say when claim {} is yours.", accepted.id)
        });
    }
    accepted.notice.iter().for_each(|queued| eprintln!("{queued}"));
    let held = match patience.until_fulfilled(&client, accepted.id).await {
        Ok(held) => held,
        Err(error) => {
            client.act(&Action::Release(Release { claim: Some(accepted.id), ..Release::default() })).await?;
            return Err(error.context("the claim has left the queue"));
        }
    };
    let mut behind = client.handovers(&Edits { files: paths, repository }).await?;
    behind.retain(|last| checkout.lacks(last));
    let warnings: Vec<_> = behind.into_iter().map(|last| last.text).collect();
    out.show(&json!({ "id": accepted.id, "held": true, "warnings": warnings }), || {
        [&[held.text], &warnings[..]].concat().join("\n")
    })
}

pub async fn release(ReleaseArgs { paths, of }: ReleaseArgs, out: Output) -> Result<()> {
    let (checkout, released) = Checkout::claimed(&current_dir()?, &paths)?;
    let (branch, commit) = checkout.head();
    let release = Release { released, claim: None, repository: checkout.repository(), holder: of, branch, commit };
    crate::controls::act(Action::Release(release), "", out).await
}

pub async fn list(scope: Scope, out: Output) -> Result<()> {
    let claims = scope.dir.member_or_admin()?.claims(scope.team).await?;
    out.list(&claims, "There are no claims.", |claim| describe_claim(claim, output::now()) + "\n")
}
