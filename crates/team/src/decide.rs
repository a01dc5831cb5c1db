use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use protocol::{
    Action, Advance, Cause, Draft, Entry, Event, Expects, Limits, Member, Message, Millis, Name, Order, Payload,
    Refusal, Roster, Seq, Severity, Stage, Verb, Verdict, check_key, text::clip,
};
use serde::de::IgnoredAny;

use crate::Team;

/// One record from an outbox or the control topic.
#[derive(Clone, Debug)]
pub struct Input {
    pub offset: i64,
    pub stored_at: Millis,
    pub key: String,
    pub request: Request,
}

#[derive(Clone, Debug)]
pub enum Request {
    Member(Name, Action),
    Control(Order),
    /// A record that could not be decoded, on this member's outbox or on the control topic.
    Unusable(Option<Name>, Refusal),
}

/// The entry that `input` makes. Every input makes one, since the entry is also what moves the input's position.
pub fn decide(team: &Team, input: Input, limits: &Limits, epoch: i64, now: Millis) -> Entry {
    let Input { offset, stored_at, mut key, request } = input;
    let seq = team.seq() + 1;
    let member = match &request {
        Request::Member(member, _) => Some(member.clone()),
        Request::Control(_) => None,
        Request::Unusable(member, _) => member.clone(),
    };
    if let Some(first) = team.inlet(member.as_ref()).and_then(|inlet| inlet.keys.verdict(&key)) {
        return Entry {
            epoch,
            seq,
            at: now,
            member,
            offset,
            stored_at,
            key,
            verdict: first.clone(),
            events: Vec::new(),
        };
    }

    let decision = Decision { team, limits, seq, now };
    let outcome = check_key(&key).inspect_err(|_| key.clear()).and_then(|()| match request {
        Request::Member(member, action) => team.member(&member).and_then(|member| decision.act(member, action)),
        Request::Control(order) => decision.obey(order),
        Request::Unusable(_, refusal) => Err(refusal),
    });
    let (events, refusal) = match outcome {
        Ok(events) => (events, None),
        Err(refusal) => (Vec::new(), Some(refusal)),
    };
    Entry { epoch, seq, at: now, member, offset, stored_at, key, verdict: Verdict { id: seq, refusal }, events }
}

type Outcome = Result<Vec<Event>, Refusal>;

struct Decision<'a> {
    team: &'a Team,
    limits: &'a Limits,
    seq: Seq,
    now: Millis,
}

impl Decision<'_> {
    fn act(&self, member: &Member, action: Action) -> Outcome {
        match action {
            Action::Send(draft) => self.send(member, draft),
            Action::MarkShown(shown) => Ok(self.advance(member, shown.ids, Stage::Shown)),
            Action::Acknowledge(ack) => {
                self.team.received(member, ack.id)?;
                Ok(self.advance(member, [ack.id], Stage::Acknowledged))
            }
        }
    }

    fn send(&self, from: &Member, draft: Draft) -> Outcome {
        self.check(&draft)?;
        let route = self.team.route(from, &draft)?;
        let message = Message {
            id: self.seq,
            kind: route.kind,
            verb: draft.verb,
            from: from.name.clone(),
            to: route.to,
            text: draft.text,
            at: self.now,
            expects: draft.expects,
            reply_to: draft.reply_to,
            channel: route.channel,
            event_type: draft.event_type,
            target_agents: route.targets,
            payload: draft.payload,
            severity: (draft.verb == Verb::Alert).then(|| draft.severity.unwrap_or(Severity::Warning)),
            alert_key: draft.alert_key,
        };
        let mut events = vec![Event::Sent(Arc::new(message))];
        events.extend(self.advance(from, draft.reply_to, Stage::Answered));
        Ok(events)
    }

    fn check(&self, draft: &Draft) -> Result<(), Refusal> {
        let particular = [
            ("reply_to", draft.reply_to.is_some(), Verb::Reply),
            ("channel", draft.channel.is_some(), Verb::Post),
            ("event_type", draft.event_type.is_some(), Verb::Post),
            ("severity", draft.severity.is_some(), Verb::Alert),
            ("alert_key", draft.alert_key.is_some(), Verb::Alert),
        ];
        if let Some((field, _, verb)) = particular.iter().find(|(_, given, verb)| *given && *verb != draft.verb) {
            return Err(Cause::Invalid.because(format!("{field} belongs to `{verb}`, not `{}`", draft.verb)));
        }
        if draft.verb == Verb::Alert && draft.expects == Expects::Reply {
            return Err(Cause::Invalid.because("an alert is never answered; expect an ack instead"));
        }
        if draft.text.trim().is_empty() && draft.payload.is_none() {
            return Err(Cause::Invalid.because("the message is empty"));
        }
        draft.event_type.iter().try_for_each(|event_type| check_event_word(event_type))?;
        draft.payload.iter().try_for_each(|payload| check_payload(payload, self.limits.json_depth))
    }

    /// Events for those of `member`'s messages that have not yet reached `stage`, one for each sender.
    fn advance(&self, member: &Member, ids: impl IntoIterator<Item = Seq>, stage: Stage) -> Vec<Event> {
        let mut by_sender: BTreeMap<Name, BTreeSet<Seq>> = BTreeMap::new();
        for id in ids {
            if let Some(envelope) = self.team.mail().envelope(&member.name, id)
                && envelope.stage < stage
            {
                by_sender.entry(envelope.from).or_default().insert(id);
            }
        }
        let advance = |(sender, ids)| Advance { by: member.name.clone(), sender, stage, ids: Vec::from_iter(ids) };
        by_sender.into_iter().map(advance).map(Event::Advanced).collect()
    }

    fn obey(&self, order: Order) -> Outcome {
        let event = match order {
            Order::Apply(roster) => {
                self.check_roster(&roster)?;
                Event::Applied(Arc::new(roster))
            }
            Order::Issue(credential) => self.team.member(&credential.member).and(Ok(Event::Issued(credential)))?,
            Order::Revoke(revocation) => self.team.member(&revocation.member).and(Ok(Event::Revoked(revocation)))?,
            Order::Reject(rejection) => self.team.member(&rejection.member).and(Ok(Event::Rejected(rejection)))?,
        };
        Ok(vec![event])
    }

    /// What a team file cannot be checked for alone: how it fits the team's past.
    fn check_roster(&self, roster: &Roster) -> Result<(), Refusal> {
        for Member { name, kind, .. } in &roster.members {
            if self.team.is_retired(name) {
                let cause = format!("{name} has left the team, and names are never reused; choose another");
                return Err(Cause::Invalid.because(cause));
            }
            if let Some(before) = self.team.roster().member(name).filter(|before| before.kind != *kind) {
                let cause = format!("{name} cannot change from {} to {kind}; choose another name", before.kind);
                return Err(Cause::Invalid.because(cause));
            }
        }
        Ok(())
    }
}

/// An event type is shown in a message's frame, so it is held to one plain word.
pub(crate) fn check_event_word(word: &str) -> Result<(), Refusal> {
    let plain = |character: char| character.is_alphanumeric() || "._-:/".contains(character);
    if (1..=128).contains(&word.len()) && word.chars().all(plain) {
        return Ok(());
    }
    let word = clip(word, 80);
    Err(Cause::Invalid.because(format!("{word:?} is not an event type: use up to 128 letters, digits and . _ - : /")))
}

fn check_payload(Payload(json): &Payload, deepest: usize) -> Result<(), Refusal> {
    // Skipping a value checks its syntax without recursion, so any depth is safe to measure afterwards.
    serde_json::from_str::<IgnoredAny>(json)
        .map_err(|error| Cause::Invalid.because(format!("the payload is not JSON: {error}")))?;
    let (mut depth, mut in_string, mut bytes) = (0, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth -= 1,
            _ => {}
        }
        if depth > deepest {
            return Err(Cause::TooLarge.because(format!("the payload nests deeper than max-json-depth ({deepest})")));
        }
    }
    Ok(())
}
