use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use protocol::{
    Action, Advance, Cause, Credential, Departure, Draft, Entry, Event, Heeding, Limits, Member, Message, Millis, Name,
    Order, Refusal, Roster, Seq, Severity, Stage, Verb, Verdict, check_key,
};

use crate::{Team, draft};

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

/// What a decision rests on besides the team's state. Its entry holds the outcome, so replay needs none of it.
pub struct Context<'a> {
    pub limits: &'a Limits,
    pub epoch: i64,
    pub now: Millis,
    /// The version of a member's status.
    pub status_version: &'a dyn Fn(&Name) -> i64,
}

/// The entry that `input` makes. Every input makes one, since the entry is also what moves the input's position.
pub fn decide(team: &Team, input: Input, context: &Context) -> Entry {
    let Context { epoch, now, .. } = *context;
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

    let decision = Decision { team, context, seq };
    let outcome = check_key(&key).inspect_err(|_| key.clear()).and_then(|()| match request {
        Request::Member(member, action) => team.member(&member).and_then(|member| decision.act(member, action)),
        Request::Control(order) => decision.obey(order),
        Request::Unusable(_, refusal) => Err(refusal),
    });
    let (events, refusal) = match outcome {
        Ok(events) => (events, None),
        Err(refusal) => (Vec::new(), Some(refusal)),
    };
    let notice = match events.first() {
        Some(Event::Sent(message)) => team.delivery_notice(message),
        _ => None,
    };
    Entry { epoch, seq, at: now, member, offset, stored_at, key, verdict: Verdict { id: seq, refusal, notice }, events }
}

type Outcome = Result<Vec<Event>, Refusal>;

struct Decision<'a> {
    team: &'a Team,
    context: &'a Context<'a>,
    seq: Seq,
}

impl Decision<'_> {
    fn act(&self, member: &Member, action: Action) -> Outcome {
        match action {
            Action::Send(draft) => self.send(member, draft),
            Action::MarkShown(shown) => Ok(self.mark_shown(member, shown.ids)),
            Action::Acknowledge(ack) => {
                self.team.received(member, ack.id)?;
                Ok(self.advance(member, [ack.id], Stage::Acknowledged))
            }
            Action::Watch(subscribe) => Ok(vec![Event::Watched(self.team.subscribe(member, subscribe)?)]),
            Action::Spawn(spawn) => {
                let spawned = self.team.spawn(member, &spawn, self.context.limits)?;
                let issued = token_for(&spawned.name, spawn.hash);
                Ok(vec![Event::Joined(spawned), issued])
            }
            Action::Retire(retire) => {
                Ok(vec![Event::Left(Departure { member: self.team.retiree(member, &retire.name)?.name.clone() })])
            }
        }
    }

    fn mark_shown(&self, member: &Member, ids: Vec<Seq>) -> Vec<Event> {
        let unseen = self.team.notices_for(Some(&member.name), self.context.now).filter(|(_, is_shown)| !is_shown);
        let notices: Vec<_> = unseen.map(|(notice, _)| notice.id).filter(|id| ids.contains(id)).collect();
        let mut events = self.advance(member, ids, Stage::Shown);
        events.extend((!notices.is_empty()).then(|| Event::Heeded(Heeding { by: member.name.clone(), ids: notices })));
        events
    }

    fn check_version(&self, to: &[Name], expected: i64) -> Result<(), Refusal> {
        let [recipient] = to else {
            return Err(Cause::Invalid.because("if_version needs a message with exactly one recipient or target"));
        };
        let version = (self.context.status_version)(recipient);
        if version == expected { Ok(()) } else { Err(Refusal::outdated(recipient, expected, version)) }
    }

    fn send(&self, from: &Member, draft: Draft) -> Outcome {
        draft::check(&draft, self.context.limits)?;
        let route = self.team.route(from, &draft)?;
        if let Some(expected) = draft.if_version {
            self.check_version(if route.targets.is_empty() { &route.to } else { &route.targets }, expected)?;
        }
        let message = Message {
            id: self.seq,
            kind: route.kind,
            verb: draft.verb,
            from: from.name.clone(),
            to: route.to,
            text: draft.text,
            at: self.context.now,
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
                let roster = self.team.keeping_spawned(roster);
                self.check_roster(&roster)?;
                Event::Applied(Arc::new(roster))
            }
            Order::Issue(credential) => self.team.member(&credential.member).and(Ok(Event::Issued(credential)))?,
            Order::Revoke(revocation) => self.team.member(&revocation.member).and(Ok(Event::Revoked(revocation)))?,
            Order::Reject(rejection) => self.team.member(&rejection.member).and(Ok(Event::Rejected(rejection)))?,
            Order::Invite(invitation) => self.team.member(&invitation.member).and(Ok(Event::Invited(invitation)))?,
            Order::Redeem(redemption) => {
                let member = &self.team.invitation(&redemption.invitation, self.context.now)?.member;
                return Ok(vec![token_for(member, redemption.credential.clone()), Event::Redeemed(redemption)]);
            }
            Order::Sight(sighting) => {
                let counts = self.team.member(&sighting.member).is_ok() && self.team.notices.is_news(&sighting);
                return Ok(Vec::from_iter(counts.then_some(Event::Sighted(sighting))));
            }
            Order::Warn(warning) => {
                let about = self.team.roster().member(&warning.about);
                let notice =
                    about.and_then(|about| self.team.notice(about, warning.trouble, self.seq, self.context.now));
                return Ok(Vec::from_iter(notice.map(Event::Noticed)));
            }
        };
        Ok(vec![event])
    }

    /// What a team file cannot be checked for alone: how it fits the team's past.
    fn check_roster(&self, roster: &Roster) -> Result<(), Refusal> {
        let most = self.context.limits.members;
        if roster.members.len() > most {
            return Err(
                Cause::TooLarge.because(format!("with its spawned agents the team passes max-members ({most})"))
            );
        }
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

fn token_for(member: &Name, hash: String) -> Event {
    Event::Issued(Credential { member: member.clone(), hash, read_only: false, kafka_user: None })
}
