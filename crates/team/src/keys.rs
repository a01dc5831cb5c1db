//! The verdicts that a retry gets again.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use protocol::{Millis, Refusal, Seq, Verdict};
use serde::{Deserialize, Serialize};

pub const WINDOW: Millis = 60 * 60 * 1000;
/// Bounds the memory of a sender that fills the window quickly.
pub const MOST_KEYS: usize = 20_000;

/// One sender's recent keys. They are most of a busy team's snapshot, which has each once and without field names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "Saved", from = "Saved")]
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

type Saved = (Seq, Vec<(Millis, Arc<str>, Seq, Option<Refusal>, Option<String>, Option<Seq>)>);

impl From<Keys> for Saved {
    fn from(mut keys: Keys) -> Self {
        let flat = |(at, key)| {
            let Verdict { id, refusal, notice, subject } = keys.verdicts.remove(&key)?;
            Some((at, key, id, refusal, notice, subject))
        };
        (keys.forgotten_through, keys.oldest_first.into_iter().filter_map(flat).collect())
    }
}

impl From<Saved> for Keys {
    fn from((forgotten_through, saved): Saved) -> Self {
        let oldest_first = saved.iter().map(|(at, key, ..)| (*at, key.clone())).collect();
        let verdicts = saved
            .into_iter()
            .map(|(_, key, id, refusal, notice, subject)| (key, Verdict { id, refusal, notice, subject }));
        Self { verdicts: verdicts.collect(), oldest_first, forgotten_through }
    }
}
