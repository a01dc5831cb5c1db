//! A team's state and rules, with no clock, socket or model.
//!
//! [`decide`] turns an [`Input`] into a journal entry, and [`Upkeep`] makes the entries that follow from the state and the
//! time. Both run only in the router. [`Team::apply`] folds entries into state, and runs in everything that follows the
//! journal. Each concept has a module with its state, its queries and its decisions.
//!
//! [`file`] reads a team file, [`Plan`] says what a team needs from Kafka, and [`copies`] what an entry puts on members'
//! topics.

mod alerts;
mod asks;
mod authority;
mod board;
pub mod breakdown;
mod budgets;
mod capabilities;
mod channels;
mod chase;
mod claims;
mod compiled;
mod copies;
mod deadlock;
mod decide;
mod decision;
mod draft;
pub mod file;
mod keys;
mod loops;
mod mail;
mod needs;
mod notices;
mod orders;
mod outlook;
mod overview;
mod pace;
mod parts;
pub mod paths;
mod pause;
mod plan;
mod presence;
mod schema;
mod send;
mod services;
mod silences;
mod spawn;
mod state;
mod suggest;
mod tasks;
mod timers;
mod triggers;
mod upkeep;
mod waits;
mod watch;

pub use asks::Ask;
pub use claims::describe_claim;
pub use copies::{Copy, copies};
pub use decide::{Context, Input, Request, decide};
pub use mail::{Intake, Mail};
pub use outlook::Outlook;
pub use overview::Viewpoint;
pub use pace::{Bucket, Floods};
pub use plan::{Access, Grant, Plan, Resource, Retention, TopicPlan};
pub use state::Team;
pub use suggest::unknown;
pub use upkeep::Upkeep;

#[cfg(test)]
mod tests;
