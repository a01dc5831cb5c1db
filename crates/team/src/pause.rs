//! A human stops agents, and lets them go on.

use protocol::{Cause, Event, Kind, Member, MemberKind, Message, Name, Pause, PauseRequest, Verb, text::phrase};

use crate::{
    Team,
    decision::{Decision, Outcome, check_length},
};

const LONGEST_REASON: usize = 1000;

impl Team {
    pub fn pause_of(&self, agent: &Name) -> Option<&Pause> {
        self.pauses.get(agent)
    }

    pub(crate) fn may_pause(&self, by: &Member, agent: &Member) -> bool {
        (by.kind, agent.kind) == (MemberKind::Human, MemberKind::Agent) && self.is_in_charge(by, &agent.name)
    }

    /// The refusal is what the agent is told when it calls a tool.
    pub fn check_unpaused(&self, member: &Member) -> Outcome {
        let Some(Pause { by, reason, .. }) = self.pause_of(&member.name) else { return Ok(()) };
        if member.outside {
            return Err(Cause::Forbidden.because(format!("the team takes nothing from {} for now", member.name)));
        }
        let why =
            if reason.is_empty() { String::new() } else { format!(" The reason: {}.", phrase(reason, LONGEST_REASON)) };
        let paused =
            format!("{} is paused by the human {by}.{why} End your turn; you will be told when to go on.", member.name);
        Err(Cause::Forbidden.because(paused))
    }

    /// Only its human wakes a paused agent.
    pub fn wakes(&self, reader: &Name, message: &Message) -> bool {
        message.wakes(reader) && (message.kind == Kind::Lateral || self.pause_of(reader).is_none())
    }

    pub(crate) fn set_paused(&mut self, pause: &Pause) {
        for agent in &pause.agents {
            if pause.paused {
                self.pauses.insert(
                    agent.clone(),
                    Pause { by: pause.by.clone(), paused: true, agents: Vec::new(), reason: pause.reason.clone() },
                );
            } else {
                self.pauses.remove(agent);
            }
        }
    }
}

impl Decision<'_> {
    pub(crate) fn pause(&mut self, human: &Member, PauseRequest { paused, agents, reason }: PauseRequest) -> Outcome {
        let (team, verb) = (self.team, if paused { "pause" } else { "resume" });
        if human.kind != MemberKind::Human {
            return Err(Cause::Forbidden.because(format!("only a human can {verb} an agent; ask one with `consult`")));
        }
        check_length("a reason", &reason, LONGEST_REASON)?;
        let named = agents.iter().map(|typed| team.member(typed)).collect::<Result<Vec<_>, _>>()?;
        let is_theirs = |agent: &Member| team.may_pause(human, agent);
        if let Some(other) = named.iter().find(|agent| !is_theirs(agent)) {
            let cause =
                format!("cannot {verb} {}: it is not an agent that {} owns or supervises", other.name, human.name);
            return Err(Cause::Forbidden.because(cause));
        }
        let is_chosen =
            |agent: &&Member| is_theirs(agent) && (named.is_empty() || named.iter().any(|one| one.name == agent.name));
        let changes = |agent: &&Member| paused || team.pause_of(&agent.name).is_some();
        let chosen: Vec<_> = team.roster().members.iter().filter(is_chosen).filter(changes).collect();
        let names = |owned: Option<bool>| {
            let fits = |agent: &&&Member| owned.is_none_or(|owned| owned == agent.owners.contains(&human.name));
            chosen.iter().filter(fits).map(|agent| agent.name.clone()).collect::<Vec<_>>()
        };
        self.notice = Some(match chosen.len() {
            0 => format!("There was no agent to {verb}"),
            _ => format!("{}: {}", if paused { "Paused" } else { "Resumed" }, protocol::text::some(names(None), 20)),
        });
        for (kind, verb, to) in
            [(Kind::Lateral, Verb::Pair, names(Some(true))), (Kind::Upstream, Verb::Direct, names(Some(false)))]
        {
            if !paused && !to.is_empty() {
                let text = format!("You are no longer paused; go on. {reason}").trim_end().into();
                self.send(Message::new(kind, verb, human.name.clone(), to, text));
            }
        }
        self.events.push(Event::Paused(Pause { by: human.name.clone(), paused, agents: names(None), reason }));
        Ok(())
    }
}
