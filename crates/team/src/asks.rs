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
        self.open.insert(id, Ask { id, from, kind, expects, at, stage: Stage::Stored, excerpt });
    }

    pub fn advance(&mut self, id: Seq, stage: Stage, now: Millis) {
        let Some(ask) = self.open.get_mut(&id) else { return };
        ask.stage = ask.stage.max(stage);
        if stage >= if ask.expects == Expects::Ack { Stage::Acknowledged } else { Stage::Answered } {
            let took = now - ask.at;
            self.usual_answer = Some(self.usual_answer.map_or(took, |usual| (3 * usual + took) / 4));
            self.open.remove(&id);
        }
    }
}
