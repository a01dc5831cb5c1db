use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap, hash_map::Entry},
    ops::Bound,
    sync::Arc,
};

use protocol::{
    AlertMark, Chase, Expects, Kind, Message, Millis, Name, Reference, Seq, Severity, Stage,
    text::{tokens, tokens_of_bytes},
};
use serde::{Deserialize, Serialize};

use crate::{Ask, asks::Asks};

/// How many of the messages that a member has read it can still answer or acknowledge.
pub const ANSWERABLE: usize = 5000;

/// A team's mail.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mail {
    /// Each message once, however many have it unread, so that a snapshot holds it once too.
    unread: HashMap<Seq, Unread>,
    mailboxes: HashMap<Name, Mailbox>,
    /// For each member and channel, a count of its messages and their receipts.
    versions: HashMap<Name, i64>,
}

/// The tokens of the mail that a member has been shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Intake {
    pub delivered: i64,
    /// What previews have left out.
    pub spared: i64,
}

impl Intake {
    fn count(&mut self, message: &Message) {
        let text = tokens(&message.text);
        let whole = message.reference.as_ref().and_then(|_| Reference::previewed_bytes(&message.text));
        self.delivered += (text + message.payload.as_ref().map_or(0, |json| tokens(&json.0))) as i64;
        self.spared += whole.map_or(0, |bytes| tokens_of_bytes(bytes as usize).saturating_sub(text)) as i64;
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Unread {
    message: Arc<Message>,
    mailboxes: usize,
}

/// All that one member has not read, and enough of what it has read to answer it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Mailbox {
    unread: BTreeSet<Seq>,
    /// The unread mail that is worth waking for, by sender.
    waking: BTreeMap<Name, BTreeSet<Seq>>,
    read: BTreeMap<Seq, Envelope>,
    read_at: Millis,
    asks: Asks,
    intake: Intake,
}

/// A received message without its content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Envelope {
    pub from: Name,
    pub kind: Kind,
    pub channel: Option<Name>,
    pub task: Option<Seq>,
    pub stage: Stage,
}

/// A message that the router may have to come back to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sent {
    pub id: Seq,
    pub to: Vec<Name>,
}

impl From<&Message> for Sent {
    fn from(message: &Message) -> Self {
        Self { id: message.id, to: message.to.clone() }
    }
}

impl From<&Message> for Envelope {
    fn from(message: &Message) -> Self {
        Self {
            from: message.from.clone(),
            kind: message.kind,
            channel: message.channel.clone(),
            task: message.task,
            stage: Stage::Stored,
        }
    }
}

impl Mail {
    /// A member's unread mail with ids above `cursor`, in order.
    pub fn unread_after(&self, member: &Name, cursor: Seq) -> impl Iterator<Item = &Arc<Message>> {
        let ids =
            self.mailboxes.get(member).map(|mailbox| mailbox.unread.range((Bound::Excluded(cursor), Bound::Unbounded)));
        ids.into_iter().flatten().map(|id| &self.unread[id].message)
    }

    /// A member's unread mail, most urgent first and otherwise in order.
    pub fn most_urgent_first(&self, member: &Name) -> Vec<&Arc<Message>> {
        let mut mail: Vec<_> = self.unread_after(member, 0).collect();
        mail.sort_by_key(|message| Reverse(urgency(message)));
        mail
    }

    pub(crate) fn newest_unread(&self, member: &Name) -> impl Iterator<Item = &Arc<Message>> {
        let ids = self.mailboxes.get(member).into_iter().flat_map(|mailbox| mailbox.unread.iter().rev());
        ids.map(|id| &self.unread[id].message)
    }

    pub fn unread_count(&self, member: &Name) -> usize {
        self.mailboxes.get(member).map_or(0, |mailbox| mailbox.unread.len())
    }

    pub fn intake(&self, member: &Name) -> Intake {
        self.mailboxes.get(member).map(|mailbox| mailbox.intake).unwrap_or_default()
    }

    pub(crate) fn version(&self, name: &Name) -> i64 {
        *self.versions.get(name).unwrap_or(&0)
    }

    fn touch<'a>(&mut self, names: impl Iterator<Item = &'a Name>) {
        names.for_each(|name| *self.versions.entry(name.clone()).or_default() += 1);
    }

    /// Each sender's oldest unread message that is worth waking `member` for.
    pub fn oldest_waking(&self, member: &Name) -> impl Iterator<Item = &Arc<Message>> {
        let by_sender = self.mailboxes.get(member).into_iter().flat_map(|mailbox| mailbox.waking.values());
        by_sender.filter_map(BTreeSet::first).map(|id| &self.unread[id].message)
    }

    /// What `member` has yet to answer or acknowledge, oldest first.
    pub fn open_asks(&self, member: &Name) -> impl Iterator<Item = &Ask> {
        self.mailboxes.get(member).into_iter().flat_map(|mailbox| mailbox.asks.open.values())
    }

    pub(crate) fn ask(&self, debtor: &Name, id: Seq) -> Option<&Ask> {
        self.mailboxes.get(debtor)?.asks.open.get(&id)
    }

    /// Every open ask with the member that owes it, in no order.
    pub fn all_asks(&self) -> impl Iterator<Item = (&Name, &Ask)> {
        self.mailboxes.iter().flat_map(|(debtor, mailbox)| mailbox.asks.open.values().map(move |ask| (debtor, ask)))
    }

    pub(crate) fn chase(&mut self, Chase { ask, debtors, is_last }: &Chase, now: Millis) {
        for debtor in debtors {
            self.mailboxes.get_mut(debtor).into_iter().for_each(|mailbox| mailbox.asks.chase(*ask, *is_last, now));
        }
    }

    /// Nobody owes the message an answer any more.
    pub(crate) fn settle(&mut self, Sent { id, to }: &Sent) {
        for recipient in to {
            self.mailboxes.get_mut(recipient).map(|mailbox| mailbox.asks.open.remove(id));
        }
    }

    /// Takes back a message that no longer holds, from one who has not read it.
    pub(crate) fn withdraw(&mut self, id: Seq, recipient: &Name) {
        let Some(mailbox) = self.mailboxes.get_mut(recipient) else { return };
        mailbox.asks.open.remove(&id);
        if mailbox.unread.remove(&id) {
            mailbox.waking.values_mut().for_each(|waking| _ = waking.remove(&id));
            self.release(id);
        }
    }

    /// Brings an unread alert up to date.
    pub(crate) fn amend(&mut self, id: Seq, mark: AlertMark) {
        let Some(Unread { message, .. }) = self.unread.get_mut(&id) else { return };
        let message = Arc::make_mut(message);
        (message.alert, message.expects) = (Some(mark), if mark.resolved { Expects::Nothing } else { message.expects });
        for recipient in message.to.iter().filter(|_| mark.resolved) {
            let waking = self.mailboxes.get_mut(recipient).and_then(|mailbox| mailbox.waking.get_mut(&message.from));
            waking.map(|waking| waking.remove(&id));
        }
    }

    pub(crate) fn usual_answer(&self, member: &Name) -> Option<Millis> {
        self.mailboxes.get(member)?.asks.usual_answer
    }

    pub(crate) fn read_at(&self, member: &Name) -> Millis {
        self.mailboxes.get(member).map_or(0, |mailbox| mailbox.read_at)
    }

    pub(crate) fn envelope(&self, member: &Name, id: Seq) -> Option<Envelope> {
        let mailbox = self.mailboxes.get(member)?;
        let unread = mailbox.unread.contains(&id).then(|| Envelope::from(&*self.unread[&id].message));
        unread.or_else(|| mailbox.read.get(&id).cloned())
    }

    pub(crate) fn deliver(&mut self, message: &Arc<Message>) {
        self.touch(message.to.iter().chain([&message.from]).chain(&message.channel));
        for recipient in &message.to {
            let mailbox = self.mailboxes.entry(recipient.clone()).or_default();
            if !mailbox.unread.insert(message.id) {
                continue;
            }
            if message.wakes(recipient) {
                mailbox.waking.entry(message.from.clone()).or_default().insert(message.id);
            }
            if message.asks(recipient) {
                mailbox.asks.add(message);
            }
            self.unread
                .entry(message.id)
                .or_insert_with(|| Unread { message: message.clone(), mailboxes: 0 })
                .mailboxes += 1;
        }
    }

    pub(crate) fn advance(&mut self, member: &Name, id: Seq, stage: Stage, now: Millis) {
        let Some(envelope) = self.envelope(member, id) else { return };
        self.touch([member, &envelope.from].into_iter().chain(&envelope.channel));
        let Some(mailbox) = self.mailboxes.get_mut(member) else { return };
        // Room is made first, so that old mail read late is not the first to be dropped.
        if mailbox.read.len() >= ANSWERABLE
            && !mailbox.read.contains_key(&id)
            && let Some((forgotten, _)) = mailbox.read.pop_first()
        {
            mailbox.asks.open.remove(&forgotten);
        }
        if let Some(waking) = mailbox.waking.get_mut(&envelope.from) {
            waking.remove(&id);
        }
        mailbox.asks.advance(id, stage, now);
        mailbox.read_at = now;
        mailbox.read.insert(id, Envelope { stage: stage.max(envelope.stage), ..envelope });
        if mailbox.unread.remove(&id) {
            mailbox.intake.count(&self.unread[&id].message);
            self.release(id);
        }
    }

    /// Drops a leaver's mail, and its asks, which nobody can answer any more.
    pub(crate) fn close(&mut self, member: &Name) {
        self.mailboxes.remove(member).unwrap_or_default().unread.into_iter().for_each(|id| self.release(id));
        self.mailboxes.values_mut().for_each(|mailbox| mailbox.asks.open.retain(|_, ask| ask.from != *member));
    }

    fn release(&mut self, id: Seq) {
        if let Entry::Occupied(mut unread) = self.unread.entry(id) {
            unread.get_mut().mailboxes -= 1;
            if unread.get().mailboxes == 0 {
                unread.remove();
            }
        }
    }
}

fn urgency(message: &Message) -> u8 {
    match (message.kind, message.severity) {
        (Kind::Lateral, _) => 7,
        (Kind::Alert, Some(Severity::Critical)) => 6,
        (Kind::Upstream, _) => 5,
        (Kind::Alert, _) if message.waking == Some(true) => 4,
        (Kind::Downstream, _) => 4,
        (Kind::Peer, _) => 3,
        (Kind::Alert, Some(Severity::Warning)) => 2,
        (Kind::Channel, _) => 1,
        (Kind::Alert, _) => 0,
    }
}
