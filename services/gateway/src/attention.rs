//! What this gateway remembers of each reader. Losing it only repeats a little.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use protocol::{Name, Seq, Summary};

/// Long enough to print mail and report it as shown.
const LEASE: Duration = Duration::from_secs(5);
/// Mail reported as shown stays unread while no router is there, and would otherwise be given again and again.
const LEASE_ONCE_SHOWN: Duration = Duration::from_secs(60 * 60);
/// Of the last ten deliveries, this many overflowing is worth a warning.
const OVERFLOWS: u32 = 5;

#[derive(Default)]
pub struct Attention {
    /// Mail and notices that have been handed out but are not yet shown, so that a second reader does not repeat them.
    leases: HashMap<Seq, Instant>,
    /// Each watched member as the reader last heard of it.
    pub told: HashMap<Name, Arc<Summary>>,
    /// A bit for each recent delivery, set if its subscriptions did not fit.
    overflows: u16,
    /// The files, each with another editor, of which it has been warned.
    pub warned: HashSet<(Name, String)>,
    /// Requests that are waiting for its mail.
    pub listeners: usize,
    /// When the summarizer was last told of them.
    pub announced: Option<Instant>,
}

impl Attention {
    pub fn is_leased(&self, id: Seq, now: Instant) -> bool {
        self.leases.get(&id).is_some_and(|end| now < *end)
    }

    pub fn lease(&mut self, ids: impl IntoIterator<Item = Seq>, now: Instant) {
        self.leases.retain(|_, end| now < *end);
        self.leases.extend(ids.into_iter().map(|id| (id, now + LEASE)));
    }

    pub fn hold(&mut self, shown: &[Seq]) {
        let end = Instant::now() + LEASE_ONCE_SHOWN;
        self.leases.extend(shown.iter().map(|id| (*id, end)));
    }

    /// `ids` are sorted.
    pub fn release(&mut self, ids: &[Seq]) {
        self.leases.retain(|id, _| ids.binary_search(id).is_err());
    }

    /// Notes how a delivery went, and says whether that makes a habit of overflowing.
    pub fn keeps_overflowing(&mut self, overflowed: bool) -> bool {
        self.overflows = (self.overflows << 1 | u16::from(overflowed)) & 0x3ff;
        let is_habit = self.overflows.count_ones() >= OVERFLOWS;
        if is_habit {
            self.overflows = 0;
        }
        is_habit
    }
}
