//! What the services take while a team is connected and says nothing, and whether that stays flat.

use std::time::Duration;

use anyhow::Result;
use harness::Stack;
use protocol::Unit;

use crate::{
    figures::{Figures, record},
    load::MEMBERS,
    ours, usage,
};

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 30.0)]
    minutes: f64,
}

pub async fn run(Options { minutes }: Options) -> Result<Figures> {
    let (stack, mut figures) = (Stack::start(&[]), Figures::new());
    let clients = ours::clients(&stack.team(&ours::team_file(MEMBERS)), MEMBERS).await?;
    // The model has run, and the indexes are open.
    clients[0].remember(vec![Unit::new("The staging database is reset every night")]).await?;
    clients[1].recall("When is staging reset?", 1).await?;
    let _connected = ours::gateway(&clients, 0).await?;
    let pid = stack.pid("sideband") as u32;
    for third in 1..=3 {
        let [percent] = usage::percent_of_a_core([pid], Duration::from_secs_f64(minutes * 20.0)).await?;
        record(&mut figures, format!("idle_percent_of_a_core_in_third_{third}"), percent);
        record(&mut figures, format!("idle_resident_mb_after_third_{third}"), usage::resident_megabytes(pid)?);
        record(&mut figures, format!("idle_private_mb_after_third_{third}"), usage::private_megabytes(pid)?);
    }
    Ok(figures)
}
