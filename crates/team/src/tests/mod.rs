mod authority;
mod awareness;
mod file;
mod mail;
mod membership;
mod properties;

use std::sync::Arc;

use protocol::*;

use crate::{Context, Input, Request, Team, decide};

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
    /// Of every member's status.
    status_version: i64,
    journal: Vec<Entry>,
}

impl Play {
    fn new() -> Self {
        let mut play = Self::default();
        play.apply(TEAM).unwrap();
        play
    }

    fn input(&mut self, key: &str, request: Request) -> Entry {
        let input = Input { offset: self.journal.len() as i64, stored_at: self.now, key: key.into(), request };
        let status_version = &|_: &Name| self.status_version;
        let entry =
            decide(&self.team, input, &Context { limits: &Limits::default(), epoch: 0, now: self.now, status_version });
        self.team.apply(&entry);
        self.journal.push(entry.clone());
        entry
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
        match entry.events.first() {
            Some(Event::Sent(message)) => Ok(message.clone()),
            _ => Err(entry.verdict.refusal.unwrap()),
        }
    }

    fn unread(&self, member: &str) -> Vec<Seq> {
        self.team.mail().most_urgent_first(&name(member)).iter().map(|message| message.id).collect()
    }
}

fn draft(verb: Verb, to: &str) -> Draft {
    Draft::new(verb, "text").to(to)
}
