//! The Rust SDK: a member's or an admin's connection to a gateway.
//!
//! [`Client`] makes one HTTP request for each call. For volume, a [`Pipeline`] sends without waiting for each verdict,
//! and a [`Subscription`] has mail pushed to it. An [`Awareness`] keeps a local view of the team, and keeps its member
//! online. All three reconnect and resume by themselves.
//!
//! ```no_run
//! use sideband_client::{Client, protocol::{Draft, Verb}};
//!
//! # async fn example(token: &str) -> Result<(), sideband_client::Error> {
//! let client = Client::new("http://127.0.0.1:7420", token)?;
//! client.send(&Draft::new(Verb::Tell, "The orders API is up").to("frontend")).await?;
//!
//! let team = client.awareness().await?;
//! client.task("Add paging", async { Ok::<_, std::io::Error>(()) }).await.unwrap();
//! println!("{:?}\n{}", team.status("frontend"), client.team_block(500).await?);
//!
//! let mut mail = client.subscribe(0).await?;
//! let message = mail.next().await?;
//! println!("{} from {}: {}", message.kind, message.from, message.text);
//! client.mark_shown(&[message.id]).await?;
//! # Ok(()) }
//! ```

mod admin;
mod awareness;
mod coordination;
mod hearing;
mod http;
mod log;
mod member;
mod membership;
mod memory;
mod objects;
mod pipeline;
mod socket;
mod status;
mod subscription;
pub mod tools;
pub mod transcript;
mod transport;

pub use awareness::{Awareness, Observation, RUN};
pub use http::Client;
pub use log::Log;
pub use objects::Download;
pub use pipeline::{Pending, Pipeline};
pub use protocol::{self, in_parts};
use protocol::{Cause, Refusal};
pub use subscription::Subscription;

/// Every failure is a [`Refusal`], whose code says what is known: [`Cause::Unavailable`] means that nothing was done,
/// and [`Cause::Unknown`] that it may have been.
pub type Error = Refusal;
pub type Result<T> = std::result::Result<T, Error>;

/// Whether trying again later may succeed.
fn is_transient(error: &Error) -> bool {
    matches!(error.code, Cause::Unavailable | Cause::Unknown | Cause::RateLimited)
}

/// A key for a command, which no other will have.
pub fn new_key() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}
