//! The local stack: Kafka and Postgres as child processes on loopback, with neither root, Java nor Docker needed.
//!
//! A [`Cache`] fetches the pinned programs and the model once for all stacks. A [`Folder`] holds one stack's data,
//! secrets, logs and pid files. A [`Server`] runs from both.

mod cache;
mod conda;
mod jars;
mod kafka;
mod model;
mod postgres;
mod process;
mod server;

pub use cache::Cache;
use folder::Folder;
pub use kafka::{Kafka, USER as KAFKA_USER};
pub use server::Server;
