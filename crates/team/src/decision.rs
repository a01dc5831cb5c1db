//! An entry while it is being decided.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use protocol::{
    Advance, Cause, Entry, Event, Expects, Followup, Kind, Member, Message, Millis, Name, Pending, Refusal, Seq,
    Severity, Stage, Verb, Verdict, ViaCard,
};

use crate::{Context, Team};

pub(crate) type Outcome = Result<(), Refusal>;

/// It sees the team as it was before the entry, whatever events it has gathered.
pub(crate) struct Decision<'a> {
    pub team: &'a Team,
    pub context: &'a Context<'a>,
    pub seq: Seq,
    pub now: Millis,
    pub events: Vec<Event>,
    pub cause: Option<Seq>,
    pub subject: Option<Seq>,
    pub notice: Option<String>,
    /// Whether the events stand although the command is refused.
    pub acts_on_refusal: bool,
    has_sent: bool,
}

impl<'a> Decision<'a> {
    pub fn new(team: &'a Team, context: &'a Context<'a>) -> Self {
        let (events, cause, subject, notice, acts_on_refusal, has_sent) = Default::default();
        Self {
            team,
            context,
            seq: team.seq() + 1,
            now: context.now,
            events,
            cause,
            subject,
            notice,
            acts_on_refusal,
            has_sent,
        }
    }

    /// The entry of a chore. That of an input also has the input's place.
    pub fn into_entry(mut self, outcome: Outcome) -> Entry {
        if outcome.is_ok() {
            self.fire_triggers();
        } else if !self.acts_on_refusal {
            (self.events, self.subject, self.notice) = Default::default();
        }
        let Self { context, seq, now, events, cause, subject, notice, .. } = self;
        let verdict = Verdict { id: seq, refusal: outcome.err(), notice, subject };
        let (member, stored_at, key) = Default::default();
        Entry {
            epoch: context.epoch,
            seq,
            at: now,
            member,
            offset: Entry::NO_INPUT,
            stored_at,
            key,
            verdict,
            events,
            cause,
        }
    }

    /// The first message is the entry's own. Any further one gets an entry right after it.
    pub fn send(&mut self, mut message: Message) {
        if message.expects != Expects::Nothing {
            message.within_seconds.get_or_insert(self.team.roster().limits.ask_seconds);
        }
        if message.kind == Kind::Upstream && self.team.is_outside(&message.from) {
            message.event_type = Some(ViaCard::EVENT_TYPE.into());
        }
        if std::mem::replace(&mut self.has_sent, true) {
            return self.queue(Pending::Letter(message.into()));
        }
        (message.id, message.at) = (self.seq, self.now);
        self.notice = self.notice.take().or_else(|| self.team.delivery_notice(&message));
        self.events.push(Event::Sent(Arc::new(message)));
    }

    pub fn queue(&mut self, pending: Pending) {
        self.events.push(Event::Queued(Followup { cause: Some(self.seq), pending }));
    }

    /// Sends the router's own word on something that its readers should act on.
    pub fn inform(&mut self, to: Vec<Name>, text: String) {
        self.send(word(to, text));
    }

    /// Moves on those of `member`'s messages that have not yet reached `stage`, with one event for each sender.
    pub fn advance(&mut self, member: &Member, ids: impl IntoIterator<Item = Seq>, stage: Stage) {
        let mut by_sender: BTreeMap<Name, BTreeSet<Seq>> = BTreeMap::new();
        for id in ids {
            if let Some(envelope) = self.team.mail().envelope(&member.name, id)
                && envelope.stage < stage
            {
                by_sender.entry(envelope.from).or_default().insert(id);
            }
        }
        let advance = |(sender, ids)| Advance { by: member.name.clone(), sender, stage, ids: Vec::from_iter(ids) };
        self.events.extend(by_sender.into_iter().map(advance).map(Event::Advanced));
    }
}

/// A message from the router itself. It wakes its readers.
pub(crate) fn word(to: Vec<Name>, text: String) -> Message {
    let message = Message::new(Kind::Alert, Verb::Alert, Name::system(), to, text);
    Message { severity: Some(Severity::Warning), waking: Some(true), ..message }
}

pub(crate) fn check_length(what: &str, text: &str, longest: usize) -> Outcome {
    if text.len() > longest {
        Err(Cause::TooLarge.because(format!("{what} holds at most {longest} bytes")))
    } else {
        Ok(())
    }
}

pub(crate) fn check_seconds(seconds: Option<i32>) -> Outcome {
    if seconds.is_some_and(|seconds| seconds <= 0) {
        Err(Cause::Invalid.because("the time must be at least 1 s"))
    } else {
        Ok(())
    }
}
