//! Whose status reaches whom unasked.

use std::collections::BTreeMap;

use protocol::{Cause, Member, MemberKind, Name, Refusal, Subscribe, Tier, Watch, Watching};

use crate::{Team, unknown};

impl Team {
    /// What `watcher` has chosen: the team file's list, with its own later choices over it.
    pub fn watches(&self, watcher: &Member) -> BTreeMap<Name, Option<Tier>> {
        let listed = watcher.watches.iter().map(|watch| (watch.target.clone(), Some(watch.tier)));
        listed.chain(self.watches.get(&watcher.name).cloned().unwrap_or_default()).collect()
    }

    /// Those whose status reaches `watcher` unasked, each with the lowest tier that does.
    ///
    /// A choice for the member itself wins over one for its group, and that over one for all. With no choice, an agent
    /// hears the milestones of those directly below it.
    pub fn watched_by<'a>(&'a self, watcher: &'a Member) -> impl Iterator<Item = (&'a Member, Tier)> {
        let chosen = self.watches(watcher);
        self.roster().members.iter().filter(|subject| subject.name != watcher.name).filter_map(move |subject| {
            let by_group = subject.groups.iter().filter_map(|group| chosen.get(group).copied());
            let by_group = by_group.min_by_key(|tier| (tier.is_none(), *tier));
            let choice = chosen.get(&subject.name).copied().or(by_group).or(chosen.get(Watch::ALL).copied());
            let is_report = watcher.kind == MemberKind::Agent && subject.supervisor.as_ref() == Some(&watcher.name);
            let tier = choice.unwrap_or(is_report.then_some(Tier::Milestone))?;
            self.roster().may_see(watcher, subject).then_some((subject, tier))
        })
    }

    /// The member that `viewer` meant by `typed`, if it may see that member's status.
    pub fn visible_member(&self, viewer: &Member, typed: &str) -> Result<&Member, Refusal> {
        let subject = self.member(typed)?;
        let hidden =
            || Cause::Forbidden.because(format!("{}'s status is not visible to {}", subject.name, viewer.name));
        self.roster().may_see(viewer, subject).then_some(subject).ok_or_else(hidden)
    }

    pub(crate) fn subscribe(
        &self,
        watcher: &Member,
        Subscribe { target, tier }: Subscribe,
    ) -> Result<Watching, Refusal> {
        let (folded, all) = (Name::fold(&target), Watch::ALL.parse().expect("it is a valid name"));
        let members = self.roster().members.iter();
        let known = members.flat_map(|member| member.groups.iter().chain([&member.name])).chain([&all]);
        let Some(target) = known.clone().find(|name| ***name == *folded) else {
            return Err(Cause::NotFound.because(unknown("member or group", &target, known)));
        };
        if *target == watcher.name {
            return Err(Cause::Invalid.because("a member does not watch itself"));
        }
        if tier.is_some() && self.roster().member(target).is_some() {
            self.visible_member(watcher, target)?;
        }
        Ok(Watching { by: watcher.name.clone(), target: target.clone(), tier })
    }
}
