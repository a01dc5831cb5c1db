//! Real stacks for the integration tests and the benchmarks, driven through the `sideband` binary as a user would.
//!
//! Everything here panics on failure.

mod host;
mod process;
mod stack;
mod team;

use std::time::{Duration, Instant};

pub use host::{Host, payload, tokens};
pub use nix::sys::signal::Signal;
pub use process::{Process, Run, binary, installed, sideband};
pub use stack::Stack;
use team::bus_settings;
pub use team::{Team, properties};

/// Only ever reached by a test that is failing, so it is generous.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Waits for `future`, which must not hang.
pub async fn soon<T>(what: &str, future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// Tries until `attempt` gives something.
pub async fn eventually<T>(what: &str, mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = attempt().await {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
