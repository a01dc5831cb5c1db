//! Telling people when an agent does not hear them.

use std::collections::{BTreeMap, BTreeSet};

use protocol::{Member, MemberKind, Message, Millis, Name, Notice, Presence, Seq, Sighting, Trouble, text::span};
use serde::{Deserialize, Serialize};

use crate::{Team, presence::Seen};

/// An overflow that goes on is mentioned again after this long.
const OVERFLOW_STANDS: Millis = 24 * 60 * 60 * 1000;

/// What has been said of those who do not listen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Notices {
    standing: BTreeMap<Seq, Standing>,
}

/// A notice that still holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Standing {
    notice: Notice,
    shown_to: BTreeSet<Name>,
}

impl Notices {
    pub fn post(&mut self, notice: &Notice) {
        if notice.trouble == Trouble::Overflow {
            self.lift(&notice.about, Trouble::Overflow);
        }
        self.standing.insert(notice.id, Standing { notice: notice.clone(), shown_to: BTreeSet::new() });
    }

    pub fn heed(&mut self, member: &Name, id: Seq) {
        self.standing.get_mut(&id).map(|standing| standing.shown_to.insert(member.clone()));
    }

    pub fn lift(&mut self, about: &Name, trouble: Trouble) {
        self.standing.retain(|_, Standing { notice, .. }| notice.about != *about || notice.trouble != trouble);
    }

    pub fn forget(&mut self, member: &Name) {
        self.standing.retain(|_, standing| standing.notice.about != *member);
    }

    fn about(&self, member: &Name, trouble: Trouble) -> impl Iterator<Item = &Notice> {
        let notices = self.standing.values().map(|standing| &standing.notice);
        notices.filter(move |notice| notice.about == *member && notice.trouble == trouble)
    }
}

impl Team {
    /// The notices for a member, or for anyone, that still hold, and whether it has been shown each.
    pub fn notices_for(&self, member: Option<&Name>, now: Millis) -> impl Iterator<Item = (&Notice, bool)> {
        let holds = move |notice: &Notice| notice.trouble != Trouble::Overflow || now - notice.at < OVERFLOW_STANDS;
        let own = self.notices.standing.values().filter(move |Standing { notice, .. }| {
            holds(notice) && member.is_none_or(|member| notice.to.contains(member))
        });
        own.map(move |standing| (&standing.notice, member.is_some_and(|member| standing.shown_to.contains(member))))
    }

    /// Why mail for `name` will wait, if it is known to be away with nothing to wake it.
    pub fn cannot_be_woken(&self, name: &Name) -> Option<String> {
        self.roster().member(name).filter(|member| member.kind == MemberKind::Agent && !member.outside)?;
        if let Some(pause) = self.pause_of(name) {
            return Some(format!("{name} is paused by {}; its mail waits", pause.by));
        }
        let Some(Seen { sighting: Sighting { presence, wakeable, .. }, .. }) = self.presences.of(name) else {
            // One that reads its mail without ever publishing, as straight from Kafka, is there after all.
            let is_unknown = self.mail().read_at(name) == 0;
            return is_unknown
                .then(|| format!("{name} has not been seen yet and cannot be woken; its mail waits for it"));
        };
        match presence {
            Presence::Offline => Some(format!("{name} is offline and cannot be woken; its mail waits until it starts")),
            Presence::Idle if !wakeable => {
                Some(format!("{name} is idle and cannot be woken; its mail waits for its next turn"))
            }
            _ => None,
        }
    }

    /// What the sender of `message` should know of its recipients.
    pub(crate) fn delivery_notice(&self, message: &Message) -> Option<String> {
        const FEW: usize = 3;
        let mut notices = message.to.iter().filter(|to| message.wakes(to)).filter_map(|to| self.cannot_be_woken(to));
        let first = notices.by_ref().take(FEW).reduce(|all, notice| format!("{all}. {notice}"))?;
        Some(match notices.count() {
            0 => first,
            more => format!("{first}. Nor can {more} more"),
        })
    }

    /// The agents about whom someone is due a notice of unread mail.
    pub(crate) fn overdue_readers(&self, now: Millis) -> impl Iterator<Item = &Name> {
        let members = self.roster().members.iter();
        members.filter(move |member| self.notice(member, Trouble::Unread, 0, now).is_some()).map(|member| &member.name)
    }

    /// The notice to give, unless there is no such trouble or all concerned have been told.
    pub fn notice(&self, about: &Member, trouble: Trouble, id: Seq, now: Millis) -> Option<Notice> {
        let (name, owners) =
            (&about.name, if about.owners.is_empty() { about.supervisor.as_slice() } else { &about.owners });
        let (mut to, text): (BTreeSet<&Name>, _) = match trouble {
            Trouble::Unread => {
                let seen = self
                    .presences
                    .of(name)
                    .filter(|_| about.kind == MemberKind::Agent && self.pause_of(name).is_none())?;
                let could_read_since = seen.since.max(self.mail().read_at(name));
                let patience = Millis::from(self.roster().limits.unread_seconds) * 1000;
                let overdue =
                    self.mail().oldest_waking(name).filter(|mail| now - mail.at.max(could_read_since) >= patience);
                let senders: Vec<_> = overdue.map(|mail| &mail.from).collect();
                if senders.is_empty() || seen.sighting.presence == Presence::Offline {
                    return None;
                }
                let (presence, patience) = (seen.sighting.presence, span(patience));
                let text =
                    format!("{name} is alive ({presence}) but has not read its mail for {patience}; the mail is kept");
                (senders.into_iter().chain(owners).collect(), text)
            }
            Trouble::Overflow => {
                let budget = self.roster().limits.hook_tokens;
                let text = format!(
                    "{name}'s watches and channels keep overflowing its budget of {budget} tokens; narrow them, or raise limits.hook_tokens"
                );
                (owners.iter().collect(), text)
            }
        };
        let standing = self.notices.about(name, trouble);
        for told in standing.filter(|told| trouble == Trouble::Unread || now - told.at < OVERFLOW_STANDS) {
            to.retain(|member| !told.to.contains(member));
        }
        let to: Vec<_> = to.into_iter().filter(|member| *member != name && !self.is_retired(member)).cloned().collect();
        (!to.is_empty()).then(|| Notice { id, at: now, about: name.clone(), trouble, to, text })
    }
}
