//! Who is there, as the summarizer and each member's own commands tell it.

use std::collections::HashMap;

use protocol::{Member, MemberKind, Millis, Name, Presence, Sighting};
use serde::{Deserialize, Serialize};

use crate::{Context, Team};

/// How long an agent that only sends commands may send none.
const SILENCE: Millis = 2 * 60 * 60 * 1000;

/// A command that was on its way can be stored after its sender's farewell.
const LAST_WORDS: Millis = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Presences(HashMap<Name, Seen>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub sighting: Sighting,
    /// When it came online, or went offline.
    pub since: Millis,
}

impl Presences {
    pub fn of(&self, member: &Name) -> Option<&Seen> {
        self.0.get(member)
    }

    pub fn is_news(&self, sighting: &Sighting) -> bool {
        self.of(&sighting.member).is_none_or(|seen| sighting.position.is_after(seen.sighting.position))
    }

    pub fn sight(&mut self, sighting: &Sighting, now: Millis) {
        let is_offline = |sighting: &Sighting| sighting.presence == Presence::Offline;
        let same = self.of(&sighting.member).filter(|seen| is_offline(&seen.sighting) == is_offline(sighting));
        let since = same.map_or(now, |seen| seen.since);
        self.0.insert(sighting.member.clone(), Seen { sighting: sighting.clone(), since });
    }

    pub fn forget(&mut self, member: &Name) {
        self.0.remove(member);
    }
}

impl Team {
    /// Nothing for a member that is known only by its commands: never seen, or heard from since it went offline.
    pub(crate) fn seen(&self, member: &Name) -> Option<&Seen> {
        let is_current = |Seen { sighting, .. }: &&Seen| {
            sighting.presence != Presence::Offline || self.acted_at(member) <= sighting.position.stored_at + LAST_WORDS
        };
        self.presences.of(member).filter(is_current)
    }

    pub(crate) fn presence(&self, member: &Name) -> Option<Presence> {
        self.seen(member).map(|seen| seen.sighting.presence)
    }

    /// When an agent left, if it has. A human never does.
    pub(crate) fn left_at(&self, member: &Member, now: Millis) -> Option<Millis> {
        let left_at = match self.seen(&member.name) {
            Some(seen) => (seen.sighting.presence == Presence::Offline).then_some(seen.since)?,
            None => self.acted_at(&member.name) + SILENCE,
        };
        (member.kind == MemberKind::Agent && left_at <= now).then_some(left_at)
    }

    /// When it left, if its grace has since run out.
    pub(crate) fn died_at(&self, member: &Name, context: &Context) -> Option<Millis> {
        let (roster, left_at) = (self.roster(), self.left_at(self.roster().member(member)?, context.now)?);
        let grace = Millis::from(roster.limits.grace_seconds) * 1000;
        (left_at.max(context.steady_since) + grace <= context.now).then_some(left_at)
    }
}
