use std::{cmp::Reverse, collections::BTreeMap, ops::Bound, sync::Arc};

use protocol::{Kind, Message, Name, Seq, Severity, Stage};
use serde::{Deserialize, Serialize};

/// How many of the messages that a member has read it can still answer or acknowledge.
pub const ANSWERABLE: usize = 5000;

/// One member's mail: all that is unread, and enough of what it has read to answer it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mailbox {
    unread: BTreeMap<Seq, Arc<Message>>,
    read: BTreeMap<Seq, Envelope>,
}

/// A received message without its content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Envelope {
    pub from: Name,
    pub kind: Kind,
    pub channel: Option<Name>,
    pub stage: Stage,
}

impl From<&Message> for Envelope {
    fn from(message: &Message) -> Self {
        Self { from: message.from.clone(), kind: message.kind, channel: message.channel.clone(), stage: Stage::Stored }
    }
}

impl Mailbox {
    /// Unread mail with ids above `cursor`, in order.
    pub fn unread_after(&self, cursor: Seq) -> impl Iterator<Item = &Arc<Message>> {
        self.unread.range((Bound::Excluded(cursor), Bound::Unbounded)).map(|(_, message)| message)
    }

    /// Unread mail, most urgent first and otherwise in order.
    pub fn most_urgent_first(&self) -> Vec<&Arc<Message>> {
        let mut mail: Vec<_> = self.unread.values().collect();
        mail.sort_by_key(|message| Reverse(urgency(message)));
        mail
    }

    pub(crate) fn envelope(&self, id: Seq) -> Option<Envelope> {
        self.unread.get(&id).map(|message| Envelope::from(&**message)).or_else(|| self.read.get(&id).cloned())
    }

    pub(crate) fn receive(&mut self, message: &Arc<Message>) {
        self.unread.insert(message.id, message.clone());
    }

    pub(crate) fn advance(&mut self, id: Seq, stage: Stage) {
        let Some(envelope) = self.envelope(id) else { return };
        self.unread.remove(&id);
        // Room is made first, so that old mail read late is not the first to be dropped.
        if self.read.len() >= ANSWERABLE && !self.read.contains_key(&id) {
            self.read.pop_first();
        }
        self.read.insert(id, Envelope { stage: stage.max(envelope.stage), ..envelope });
    }
}

fn urgency(message: &Message) -> u8 {
    match (message.kind, message.severity) {
        (Kind::Lateral, _) => 7,
        (Kind::Alert, Some(Severity::Critical)) => 6,
        (Kind::Upstream, _) => 5,
        (Kind::Downstream, _) => 4,
        (Kind::Peer, _) => 3,
        (Kind::Alert, Some(Severity::Warning)) => 2,
        (Kind::Channel, _) => 1,
        (Kind::Alert, _) => 0,
    }
}
