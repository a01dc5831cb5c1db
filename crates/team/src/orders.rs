//! Deciding what admins and services ask for.

use std::sync::Arc;

use protocol::{Cause, Credential, Event, Invitation, Member, Name, Order, Refusal, Roster, Trouble};

use crate::decision::{Decision, Outcome};

impl Decision<'_> {
    pub(crate) fn obey(&mut self, order: Order) -> Outcome {
        let team = self.team;
        let event = match order {
            Order::Apply(roster) => {
                let roster = team.keeping_spawned(roster);
                self.check_roster(&roster)?;
                Event::Applied(Arc::new(roster))
            }
            Order::Issue(credential) => team.member(&credential.member).and(Ok(Event::Issued(credential)))?,
            Order::Revoke(revocation) => team.member(&revocation.member).and(Ok(Event::Revoked(revocation)))?,
            Order::Reject(rejection) => team.member(&rejection.member).and(Ok(Event::Rejected(rejection)))?,
            Order::Invite(invitation) => team.member(&invitation.member).and(Ok(Event::Invited(invitation)))?,
            Order::Redeem(redemption) => {
                let Invitation { member, signs_in, read_only, .. } =
                    team.invitation(&redemption.invitation, self.now)?;
                let expires_at = signs_in.then_some(self.now + Credential::SESSION);
                let token = token_for(member, redemption.credential.clone());
                self.events.push(Event::Issued(Credential { read_only: *read_only, expires_at, ..token }));
                Event::Redeemed(redemption)
            }
            Order::Sight(sighting) if team.member(&sighting.member).is_ok() && team.presences.is_news(&sighting) => {
                Event::Sighted(sighting)
            }
            Order::Sight(_) => return Ok(()),
            Order::Warn(warning) => {
                self.warn(&warning.about, warning.trouble);
                return Ok(());
            }
            Order::Signal(signal) => {
                self.hear_signal(signal);
                return Ok(());
            }
        };
        self.events.push(event);
        Ok(())
    }

    pub(crate) fn warn(&mut self, about: &Name, trouble: Trouble) {
        let notice =
            self.team.roster().member(about).and_then(|about| self.team.notice(about, trouble, self.seq, self.now));
        self.events.extend(notice.map(Event::Noticed));
    }

    /// What a team file cannot be checked for alone: how it fits the team's past.
    fn check_roster(&self, roster: &Roster) -> Result<(), Refusal> {
        let most = self.context.limits.members;
        if roster.members.len() > most {
            return Err(
                Cause::TooLarge.because(format!("with its spawned agents the team passes max-members ({most})"))
            );
        }
        for Member { name, kind, outside, .. } in &roster.members {
            if self.team.is_retired(name) {
                let cause = format!("{name} has left the team, and names are never reused; choose another");
                return Err(Cause::Invalid.because(cause));
            }
            if let Some(before) = self.team.roster().member(name).filter(|before| before.kind != *kind) {
                let cause = format!("{name} cannot change from {} to {kind}; choose another name", before.kind);
                return Err(Cause::Invalid.because(cause));
            }
            if self.team.roster().member(name).is_some_and(|before| before.outside != *outside) {
                let cause = format!("{name} cannot change whether it is `outside`; choose another name");
                return Err(Cause::Invalid.because(cause));
            }
        }
        Ok(())
    }
}

pub(crate) fn token_for(member: &Name, hash: String) -> Credential {
    Credential { member: member.clone(), hash, read_only: false, kafka_user: None, expires_at: None }
}
