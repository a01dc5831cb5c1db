//! Agents that a supervisor adds mid-task, outside the team file.

use protocol::{Cause, Limits, Member, MemberKind, Name, Refusal, Roster, Spawn};

use crate::Team;

const LONGEST_ROLE: usize = 4000;

impl Team {
    /// The new member. It has its spawner's owners, channels and visibility, so spawning gains nobody anything.
    pub(crate) fn spawn(&self, spawner: &Member, spawn: &Spawn, limits: &Limits) -> Result<Member, Refusal> {
        let name = spawn.name.parse::<Name>().map_err(|invalid| Cause::Invalid.because(invalid.to_string()))?;
        let (members, quota) = (&self.roster().members, self.roster().limits.spawned);
        // Groups and `all` too: `visible_to` names members and groups alike.
        let is_named =
            |member: &Member| member.answers_to(&name) || member.visible_to.iter().flatten().any(|to| *to == name);
        if self.is_retired(&name)
            || *name == *protocol::Watch::ALL
            || name.is_system()
            || members.iter().any(is_named)
            || self.roster().policy.has_webhook(&name)
        {
            return Err(Cause::Invalid.because(format!("the name {name} is taken, and names are never reused")));
        }
        if members.iter().filter(|member| member.spawned).count() >= quota as usize {
            let cause = format!("the team has reached limits.spawned ({quota}); `retire` an agent first");
            return Err(Cause::TooLarge.because(cause));
        }
        if members.len() >= limits.members {
            return Err(Cause::TooLarge.because(format!("the team has reached max-members ({})", limits.members)));
        }
        if spawn.role.len() > LONGEST_ROLE {
            return Err(Cause::TooLarge.because(format!("a role holds at most {LONGEST_ROLE} bytes")));
        }
        if spawn.hash.len() != 64 || self.credential(&spawn.hash).is_some() {
            return Err(Cause::Invalid.because("the hash must be the SHA-256, in hex, of a new secret"));
        }
        Ok(Member {
            name,
            kind: MemberKind::Agent,
            role: spawn.role.clone(),
            duties: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            supervisor: Some(spawner.name.clone()),
            owners: owners_below(spawner),
            groups: Vec::new(),
            capabilities: Vec::new(),
            channels: spawner.channels.clone(),
            watches: Vec::new(),
            visible_to: spawner.visible_to.clone(),
            spawned: true,
            kafka_principal: None,
            outside: false,
            card: Vec::new(),
        })
    }

    pub(crate) fn retiree(&self, by: &Member, typed: &str) -> Result<&Member, Refusal> {
        let member = self.member(typed)?;
        let name = &member.name;
        if !self.is_above(by, member) {
            return Err(Cause::Forbidden.because(format!("cannot retire {name}: {} does not supervise it", by.name)));
        }
        if !member.spawned {
            let cause =
                format!("{name} is in the team file; an admin retires it by taking it out and applying the file");
            return Err(Cause::Forbidden.because(cause));
        }
        Ok(member)
    }

    /// A team file's roster, with the spawned agents that it does not list. One whose supervisor leaves moves up.
    pub fn keeping_spawned(&self, mut roster: Roster) -> Roster {
        let before = self.roster();
        let stays = |member: &&Member| member.spawned || roster.member(&member.name).is_some();
        let mut kept = Vec::new();
        for member in before.members.iter().filter(|member| member.spawned && roster.member(&member.name).is_none()) {
            let mut member = member.clone();
            member.supervisor = before.above(&member).find(stays).map(|above| above.name.clone());
            // It has no more than the listed member above it now has.
            let patron = before.above(&member).find_map(|above| roster.member(&above.name));
            member.channels.retain(|channel| patron.is_some_and(|patron| patron.channels.contains(channel)));
            member.owners = patron.map(owners_below).unwrap_or_default();
            member.visible_to = patron.map_or(member.visible_to, |patron| patron.visible_to.clone());
            kept.push(member);
        }
        roster.members.extend(kept);
        roster.members.sort_by(|a, b| a.name.cmp(&b.name));
        roster
    }
}

fn owners_below(member: &Member) -> Vec<Name> {
    if member.kind == MemberKind::Human { vec![member.name.clone()] } else { member.owners.clone() }
}

pub(crate) fn with(roster: &Roster, member: &Member) -> Roster {
    let mut roster = roster.clone();
    roster.members.insert(roster.members.partition_point(|other| other.name < member.name), member.clone());
    roster
}

/// Those below the leaver move up to its supervisor.
pub(crate) fn without(roster: &Roster, leaver: &Name) -> Roster {
    let (mut rest, supervisor) = (roster.clone(), roster.member(leaver).and_then(|leaver| leaver.supervisor.as_ref()));
    rest.members.retain(|member| member.name != *leaver);
    for member in rest.members.iter_mut().filter(|member| member.supervisor.as_ref() == Some(leaver)) {
        member.supervisor = supervisor.cloned();
    }
    rest
}
