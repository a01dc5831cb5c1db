//! The verdicts that a retry gets again.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use protocol::{Millis, Seq, Verdict};
use serde::{Deserialize, Serialize};

pub const WINDOW: Millis = 60 * 60 * 1000;
/// Bounds the memory of a sender that fills the window quickly.
pub const MOST_KEYS: usize = 20_000;

/// One sender's recent keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Keys {
    verdicts: HashMap<Arc<str>, Verdict>,
    oldest_first: VecDeque<(Millis, Arc<str>)>,
    /// The entry of the latest key that has been dropped.
    pub forgotten_through: Seq,
}

impl Keys {
    pub fn verdict(&self, key: &str) -> Option<&Verdict> {
        self.verdicts.get(key)
    }

    pub fn record(&mut self, key: &str, verdict: &Verdict, now: Millis) {
        let key = Arc::<str>::from(key);
        self.verdicts.insert(key.clone(), verdict.clone());
        self.oldest_first.push_back((now, key));
        while let Some((at, key)) = self.oldest_first.front()
            && (now - at > WINDOW || self.oldest_first.len() > MOST_KEYS)
        {
            self.forgotten_through = self.verdicts.remove(key).map_or(self.forgotten_through, |verdict| verdict.id);
            self.oldest_first.pop_front();
        }
    }
}
