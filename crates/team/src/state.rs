use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use protocol::{
    Cause, Credential, Entry, Event, Invitation, Member, Millis, Name, Position, Refusal, Roster, Seq, Stage, Tier,
    Trouble, api::Progress,
};
use serde::{Deserialize, Serialize};

use crate::{Mail, keys::Keys, notices::Notices, spawn, unknown};

/// Everything that a team's journal says, up to one entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Team {
    seq: Seq,
    roster: Arc<Roster>,
    retired: BTreeSet<Name>,
    /// Those whose status not everyone could see. It stays on shared topics after they leave.
    pub(crate) hidden_leavers: Vec<Member>,
    /// By the hash of the secret.
    credentials: HashMap<String, Credential>,
    invitations: HashMap<String, Invitation>,
    /// The Kafka users of credentials that have ended.
    ended_users: BTreeSet<String>,
    access_seq: Seq,
    mail: Mail,
    pub(crate) notices: Notices,
    /// What each member has chosen with `watch`.
    pub(crate) watches: HashMap<Name, BTreeMap<Name, Option<Tier>>>,
    outboxes: HashMap<Name, Inlet>,
    control: Inlet,
}

/// How far one input topic has been handled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inlet {
    pub position: Position,
    pub keys: Keys,
}

impl From<Roster> for Team {
    fn from(roster: Roster) -> Self {
        Self { roster: roster.into(), ..Self::default() }
    }
}

impl Team {
    /// The last entry applied.
    pub fn seq(&self) -> Seq {
        self.seq
    }

    /// The last entry that may have changed what the team needs from Kafka.
    pub fn access_seq(&self) -> Seq {
        self.access_seq
    }

    pub fn roster(&self) -> &Arc<Roster> {
        &self.roster
    }

    pub fn is_retired(&self, name: &str) -> bool {
        self.retired.contains(name)
    }

    pub fn credential(&self, hash: &str) -> Option<&Credential> {
        self.credentials.get(hash)
    }

    pub fn invitation(&self, hash: &str, now: Millis) -> Result<&Invitation, Refusal> {
        let spent =
            || Cause::Unauthenticated.because("the invitation was used, has expired or was revoked; ask for a new one");
        self.invitations.get(hash).filter(|invitation| now < invitation.expires_at).ok_or_else(spent)
    }

    pub fn credentials(&self) -> impl Iterator<Item = &Credential> {
        self.credentials.values()
    }

    pub fn ended_users(&self) -> &BTreeSet<String> {
        &self.ended_users
    }

    pub fn mail(&self) -> &Mail {
        &self.mail
    }

    /// Where to go on reading a member's outbox, or the control topic.
    pub fn position(&self, member: Option<&Name>) -> Position {
        self.inlet(member).map(|inlet| inlet.position).unwrap_or_default()
    }

    pub(crate) fn inlet(&self, member: Option<&Name>) -> Option<&Inlet> {
        member.map_or(Some(&self.control), |member| self.outboxes.get(member))
    }

    /// The member that someone meant by `typed`.
    pub fn member(&self, typed: &str) -> Result<&Member, Refusal> {
        let name = Name::fold(typed);
        self.roster.member(&name).ok_or_else(|| {
            Cause::NotFound.because(if self.is_retired(&name) {
                format!("{name} has left the team")
            } else {
                unknown("member", typed, self.roster.members.iter().map(|member| &member.name))
            })
        })
    }

    /// How far `sender`'s message has come with each recipient that still has a record of it.
    pub fn progress(&self, sender: &Name, id: Seq, now: Millis) -> Vec<Progress> {
        let of = |member: &Member| {
            let envelope = self.mail.envelope(&member.name, id).filter(|envelope| envelope.from == *sender)?;
            let mut told = self.notices_for(Some(sender), now).filter(|(notice, _)| notice.about == member.name);
            let told =
                told.find(|(notice, _)| notice.trouble == Trouble::Unread).map(|(notice, _)| notice.text.clone());
            let notice =
                told.or_else(|| self.cannot_be_woken(&member.name)).filter(|_| envelope.stage == Stage::Stored);
            Some(Progress { member: member.name.clone(), stage: envelope.stage, notice })
        };
        self.roster.members.iter().filter_map(of).collect()
    }

    /// Folds in the next entry. It never decides again, so old journals replay the same under new rules.
    pub fn apply(&mut self, entry: &Entry) {
        self.seq = entry.seq;
        let inlet = match &entry.member {
            Some(member) => self.outboxes.entry(member.clone()).or_default(),
            None => &mut self.control,
        };
        inlet.position.pass(entry.offset, entry.stored_at);
        if !entry.key.is_empty() && !entry.is_retry() {
            inlet.keys.record(&entry.key, &entry.verdict, entry.at);
        }
        for event in &entry.events {
            self.apply_event(event, entry.at);
        }
    }

    fn apply_event(&mut self, event: &Event, now: Millis) {
        match event {
            Event::Sent(message) => self.mail.deliver(message),
            Event::Advanced(advance) => {
                advance.ids.iter().for_each(|id| self.mail.advance(&advance.by, *id, advance.stage, now));
                self.notices.lift(&advance.by, Trouble::Unread);
            }
            Event::Applied(roster) => self.set_roster(roster.clone()),
            Event::Joined(member) => self.set_roster(spawn::with(&self.roster, member).into()),
            Event::Left(departure) => self.set_roster(spawn::without(&self.roster, &departure.member).into()),
            Event::Issued(credential) => {
                if credential.kafka_user.is_some() {
                    self.access_seq = self.seq;
                }
                self.credentials.insert(credential.hash.clone(), credential.clone());
            }
            Event::Revoked(revocation) => self.end_access(|member, hash| {
                *member == revocation.member && revocation.only.as_deref().is_none_or(|only| only == hash)
            }),
            Event::Invited(invitation) => {
                self.invitations.retain(|_, other| now < other.expires_at);
                self.invitations.insert(invitation.hash.clone(), invitation.clone());
            }
            Event::Redeemed(redemption) => drop(self.invitations.remove(&redemption.invitation)),
            Event::Sighted(sighting) => self.notices.sight(sighting, now),
            Event::Noticed(notice) => self.notices.post(notice),
            Event::Heeded(heeding) => heeding.ids.iter().for_each(|id| self.notices.heed(&heeding.by, *id)),
            Event::Watched(watching) => {
                self.watches.entry(watching.by.clone()).or_default().insert(watching.target.clone(), watching.tier);
            }
            Event::Rejected(_) => {}
        }
    }

    fn set_roster(&mut self, roster: Arc<Roster>) {
        let before = std::mem::replace(&mut self.roster, roster.clone());
        for leaver @ Member { name, .. } in before.members.iter().filter(|member| roster.member(&member.name).is_none())
        {
            self.mail.close(name);
            self.notices.forget(name);
            self.watches.remove(name);
            self.retired.insert(name.clone());
            self.hidden_leavers.extend(leaver.visible_to.is_some().then(|| leaver.clone()));
        }
        self.end_access(|member, _| roster.member(member).is_none());
    }

    /// Ends the credentials and invitations whose member and hash are `chosen`.
    fn end_access(&mut self, chosen: impl Fn(&Name, &str) -> bool) {
        self.invitations.retain(|hash, invitation| !chosen(&invitation.member, hash));
        let ended = self.credentials.extract_if(|hash, credential| chosen(&credential.member, hash));
        self.ended_users.extend(ended.filter_map(|(_, credential)| credential.kafka_user));
        self.access_seq = self.seq;
    }
}
