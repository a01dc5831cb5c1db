//! A team's state and rules, with no clock, socket or model.
//!
//! [`decide`] turns an [`Input`] into a journal entry, and runs only in the router. [`Team::apply`] folds entries into
//! state, and runs in everything that follows the journal. [`file`] reads a team file, [`Plan`] says what a team needs
//! from Kafka, and [`copies`] what an entry puts on members' topics.

mod asks;
mod authority;
mod copies;
mod decide;
mod draft;
pub mod file;
mod keys;
mod mail;
mod notices;
mod outlook;
mod plan;
mod spawn;
mod state;
mod suggest;
mod watch;

pub use asks::Ask;
pub use copies::{Copy, copies};
pub use decide::{Context, Input, Request, decide};
pub use mail::Mail;
pub use outlook::Outlook;
pub use plan::{Access, Grant, Plan, Resource, Retention, TopicPlan};
pub use state::Team;
pub use suggest::unknown;

#[cfg(test)]
mod tests;
