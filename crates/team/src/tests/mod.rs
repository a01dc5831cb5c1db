mod alerts;
mod asks;
mod authority;
mod awareness;
mod cards;
mod channels;
mod claims;
mod deadlock;
mod file;
mod growth;
mod loops;
mod mail;
mod membership;
mod overview;
mod pace;
mod properties;
mod simulation;
mod tasks;
mod triggers;

use std::{collections::HashMap, sync::Arc};

use protocol::*;

use crate::{Context, Input, Request, Team, Upkeep, decide};

/// `chief` supervises `lead`, who supervises `api` and `web`. `pat` owns `api`, and is outside the chain of command.
const TEAM: &str = "
team: shop
humans: [chief, pat]
agents:
  - name: lead
    supervisor: chief
    owners: [chief]
    channels: [design, review]
  - name: api
    supervisor: lead
    owners: [pat]
    channels: [design, review]
  - name: web
    supervisor: lead
    channels: [design]
channels:
  - name: design
    subscribes: [lead, api]
  - name: review
    events: [approve]
";

const SECOND: Millis = 1000;
const MINUTE: Millis = 60 * SECOND;
const HOUR: Millis = 60 * MINUTE;

fn name(typed: &str) -> Name {
    typed.parse().unwrap()
}

fn roster(yaml: &str) -> Roster {
    crate::file::parse(yaml, &Limits::default()).unwrap().1
}

/// A router with a virtual clock and no Kafka.
#[derive(Default)]
struct Play {
    team: Team,
    now: Millis,
    steady_since: Millis,
    statuses: HashMap<Name, Status>,
    upkeep: Upkeep,
    journal: Vec<Entry>,
}

impl Play {
    fn new() -> Self {
        Self::with(TEAM)
    }

    fn with(yaml: &str) -> Self {
        let mut play = Self { now: 1000 * HOUR, ..Self::default() };
        play.apply(yaml).unwrap();
        play
    }

    fn input(&mut self, key: &str, request: Request) -> Entry {
        let input = Input { offset: self.team.seq(), stored_at: self.now, key: key.into(), request };
        let (status, now) = (&|member: &Name| self.statuses.get(member).cloned(), self.now);
        let entry = decide(
            &self.team,
            input,
            &Context { limits: &Limits::default(), epoch: 0, now, steady_since: self.steady_since, status },
        );
        self.team.apply(&entry);
        self.journal.push(entry.clone());
        self.do_chores();
        entry
    }

    fn do_chores(&mut self) {
        let (status, now) = (&|member: &Name| self.statuses.get(member).cloned(), self.now);
        let context = Context { limits: &Limits::default(), epoch: 0, now, steady_since: self.steady_since, status };
        self.journal.extend(self.upkeep.run(&mut self.team, &context, self.statuses.keys().cloned()));
    }

    /// Lets time pass, in up to 100 steps.
    fn wait(&mut self, time: Millis) {
        let end = self.now + time;
        while self.now < end {
            self.now = end.min(self.now + Upkeep::INTERVAL.max(time / 100));
            self.do_chores();
        }
    }

    /// Another router takes over from a snapshot, after this long with none.
    fn restart(&mut self, outage: Millis) {
        self.team = serde_json::from_slice(&serde_json::to_vec(&self.team).unwrap()).unwrap();
        self.now += outage;
        (self.steady_since, self.upkeep) = (self.now, Upkeep::default());
        self.do_chores();
    }

    fn sight(&mut self, member: &str, presence: Presence, wakeable: bool) {
        let (position, waits) =
            (Position { next_offset: self.team.seq(), stored_at: self.now }, presence == Presence::Idle);
        self.order(Order::Sight(Sighting { member: name(member), presence, wakeable, position, waits }));
    }

    /// Marks a member's mail as shown, and gives it.
    fn read(&mut self, member: &str) -> Vec<Arc<Message>> {
        let mail: Vec<_> = self.team.mail().most_urgent_first(&name(member)).into_iter().cloned().collect();
        self.attempt(member, Action::MarkShown(MarkShown { ids: mail.iter().map(|message| message.id).collect() }))
            .unwrap();
        mail
    }

    /// Checks that a member's mail is one message for each of `parts`, and marks it as shown.
    #[track_caller]
    fn reads(&mut self, member: &str, parts: &[&str]) -> Vec<Arc<Message>> {
        let mail = self.read(member);
        let texts: Vec<_> = mail.iter().map(|message| &message.text).collect();
        assert!(
            texts.len() == parts.len() && texts.iter().zip(parts).all(|(text, part)| text.contains(part)),
            "{member} has {texts:?}"
        );
        mail
    }

    fn ack(&mut self, member: &str, id: Seq) {
        self.attempt(member, Action::Acknowledge(Acknowledge { id })).unwrap();
    }

    fn apply(&mut self, yaml: &str) -> Result<(), Refusal> {
        self.input("", Request::Control(Order::Apply(roster(yaml)))).verdict.refusal.map_or(Ok(()), Err)
    }

    fn order(&mut self, order: Order) -> Entry {
        self.input("", Request::Control(order))
    }

    fn attempt(&mut self, member: &str, action: Action) -> Result<Seq, Refusal> {
        self.act(member, "", action).verdict.accepted()
    }

    fn act(&mut self, member: &str, key: &str, action: Action) -> Entry {
        self.input(key, Request::Member(name(member), action))
    }

    fn send(&mut self, member: &str, draft: Draft) -> Result<Arc<Message>, Refusal> {
        let entry = self.act(member, "", Action::Send(draft));
        entry.verdict.clone().accepted().map(|_| entry.message().unwrap().clone())
    }

    fn unread(&self, member: &str) -> Vec<Seq> {
        self.team.mail().most_urgent_first(&name(member)).iter().map(|message| message.id).collect()
    }
}

fn draft(verb: Verb, to: &str) -> Draft {
    Draft::new(verb, "text").to(to)
}

fn ask(to: &str) -> Draft {
    Draft { expects: Expects::Reply, ..draft(Verb::Tell, to) }
}

#[track_caller]
fn refused<T: std::fmt::Debug>(outcome: Result<T, Refusal>, cause: &str) {
    let refusal = outcome.unwrap_err().message;
    assert!(refusal.contains(cause), "{refusal}");
}
