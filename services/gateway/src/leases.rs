use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use protocol::Seq;

/// Long enough to print mail and report it as shown.
pub const LEASE: Duration = Duration::from_secs(5);

/// One member's mail that has been handed out but is not yet shown, so that a second reader does not repeat it.
#[derive(Default)]
pub struct Leases(HashMap<Seq, Instant>);

impl Leases {
    pub fn holds(&self, id: Seq, now: Instant) -> bool {
        self.0.get(&id).is_some_and(|end| now < *end)
    }

    pub fn grant(&mut self, ids: impl Iterator<Item = Seq>, now: Instant) {
        self.0.retain(|_, end| now < *end);
        self.0.extend(ids.map(|id| (id, now + LEASE)));
    }
}
