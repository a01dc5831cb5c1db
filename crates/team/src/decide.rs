use protocol::{
    Action, Cause, Departure, Entry, Event, Heeding, Limits, Member, Millis, Name, Order, Refusal, Seq, Stage, Status,
    check_key,
};

use crate::{
    Team,
    decision::{Decision, Outcome},
    orders::token_for,
};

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
    /// From the summarizer or the encoder.
    Report(Order),
    /// A record that could not be decoded, on this member's outbox or on the control topic.
    Unusable(Option<Name>, Refusal),
}

/// What a decision rests on besides the team's state. Its entry holds the outcome, so replay needs none of it.
pub struct Context<'a> {
    pub limits: &'a Limits,
    pub epoch: i64,
    pub now: Millis,
    /// When this router took over. Nobody is held to have been silent before.
    pub steady_since: Millis,
    pub status: &'a dyn Fn(&Name) -> Option<Status>,
}

/// The entry that `input` makes. Every input makes one, since the entry is also what moves the input's position.
pub fn decide(team: &Team, input: Input, context: &Context) -> Entry {
    let Input { offset, stored_at, mut key, request } = input;
    let member = match &request {
        Request::Member(member, _) => Some(member.clone()),
        Request::Control(_) => None,
        Request::Report(_) => Some(Name::system()),
        Request::Unusable(member, _) => member.clone(),
    };
    let mut decision = Decision::new(team, context);
    if let Some(first) = team.inlet(member.as_ref()).and_then(|inlet| inlet.keys.verdict(&key)) {
        return Entry { member, offset, stored_at, key, verdict: first.clone(), ..decision.into_entry(Ok(())) };
    }
    let outcome = check_key(&key).inspect_err(|_| key.clear()).and_then(|()| match request {
        Request::Member(member, action) => team.member(&member).and_then(|member| decision.act(member, action)),
        Request::Control(order) | Request::Report(order @ (Order::Sight(_) | Order::Reject(_))) => decision.obey(order),
        Request::Report(_) => {
            Err(Cause::Forbidden.because("a report is of presence or of an unusable record; it gives no orders"))
        }
        Request::Unusable(_, refusal) => Err(refusal),
    });
    Entry { member, offset, stored_at, key, ..decision.into_entry(outcome) }
}

impl Decision<'_> {
    fn act(&mut self, member: &Member, action: Action) -> Outcome {
        let team = self.team;
        self.cause = team.loops.last_read(&member.name, self.now);
        match action {
            Action::Send(draft) => self.send_draft(member, draft)?,
            Action::MarkShown(shown) => self.mark_shown(member, shown.ids),
            Action::Acknowledge(ack) => {
                let id = team.alerts.latest_message(ack.id, &member.name).unwrap_or(ack.id);
                team.received(member, id)?;
                self.cause = Some(id);
                self.advance(member, [id], Stage::Acknowledged);
            }
            Action::Watch(subscribe) => self.events.push(Event::Watched(team.subscribe(member, subscribe)?)),
            Action::Spawn(spawn) => {
                team.check_unpaused(member)?;
                let spawned = team.spawn(member, &spawn, self.context.limits)?;
                let issued = Event::Issued(token_for(&spawned.name, spawn.hash));
                self.events.extend([Event::Joined(spawned), issued]);
            }
            Action::Retire(retire) => {
                self.events.push(Event::Left(Departure { member: team.retiree(member, &retire.name)?.name.clone() }));
            }
            Action::Claim(request) => self.claim(member, request)?,
            Action::Release(release) => self.release(member, release)?,
            Action::AddTask(new) => self.add_task(member, new, 0)?,
            Action::ChangeTask(change) => self.change_task(member, change)?,
            Action::Announce(announce) => self.announce(member, announce)?,
            Action::ChangeAlert(change) => self.change_alert(member, change)?,
            Action::Silence(hush) => self.silence(member, hush)?,
            Action::Spend(spend) => self.spend(member, spend)?,
            Action::Pause(request) => self.pause(member, request)?,
            Action::Block(block) => self.block(member, block)?,
        }
        Ok(())
    }

    fn mark_shown(&mut self, member: &Member, ids: Vec<Seq>) {
        let unseen = self.team.notices_for(Some(&member.name), self.now).filter(|(_, is_shown)| !is_shown);
        let notices: Vec<_> = unseen.map(|(notice, _)| notice.id).filter(|id| ids.contains(id)).collect();
        self.cause = None;
        self.advance(member, ids, Stage::Shown);
        self.events
            .extend((!notices.is_empty()).then(|| Event::Heeded(Heeding { by: member.name.clone(), ids: notices })));
    }
}
