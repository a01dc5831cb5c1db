//! Making what is derived again, while the services run.

use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use protocol::{Encoded, Job, Name, Rebuild, Space, Topics};
use serde_json::json;

use super::{Deployment, backup::Stores};
use crate::output::Output;

const INDEX_PATIENCE: Duration = Duration::from_secs(3600);

#[derive(Args)]
pub struct RebuildArgs {
    what: Derived,
    /// Only this team's
    #[arg(long)]
    team: Option<Name>,
    #[command(flatten)]
    deployment: Deployment,
}

#[derive(Clone, Copy, ValueEnum)]
enum Derived {
    /// Qdrant's indexes of memory, from Postgres
    Index,
    /// The dashboard's index of the audit trail, from the journal
    History,
    /// The snapshots of teams' state, from the journal
    Snapshots,
}

pub async fn run(RebuildArgs { what, team, deployment }: RebuildArgs, out: Output) -> Result<()> {
    let stores = Stores::open(deployment).await?;
    let teams = stores.teams(team.as_ref()).await?;
    for name in &teams {
        let (Stores { bus, store, .. }, topics) = (&stores, stores.bus.topics(name));
        match what {
            Derived::Index => index(&stores, &topics).await?,
            Derived::History => store.clear_trail(&topics).await?,
            Derived::Snapshots => {
                let (replica, _) = bus::Replica::load(bus, &topics, Ok(None)).await?;
                store.save_snapshot(&topics, bus::Replica::FORMAT, &replica.snapshot()?).await?;
            }
        }
    }
    let done = match what {
        Derived::Index => "Rebuilt the indexes",
        Derived::History => "Gateways are indexing the audit trail again",
        Derived::Snapshots => "Replayed the journal into a new snapshot",
    };
    out.show(&json!({ "teams": teams }), || format!("{done}, for: {}", teams.join(", ")))
}

/// The indexer alone may touch its indexes, so it is asked, in turn with its other work.
async fn index(Stores { bus, store, .. }: &Stores, topics: &Topics) -> Result<()> {
    let (job, space) = (Job::Rebuild(Rebuild { asked_at: bus::now() }), Space { model: String::new(), dimension: 0 });
    let writer = bus.writer()?;
    let offset = writer.send(&topics.encoded(), &Encoded { job, space, embeddings: Vec::new() })?.offset().await?;
    let done = async {
        while store.positions(topics).await?.get(&topics.encoded()).is_none_or(|reached| reached.next_offset <= offset)
        {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Ok(())
    };
    tokio::time::timeout(INDEX_PATIENCE, done).await.context("the indexer has not finished; it does so when it runs")?
}
