//! The indexer: stores encoded memory in Postgres and Qdrant, and answers searches.
//!
//! Postgres is the source of truth. Qdrant is rebuilt from it when the two differ, and every hit is checked against it.

mod catalog;
mod index;
mod keywords;
mod memory;
mod ranking;
mod sameness;

use std::time::Duration;

use anyhow::Result;
use bus::{Bus, Directory, ListedTeam, TRIM_INTERVAL, all_written, trace};
pub use index::Qdrant;
use protocol::{Encoded, Job, Service};
use store::{Lead, Store};
use tokio::time::{MissedTickBehavior, interval};
use tokio_util::sync::CancellationToken;

use crate::memory::Memory;

const TICK: Duration = Duration::from_secs(1);
/// Past this many, searches slow down enough to optimize without waiting for writes to pause.
const MOST_UNOPTIMIZED: usize = 20_000;

/// Indexes for every team until `stop`. Of several indexers one works, and the others stand by.
pub async fn run(bus: Bus, store: Store, qdrant: Qdrant, stop: CancellationToken) -> Result<()> {
    let post = format!("{}.indexer", bus.settings().prefix);
    while let Some(lead) = stop.run_until_cancelled(store.lead(&post)).await {
        let turn = stop.child_token();
        let work = index_teams(&bus, store.clone(), qdrant.clone(), turn.clone());
        tokio::pin!(work);
        tokio::select! {
            outcome = &mut work => outcome?,
            error = lead.lost() => {
                tracing::warn!(error = format!("{error:#}"), "standing by");
                turn.cancel();
                tokio::time::timeout(Lead::WIND_DOWN, work).await.unwrap_or(Ok(()))?;
            }
        }
    }
    Ok(())
}

async fn index_teams(bus: &Bus, store: Store, qdrant: Qdrant, stop: CancellationToken) -> Result<()> {
    let index = move |team: ListedTeam| {
        let (store, mut memory) = (store.clone(), Memory::new(team.clone(), store.clone(), qdrant.clone()));
        // Also after an outage: the jobs since the saved position are done again, which mends what they left half done.
        async move { serve(&team, &store, &mut memory).await.and(memory.close().await) }
    };
    Directory::open(bus).await?.serve(Service::Indexer, stop, index).await
}

async fn serve(team: &ListedTeam, store: &Store, memory: &mut Memory) -> Result<()> {
    let (topics, writer) = (&team.topics, team.bus.writer()?);
    let topic = topics.encoded();
    let mut position = store.positions(topics).await?.remove(&topic).unwrap_or_default();
    let mut jobs = team.bus.reader::<Encoded>();
    jobs.resume([(topic.clone(), position)]).await?;
    let (mut ticks, mut trims) = (interval(TICK), interval(TRIM_INTERVAL));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut saved, mut acks, mut unoptimized) = (position, Vec::new(), 0);
    loop {
        let is_stopping = tokio::select! {
            () = team.stop.cancelled() => true,
            _ = ticks.tick(), if saved != position || memory.unoptimized > 0 => false,
            _ = trims.tick() => {
                team.bus.trim([(topic.clone(), saved)]);
                memory.sweep().await?;
                continue;
            }
            batch = jobs.next() => {
                for read in batch? {
                    position.pass(read.offset, read.timestamp);
                    let (trace, encoded) = (trace::step(Service::Indexer, read.trace), read.trusted()?);
                    let via_gateway = matches!(&encoded.job, Job::Asked(asked) if asked.request.via_gateway);
                    let Some(answer) = memory.handle(encoded).await? else { continue };
                    let destination = if via_gateway { topics.gateway_answers() } else { topics.memory_answers(&answer.member) };
                    acks.push(trace::within(trace, || writer.send(&destination, &answer))?);
                    metrics::counter!("sideband_memory_requests_total").increment(1);
                }
                continue;
            }
        };
        all_written(std::mem::take(&mut acks)).await?;
        if saved != position {
            store.save_position(&topic, position).await?;
            saved = position;
        }
        if is_stopping {
            return Ok(());
        }
        if memory.unoptimized > 0 && (memory.unoptimized == unoptimized || memory.unoptimized > MOST_UNOPTIMIZED) {
            memory.optimize();
        }
        unoptimized = memory.unoptimized;
    }
}
