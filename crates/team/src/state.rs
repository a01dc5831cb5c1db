use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use protocol::{Cause, Credential, Entry, Event, Member, Name, Position, Refusal, Roster, Seq, api::Progress};
use serde::{Deserialize, Serialize};

use crate::{Mail, keys::Keys, unknown};

/// Everything that a team's journal says, up to one entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Team {
    seq: Seq,
    roster: Arc<Roster>,
    retired: BTreeSet<Name>,
    /// By the hash of the secret.
    credentials: HashMap<String, Credential>,
    /// The Kafka users of credentials that have ended.
    ended_users: BTreeSet<String>,
    access_seq: Seq,
    mail: Mail,
    outboxes: HashMap<Name, Inlet>,
    control: Inlet,
}

/// How far one input topic has been handled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Inlet {
    pub position: Position,
    pub keys: Keys,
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
    pub fn progress(&self, sender: &Name, id: Seq) -> Vec<Progress> {
        let of = |member: &Member| {
            let envelope = self.mail.envelope(&member.name, id).filter(|envelope| envelope.from == *sender)?;
            Some(Progress { member: member.name.clone(), stage: envelope.stage })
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
            self.apply_event(event);
        }
    }

    fn apply_event(&mut self, event: &Event) {
        match event {
            Event::Sent(message) => self.mail.deliver(message),
            Event::Advanced(advance) => {
                advance.ids.iter().for_each(|id| self.mail.advance(&advance.by, *id, advance.stage))
            }
            Event::Applied(roster) => {
                let before = std::mem::replace(&mut self.roster, roster.clone());
                for leaver in before.members.iter().filter(|member| roster.member(&member.name).is_none()) {
                    self.mail.close(&leaver.name);
                    self.retired.insert(leaver.name.clone());
                }
                self.end_credentials(|member| roster.member(member).is_none());
            }
            Event::Issued(credential) => {
                if credential.kafka_user.is_some() {
                    self.access_seq = self.seq;
                }
                self.credentials.insert(credential.hash.clone(), credential.clone());
            }
            Event::Revoked(revocation) => self.end_credentials(|member| *member == revocation.member),
            Event::Rejected(_) => {}
        }
    }

    fn end_credentials(&mut self, of: impl Fn(&Name) -> bool) {
        let ended = self.credentials.extract_if(|_, credential| of(&credential.member));
        self.ended_users.extend(ended.filter_map(|(_, credential)| credential.kafka_user));
        self.access_seq = self.seq;
    }
}
