//! The indexer: stores encoded memory in Postgres and Qdrant, and answers searches.
//!
//! Postgres is the source of truth. Qdrant is rebuilt from it when the two differ, and every hit is checked against it.

mod index;
mod memory;

use anyhow::Result;
use bus::{Bus, Directory, ListedTeam, TRIM_INTERVAL, all_written};
pub use index::Qdrant;
use protocol::Encoded;
use store::Store;
use tokio_util::sync::CancellationToken;

use crate::memory::Memory;

/// Indexes for every team until `stop`.
pub async fn run(bus: Bus, store: Store, qdrant: Qdrant, stop: CancellationToken) -> Result<()> {
    Directory::open(&bus).await?.serve("indexer", stop, move |team| index(team, store.clone(), qdrant.clone())).await
}

async fn index(team: ListedTeam, store: Store, qdrant: Qdrant) -> Result<()> {
    let (topics, writer) = (&team.topics, team.bus.writer()?);
    let topic = topics.encoded();
    let mut position = store.positions(topics).await?.remove(&topic).unwrap_or_default();
    let mut requests = team.bus.reader::<Encoded>();
    requests.resume([(topic.clone(), position)]).await?;
    let mut memory = Memory::new(topics.clone(), store.clone(), qdrant);
    let mut trims = tokio::time::interval(TRIM_INTERVAL);
    loop {
        let batch = tokio::select! {
            () = team.stop.cancelled() => return memory.close().await,
            _ = trims.tick() => {
                team.bus.trim([(topic.clone(), position)]);
                continue;
            }
            batch = requests.next() => batch?,
        };
        let mut acks = Vec::new();
        for read in batch {
            position.pass(read.offset, read.timestamp);
            let encoded = read.trusted()?;
            let via_gateway = encoded.request.via_gateway;
            let destination =
                if via_gateway { topics.gateway_answers() } else { topics.memory_answers(&encoded.member) };
            acks.push(writer.send(&destination, &memory.answer(encoded).await?)?);
            metrics::counter!("sideband_memory_requests_total").increment(1);
        }
        all_written(acks).await?;
        store.save_position(&topic, position).await?;
    }
}
