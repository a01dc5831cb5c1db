use serde::{Deserialize, Serialize};

use crate::Millis;

/// How far an input topic has been handled.
///
/// An offset is not enough: a topic that loses its tail in a power cut, or is made anew, gives the same offsets out
/// again. A record stored after `stored_at` is new, whatever its offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub next_offset: i64,
    /// The latest time at which the broker stored a record that has been handled.
    pub stored_at: Millis,
}

impl Position {
    /// Whether it is further on than `other`, also if the topic was made anew between them.
    pub fn is_after(self, other: Self) -> bool {
        (self.stored_at, self.next_offset) > (other.stored_at, other.next_offset)
    }

    /// Moves past a record. The time never goes back, even if the broker's clock does.
    pub fn pass(&mut self, offset: i64, stored_at: Millis) {
        *self = Self { next_offset: offset + 1, stored_at: stored_at.max(self.stored_at) };
    }
}
