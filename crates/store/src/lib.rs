//! Everything that Sideband keeps in Postgres: the schema registry, snapshots, input positions and memory units.
//!
//! A team is named here by the root of its topics, so deployments with different prefixes can share a database.

mod memory;
mod progress;
mod registry;

use std::time::Duration;

use anyhow::{Context, Result};
pub use memory::{Inventory, StoredVectors};
pub use registry::SchemaVersion;
use sqlx::{PgPool, postgres::PgPoolOptions};

/// A pool of connections. Clones share it.
#[derive(Clone)]
pub struct Store {
    pool: PgPool,
}

impl Store {
    /// Connects, and brings the tables up to date.
    pub async fn connect(url: &str) -> Result<Self> {
        let options = PgPoolOptions::new().max_connections(8).acquire_timeout(Duration::from_secs(5));
        let pool = options.connect(url).await.context("cannot connect to Postgres")?;
        sqlx::migrate!().run(&pool).await.context("cannot bring the Postgres tables up to date")?;
        Ok(Self { pool })
    }
}
