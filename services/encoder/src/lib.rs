//! The encoder: adds vectors to what is to be remembered or searched, and passes it on to the indexer.

mod jobs;
mod model;
mod progress;
mod sharing;
mod work;

use std::sync::Arc;

use anyhow::Result;
use bus::{Bus, Directory};
pub use model::{Device, Model, Options, Pooling, Role};
use store::Store;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{jobs::Encoder, sharing::Share};

/// Encodes this replica's share for every team until `stop`.
pub async fn run(bus: Bus, store: Store, model: Model, stop: CancellationToken) -> Result<()> {
    let fingerprint = model.space.model.clone();
    tracing::info!(device = %model.device, model = fingerprint, "encoding");
    let (encoder, (share, shares)) =
        (Arc::new(Encoder::new(model)), watch::channel(Share::newcomer(store.ticket().await?)));
    let attend = sharing::attend(&store, &bus.settings().prefix, &fingerprint, &share);
    let store = store.clone();
    let each = move |team| work::run(team, store.clone(), encoder.clone(), shares.clone());
    tokio::select! {
        outcome = Directory::open(&bus).await?.serve(protocol::Service::Encoder, stop, each) => outcome,
        never = attend => never,
    }
}
