//! Blocking on an ask, a claim or a task, and seeing who waits for whom.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use client::Client;
use protocol::{
    Seq, Wait,
    api::{Awaited, Settlement},
    text::seconds,
};

use crate::{
    connect::{self, Scope},
    output::Output,
};

#[derive(Args)]
pub struct Patience {
    /// Give up waiting after this long, such as 10m
    #[arg(long, value_name = "DURATION", value_parser = seconds)]
    timeout: Option<i32>,
}

impl Patience {
    pub async fn until_fulfilled(&self, client: &Client, id: Seq) -> Result<Awaited> {
        let patience = self.timeout.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.unsigned_abs().into()));
        let awaited = client.wait(id, patience).await?;
        ensure!(awaited.settlement == Settlement::Fulfilled, "{}", awaited.text);
        Ok(awaited)
    }
}

pub async fn wait(id: Seq, patience: Patience, out: Output) -> Result<()> {
    let awaited = patience.until_fulfilled(&connect::member()?, id).await?;
    out.show(&awaited, || format!("{}.", awaited.text))
}

pub async fn list(scope: Scope, out: Output) -> Result<()> {
    let waits = scope.dir.member_or_admin()?.waits(scope.team).await?;
    out.list(&waits, "Nobody waits.", |wait: &Wait| format!("{wait}\n"))
}
