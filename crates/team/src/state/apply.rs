//! Folding entries into the state.

use std::sync::Arc;

use protocol::{
    Budget, Cause, Entry, Event, Member, Message, Millis, Name, Revocation, Ringing, Roster, Stage, Trouble,
};

use crate::{Team, spawn};

impl Team {
    /// Folds in the next entry. It never decides again, so old journals replay the same under new rules.
    pub fn apply(&mut self, entry: &Entry) {
        (self.seq, self.changed_at) = (entry.seq, entry.at);
        if entry.offset != Entry::NO_INPUT {
            let inlet = match &entry.member {
                Some(member) => self.outboxes.entry(member.clone()).or_default(),
                None => &mut self.control,
            };
            inlet.position.pass(entry.offset, entry.stored_at);
            inlet.pace.count(entry, &self.roster.limits);
            // A gateway says that a member no longer blocks also when that member has died.
            if !matches!(entry.events[..], [Event::Blocked(_)]) {
                inlet.acted_at = entry.stored_at;
            }
            // A sender that still waits for a dropped copy can send it again.
            let was_dropped = entry.verdict.refusal.as_ref().is_some_and(|refusal| refusal.code == Cause::Unknown);
            if !entry.key.is_empty() && !entry.is_retry() && !was_dropped {
                inlet.keys.record(&entry.key, &entry.verdict, entry.at);
            }
        }
        for event in &entry.events {
            self.apply_event(event, entry);
            if matches!(
                event,
                Event::Applied(_)
                    | Event::Joined(_)
                    | Event::Left(_)
                    | Event::Sighted(_)
                    | Event::Claimed(_)
                    | Event::Tasked(_)
                    | Event::Announced(_)
                    | Event::Paused(_)
            ) {
                self.stirred_seq = entry.seq;
            }
        }
    }

    fn apply_event(&mut self, event: &Event, entry: &Entry) {
        let now = entry.at;
        match event {
            Event::Sent(message) => self.deliver(message),
            Event::Advanced(advance) => {
                for id in &advance.ids {
                    self.mail.advance(&advance.by, *id, advance.stage, now);
                    if advance.stage == Stage::Acknowledged {
                        self.alerts.acknowledge(*id, &advance.by, &mut self.mail);
                    }
                }
                advance.ids.last().into_iter().for_each(|newest| self.loops.read(&advance.by, *newest, now));
                self.notices.lift(&advance.by, Trouble::Unread);
            }
            Event::Applied(roster) => self.set_roster(roster.clone(), now),
            Event::Joined(member) => self.set_roster(spawn::with(&self.roster, member).into(), now),
            Event::Left(departure) => self.set_roster(spawn::without(&self.roster, &departure.member).into(), now),
            Event::Issued(credential) => {
                if credential.kafka_user.is_some() {
                    self.access_seq = self.seq;
                }
                if credential.expires_at.is_some() {
                    self.credentials.retain(|_, other| other.holds_at(now));
                }
                self.credentials.insert(credential.hash.clone(), credential.clone());
            }
            Event::Revoked(revocation) => self.revoke(revocation),
            Event::Invited(invitation) => {
                self.invitations.retain(|_, other| now < other.expires_at);
                self.invitations.insert(invitation.hash.clone(), invitation.clone());
            }
            Event::Redeemed(redemption) => drop(self.invitations.remove(&redemption.invitation)),
            Event::Sighted(sighting) => self.presences.sight(sighting, now),
            Event::Noticed(notice) => self.notices.post(notice),
            Event::Heeded(heeding) => heeding.ids.iter().for_each(|id| self.notices.heed(&heeding.by, *id)),
            Event::Watched(watching) => {
                self.watches.entry(watching.by.clone()).or_default().insert(watching.target.clone(), watching.tier);
            }
            Event::Rejected(_) => {}
            Event::Queued(followup) => self.followups.push_back(followup.clone()),
            Event::FollowedUp(done) => drop(self.followups.drain(..self.followups.len().min(done.count as usize))),
            Event::Chased(chase) if chase.debtors.is_empty() => self.tasks.note_stall(chase.ask),
            Event::Chased(chase) => self.mail.chase(chase, now),
            Event::Alerted(alert) => self.alerts.set(alert, &mut self.mail),
            Event::Repeated(repeat) => self.alerts.repeat(repeat.alert, &mut self.mail, now),
            Event::Signalled(watermark) => self.alerts.watermark(watermark),
            Event::Silenced(silence) => self.set_silence(silence, now),
            Event::Spent(spending) => {
                self.budgets.count(&self.roster, &spending.by, &spending.spend.unit, spending.spend.amount, now)
            }
            Event::Rang(ringing) => self.ring(ringing, now),
            Event::Claimed(claim) => self.claims.set(claim),
            Event::HandedOver(handover) => self.claims.hand_over(handover),
            Event::Tasked(task) => self.tasks.set(task, &mut self.mail),
            Event::Announced(offering) => {
                drop(self.announced.insert(offering.by.clone(), offering.capabilities.clone()))
            }
            Event::Blocked(block) => drop(self.blocks.insert(block.member.clone(), block.clone())),
            Event::Deadlocked(deadlock) if deadlock.waits.is_empty() => drop(self.deadlocks.remove(&deadlock.id)),
            Event::Deadlocked(deadlock) => drop(self.deadlocks.insert(deadlock.id, deadlock.clone())),
            Event::Echoed(echo) => entry.member.iter().for_each(|member| self.loops.note(member, entry.seq, echo)),
            Event::Paused(pause) => self.set_paused(pause),
        }
    }

    fn deliver(&mut self, message: &Arc<Message>) {
        self.mail.deliver(message);
        self.post_counts.extend(message.channel.clone().zip(message.sequence));
        self.parts.note(message);
        self.alerts.note(message, &mut self.mail);
        self.tasks.note(message);
        self.budgets.count(&self.roster, &message.from, Budget::MESSAGES, 1.0, message.at);
    }

    fn revoke(&mut self, Revocation { member, only, except }: &Revocation) {
        self.end_access(|holder, hash| {
            holder == member && only.as_deref().is_none_or(|only| only == hash) && except.as_deref() != Some(hash)
        });
        let principal = self.roster.member(member).and_then(|member| member.kafka_principal.clone());
        self.revoked_principals.extend(principal.filter(|_| only.is_none() && except.is_none()));
    }

    fn ring(&mut self, Ringing { rule, about, level }: &Ringing, now: Millis) {
        match about.clone() {
            Some(member) if *level > 0 => _ = self.holding.insert((rule.clone(), member)),
            Some(member) => _ = self.holding.remove(&(rule.clone(), member)),
            None => {
                self.rang_at.get_mut(rule).into_iter().for_each(|at| *at = now);
                self.budgets.tell(rule, *level);
            }
        }
    }

    fn set_roster(&mut self, roster: Arc<Roster>, now: Millis) {
        let before = std::mem::replace(&mut self.roster, roster.clone());
        for leaver @ Member { name, .. } in before.members.iter().filter(|member| roster.member(&member.name).is_none())
        {
            self.mail.close(name);
            self.notices.forget(name);
            self.presences.forget(name);
            self.parts.forget(name);
            self.claims.forget(name);
            self.loops.forget(name);
            self.tasks.bequeath(leaver, &before, &roster);
            self.watches.remove(name);
            self.announced.remove(name);
            self.blocks.remove(name);
            self.pauses.remove(name);
            let in_charge = before.above(leaver).map(|above| &above.name).chain(&leaver.owners);
            self.retired.insert(name.clone(), in_charge.cloned().collect());
            self.hidden_leavers.extend(leaver.visible_to.is_some().then(|| leaver.clone()));
        }
        self.end_access(|member, _| roster.member(member).is_none());
        self.principals.extend(roster.members.iter().filter_map(|member| member.kafka_principal.clone()));
        let is_named =
            |principal: &String| roster.members.iter().any(|member| member.kafka_principal.as_ref() == Some(principal));
        self.revoked_principals.retain(is_named);
        self.set_timers(now);
        self.budgets.follow(&roster);
        let has_trigger = |name: &Name| roster.policy.triggers.iter().any(|trigger| trigger.name == *name);
        self.holding.retain(|(trigger, member)| has_trigger(trigger) && roster.member(member).is_some());
    }

    /// Ends the credentials and invitations whose member and hash are `chosen`.
    fn end_access(&mut self, chosen: impl Fn(&Name, &str) -> bool) {
        self.invitations.retain(|hash, invitation| !chosen(&invitation.member, hash));
        let ended = self.credentials.extract_if(|hash, credential| chosen(&credential.member, hash));
        self.ended_users.extend(ended.filter_map(|(_, credential)| credential.kafka_user));
        self.access_seq = self.seq;
    }
}
