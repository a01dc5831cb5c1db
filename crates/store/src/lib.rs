//! Everything that Sideband keeps in Postgres: the schema registry, snapshots, input positions, memory units, the
//! index of the audit trail and who may read which object; and the stored objects themselves.
//!
//! A team is named here by the root of its topics, so deployments with different prefixes can share a database.

mod backup;
pub mod holds;
mod memory;
mod objects;
mod peers;
mod progress;
mod registry;
mod stalls;
mod token_use;
pub mod trail;

use std::{fmt::Display, str::FromStr, sync::Arc, time::Duration};

use anyhow::{Context, Result};
pub use holds::{Holder, Sharing};
pub use memory::{Author, NewUnit, Scope, Standing, StoredUnit};
pub use objects::{Objects, Putter};
pub use peers::{Attendance, Lead};
pub use registry::SchemaVersion;
use sqlx::{PgPool, postgres::PgPoolOptions};
pub use stalls::StallNews;
pub use token_use::Tally;
use tokio::sync::Semaphore;

/// A pool of connections. Clones share it.
#[derive(Clone)]
pub struct Store {
    pool: PgPool,
    /// Readings of the audit trail can be slow, and must leave connections for mail and memory.
    slow_readers: Arc<Semaphore>,
}

impl Store {
    /// Connects, and brings the tables up to date.
    pub async fn connect(url: &str) -> Result<Self> {
        let options = PgPoolOptions::new().max_connections(8).acquire_timeout(Duration::from_secs(5));
        let pool = options.connect(url).await.context("cannot connect to Postgres")?;
        sqlx::migrate!().run(&pool).await.context("cannot bring the Postgres tables up to date")?;
        Ok(Self { pool, slow_readers: Semaphore::new(3).into() })
    }
}

/// A column of text as the name or word that it holds.
fn parsed<T: FromStr<Err: Display>>(text: &str) -> sqlx::Result<T> {
    text.parse().map_err(|error: T::Err| sqlx::Error::Decode(error.to_string().into()))
}
