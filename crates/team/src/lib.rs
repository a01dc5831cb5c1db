//! A team's state and rules, with no clock, socket or model.
//!
//! [`decide`] turns an [`Input`] into a journal entry, and runs only in the router. [`Team::apply`] folds entries into
//! state, and runs in everything that follows the journal. [`file`] reads a team file, [`Plan`] says what a team needs
//! from Kafka, and [`copies`] what an entry puts on members' topics.

mod authority;
mod copies;
mod decide;
pub mod file;
mod keys;
mod mail;
mod plan;
mod state;
mod suggest;

pub use copies::{Copy, copies};
pub use decide::{Input, Request, decide};
pub use mail::Mail;
pub use plan::{Access, Grant, Plan, Resource, Retention, TopicPlan};
pub use state::Team;
pub use suggest::unknown;

#[cfg(test)]
mod tests;
