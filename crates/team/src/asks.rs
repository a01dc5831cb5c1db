//! The replies and acks that a member owes.

use std::collections::BTreeMap;

use protocol::{Expects, Kind, Message, Millis, Name, Seq, Stage, text::line};
use serde::{Deserialize, Serialize};

const EXCERPT_CHARS: usize = 120;

/// A message that still waits for its reply or ack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    pub id: Seq,
    pub from: Name,
    pub kind: Kind,
    pub expects: Expects,
    pub at: Millis,
    pub stage: Stage,
    /// The start of its text, which outlasts the reader's context.
    pub excerpt: String,
    /// The steps of chasing it that have been taken.
    pub chased: u8,
    /// When the next is due, if there is one, and the time between them.
    pub due_at: Option<Millis>,
    patience: Millis,
}

impl Ask {
    pub fn what(&self) -> &'static str {
        if self.expects == Expects::Ack { "an ack" } else { "a reply" }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Asks {
    pub open: BTreeMap<Seq, Ask>,
    /// A moving average of how long it has taken to answer.
    pub usual_answer: Option<Millis>,
}

impl Asks {
    pub fn add(&mut self, message: &Message) {
        let Message { id, kind, expects, at, .. } = *message;
        let (from, excerpt) = (message.from.clone(), line(&message.text, EXCERPT_CHARS));
        let patience = message.within_seconds.map(|seconds| Millis::from(seconds) * 1000);
        let (due_at, patience) = (patience.map(|patience| at + patience), patience.unwrap_or_default());
        self.open.insert(
            id,
            Ask { id, from, kind, expects, at, stage: Stage::Stored, excerpt, chased: 0, due_at, patience },
        );
    }

    pub fn chase(&mut self, id: Seq, is_last: bool, now: Millis) {
        let Some(ask) = self.open.get_mut(&id) else { return };
        (ask.chased, ask.due_at) = (ask.chased + 1, (!is_last).then_some(now + ask.patience));
    }

    pub fn advance(&mut self, id: Seq, stage: Stage, now: Millis) {
        let Some(ask) = self.open.get_mut(&id) else { return };
        ask.stage = ask.stage.max(stage);
        // An ack of a question says that the reply will come.
        if stage == Stage::Acknowledged {
            ask.due_at = ask.due_at.map(|_| now + ask.patience);
        }
        if stage >= if ask.expects == Expects::Ack { Stage::Acknowledged } else { Stage::Answered } {
            let took = now - ask.at;
            self.usual_answer = Some(self.usual_answer.map_or(took, |usual| (3 * usual + took) / 4));
            self.open.remove(&id);
        }
    }
}
