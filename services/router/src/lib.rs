//! The router: the one writer of each team's journal.
//!
//! Every router follows every team's journal. For each team one is the owner, which decides commands, copies entries
//! to members' topics and keeps topics and ACLs in step; the others stand by. Safety rests on the journal's own rule
//! ([`protocol::Cursor::admit`]), never on who believes itself the owner.

mod copier;
mod election;
mod follower;
mod inputs;
mod owner;
mod reconciler;
mod standby;
mod statuses;

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use anyhow::Result;
use bus::{Bus, Directory, ListedTeam};
use protocol::{Listing, Roster, Service};
use store::Store;
use team::Plan;
use tokio_util::sync::CancellationToken;

use crate::{follower::Follower, owner::Owner};

/// How many teams this router owns.
type Load = Arc<AtomicU32>;

/// Routes for every team until `stop`.
pub async fn run(bus: Bus, store: Store, stop: CancellationToken) -> Result<()> {
    let load = Load::default();
    Directory::open(&bus)
        .await?
        .serve(Service::Router, stop, move |team| route(team, store.clone(), load.clone()))
        .await
}

async fn route(team: ListedTeam, store: Store, load: Load) -> Result<()> {
    if team.listing.borrow().seq == Listing::REQUESTED {
        reconciler::provide_topics(&team.bus, &Plan::of_roster(&Roster::default(), &team.topics)).await?;
    }
    let mut follower = Follower::load(&team, store).await?;
    while !team.stop.is_cancelled() {
        // A new identity and writer for each turn, so that nothing of the last turn can be taken for this one's.
        let (router, writer) = (uuid::Uuid::new_v4().to_string(), team.bus.writer()?);
        let claim = standby::until_claimed(&team, &router, &writer, &mut follower, &load);
        let Some((claim, inputs)) = team.stop.run_until_cancelled(claim).await.transpose()? else { break };
        let owner = Owner::new(&team, router, writer, &mut follower, claim)?;
        load.fetch_add(1, Ordering::Relaxed);
        let outcome = owner.serve(inputs).await;
        load.fetch_sub(1, Ordering::Relaxed);
        outcome?;
    }
    Ok(())
}
