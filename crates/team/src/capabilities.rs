//! What agents can do, and which of them should get a task.

use std::borrow::Cow;

use protocol::{
    Announce, Capability, Cause, Event, Member, MemberKind, Millis, Name, Offering, Payload, Presence, Task,
    api::Offer,
    text::{phrase, some},
};

use crate::{
    Team,
    decision::{Decision, Outcome, check_length},
    schema,
};

const EACH: usize = 32;

fn is_same(one: &str, other: &str) -> bool {
    let fold = |byte: u8| if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() };
    one.trim().bytes().map(fold).eq(other.trim().bytes().map(fold))
}

impl Team {
    /// What it has announced, and then what the team file lists besides.
    pub fn capabilities<'a>(&'a self, member: &'a Member) -> impl Iterator<Item = Cow<'a, Capability>> {
        let announced = self.announced.get(&member.name).map_or(&[][..], Vec::as_slice);
        let listed = member.capabilities.iter().filter(|name| !announced.iter().any(|own| is_same(&own.name, name)));
        announced.iter().map(Cow::Borrowed).chain(listed.map(|name| Cow::Owned(Capability::named(name))))
    }

    pub(crate) fn capability<'a>(&'a self, member: &'a Member, name: &str) -> Option<Cow<'a, Capability>> {
        self.capabilities(member).find(|capability| is_same(&capability.name, name))
    }

    pub fn offers(&self, now: Millis) -> Vec<Offer> {
        let mut offers = Vec::new();
        for member in &self.roster().members {
            let (agent, load) = (&member.name, self.tasks.load(&member.name));
            let usual = if self.left_at(member, now).is_some() { Presence::Offline } else { Presence::Idle };
            let presence = self.presence(agent).unwrap_or(usual);
            let offer = |capability: Cow<Capability>| Offer {
                agent: agent.clone(),
                capability: capability.into_owned(),
                presence,
                load,
            };
            offers.extend(self.capabilities(member).map(offer));
        }
        offers
    }

    /// The agents below `supervisor` that offer a capability.
    pub fn offering<'a>(
        &'a self,
        supervisor: &'a Member,
        name: &'a str,
    ) -> impl Iterator<Item = (&'a Member, Cow<'a, Capability>)> {
        let agents = self.roster().members.iter().filter(|member| member.kind == MemberKind::Agent);
        agents
            .filter_map(|agent| Some((agent, self.capability(agent, name)?)))
            .filter(|(agent, _)| self.is_above(supervisor, agent))
    }

    /// Fails unless someone below `supervisor` could take this input, now or once it is back.
    pub(crate) fn check_offered(&self, supervisor: &Member, name: &str, input: Option<&Payload>) -> Outcome {
        let mut outcomes = self.offering(supervisor, name).map(|(_, capability)| check_input(&capability, input));
        let Some(first) = outcomes.next() else {
            let below = self.roster().members.iter().filter(|member| self.is_above(supervisor, member));
            let known: std::collections::BTreeSet<_> =
                below.flat_map(|member| self.capabilities(member)).map(|it| phrase(&it.name, 60)).collect();
            let instead = if known.is_empty() { String::new() } else { format!("; they offer {}", some(known, 15)) };
            return Err(Cause::NotFound.because(format!(
                "no agent below {} offers {}{instead}",
                supervisor.name,
                phrase(name, 80)
            )));
        };
        first.or_else(|misfit| outcomes.find(Result::is_ok).unwrap_or(Err(misfit)))
    }

    /// The live agents that offer a task's capability.
    pub(crate) fn available<'a>(
        &'a self,
        task: &'a Task,
        now: Millis,
    ) -> impl Iterator<Item = (&'a Member, Cow<'a, Capability>)> {
        let wanted = self.roster().member(&task.supervisor).zip(task.capability.as_ref());
        let offering = wanted.into_iter().flat_map(|(supervisor, name)| self.offering(supervisor, name));
        offering.filter(move |(agent, _)| self.left_at(agent, now).is_none() && self.pause_of(&agent.name).is_none())
    }

    /// Of those: one that is not held up, then the least loaded, then the cheapest.
    pub(crate) fn dispatch(&self, task: &Task, now: Millis) -> Option<Name> {
        let mut offers: Vec<_> =
            self.available(task, now).filter(|(agent, _)| !task.dropped_by.contains(&agent.name)).collect();
        offers.sort_by_cached_key(|(agent, capability)| {
            let presence = self.presence(&agent.name);
            let is_held_up = matches!(presence, Some(Presence::Blocked | Presence::Stuck));
            // A cost is never negative, so its bits are in its order.
            (is_held_up, self.tasks.load(&agent.name), capability.cost.to_bits(), presence.is_none())
        });
        offers
            .iter()
            .find(|(_, capability)| check_input(capability, task.input.as_ref()).is_ok())
            .map(|(agent, _)| agent.name.clone())
    }
}

pub(crate) fn check_input(capability: &Capability, input: Option<&Payload>) -> Outcome {
    schema::check(capability.input_schema.as_ref(), input, || format!("the input for {}", phrase(&capability.name, 80)))
}

impl Decision<'_> {
    pub(crate) fn announce(&mut self, member: &Member, Announce { capabilities: new, withdrawn }: Announce) -> Outcome {
        let too_many = || Cause::TooLarge.because(format!("a member announces at most {EACH} capabilities"));
        if new.len() > EACH {
            return Err(too_many());
        }
        let before = self.team.announced.get(&member.name).cloned().unwrap_or_default();
        let mut capabilities = before.clone();
        capabilities.retain(|old| !withdrawn.iter().any(|name| is_same(name, &old.name)));
        for capability in new {
            let Capability { name, description, input_schema, output_schema, cost } = &capability;
            check_length("a capability's name", name, 128)?;
            check_length("a capability's description", description, 1000)?;
            if name.trim().is_empty() || !cost.is_finite() || cost.is_sign_negative() {
                return Err(Cause::Invalid.because("a capability has a name, and a cost of 0 or more"));
            }
            for schema in input_schema.iter().chain(output_schema) {
                schema::compile(schema)
                    .map_err(|why| Cause::Invalid.because(format!("{}: {why}", phrase(name, 80))))?;
            }
            match capabilities.iter_mut().find(|old| is_same(&old.name, name)) {
                Some(old) => *old = capability,
                None => capabilities.push(capability),
            }
        }
        if capabilities.len() > EACH {
            return Err(too_many());
        }
        self.events.extend(
            (capabilities != before).then(|| Event::Announced(Offering { by: member.name.clone(), capabilities })),
        );
        Ok(())
    }
}
