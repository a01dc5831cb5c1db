//! Alerts: one for each key however often it fires, routed by the team's rules, until it is resolved.

mod raise;

use std::collections::{BTreeMap, HashMap, VecDeque};

use protocol::{Alert, AlertMark, Member, Message, Millis, Name, Seq, Severity, Watermark};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Mail, Team, mail::Sent, paths::names_meet};

pub(crate) const LONGEST_KEY: usize = 512;
const KEPT: usize = 2000;
const MESSAGES_EACH: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Alerts {
    all: BTreeMap<Seq, Known>,
    /// By identity.
    open: HashMap<String, Seq>,
    of_message: HashMap<Seq, Seq>,
    /// Newest first.
    watermarks: VecDeque<Watermark>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Known {
    alert: Alert,
    /// Oldest first.
    messages: Vec<Sent>,
}

fn mark(alert: &Alert) -> AlertMark {
    AlertMark { id: alert.id, count: alert.count, resolved: alert.resolved }
}

impl Alerts {
    fn find(&self, id: Seq) -> Option<&Known> {
        self.all.get(self.of_message.get(&id).unwrap_or(&id))
    }

    pub fn get(&self, id: Seq) -> Option<&Alert> {
        self.find(id).map(|known| &known.alert)
    }

    pub fn open(&self, identity: &str) -> Option<&Alert> {
        self.get(*self.open.get(identity)?)
    }

    pub fn latest_message(&self, id: Seq, reader: &Name) -> Option<Seq> {
        self.find(id)?.messages.iter().rfind(|sent| sent.to.contains(reader)).map(|sent| sent.id)
    }

    pub fn set(&mut self, alert: &Alert, mail: &mut Mail) {
        let known = self.all.entry(alert.id).or_insert_with(|| Known { alert: alert.clone(), messages: Vec::new() });
        known.alert = alert.clone();
        if alert.resolved {
            known.messages.iter().for_each(|sent| mail.settle(sent));
            self.open.remove(&alert.identity);
        } else {
            self.open.insert(alert.identity.clone(), alert.id);
        }
        known.messages.iter().for_each(|sent| mail.amend(sent.id, mark(alert)));
        if self.all.len() > KEPT {
            self.forget_least();
        }
    }

    /// Its mail stays, and so does its history in the journal.
    fn forget_least(&mut self) {
        let alerts = self.all.values().map(|known| &known.alert);
        let least = alerts.min_by_key(|alert| (!alert.resolved, alert.severity == Severity::Critical, alert.last_at));
        let Some(Known { alert, messages }) = least.map(|alert| alert.id).and_then(|id| self.all.remove(&id)) else {
            return;
        };
        messages.iter().for_each(|sent| _ = self.of_message.remove(&sent.id));
        if !alert.resolved {
            self.open.remove(&alert.identity);
        }
    }

    pub fn repeat(&mut self, id: Seq, mail: &mut Mail, now: Millis) {
        let Some(Known { alert, messages }) = self.all.get_mut(&id) else { return };
        (alert.count, alert.last_at) = (alert.count.saturating_add(1), now);
        messages.iter().for_each(|sent| mail.amend(sent.id, mark(alert)));
    }

    /// A newer message of an alert replaces an unread one.
    pub fn note(&mut self, message: &Message, mail: &mut Mail) {
        let Some(Known { alert, messages }) = message.alert.and_then(|mark| self.all.get_mut(&mark.id)) else { return };
        for sent in messages.iter() {
            sent.to.iter().filter(|to| message.to.contains(to)).for_each(|to| mail.withdraw(sent.id, to));
        }
        messages.push(message.into());
        self.of_message.insert(message.id, alert.id);
        if messages.len() > MESSAGES_EACH {
            self.of_message.remove(&messages.remove(0).id);
        }
    }

    /// One recipient's ack does for all.
    pub fn acknowledge(&mut self, message: Seq, by: &Name, mail: &mut Mail) {
        let Some(known) = self.of_message.get(&message).and_then(|id| self.all.get_mut(id)) else { return };
        known.alert.acknowledged_by = Some(by.clone());
        known.messages.iter().for_each(|sent| mail.settle(sent));
    }

    pub fn watermark(&mut self, watermark: &Watermark) {
        self.watermarks.retain(|old| old.identity != watermark.identity);
        self.watermarks.push_front(watermark.clone());
        self.watermarks.truncate(KEPT);
    }
}

/// A hash, so that it is short however long its parts.
pub(crate) fn identity<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let hash = parts
        .into_iter()
        .fold(Sha256::new(), |hash, part| hash.chain_update(part.len().to_le_bytes()).chain_update(part));
    hex::encode(&hash.finalize()[..12])
}

impl Team {
    /// The alerts that a member raised or was sent, or that someone in its charge did. The admin sees all.
    pub fn alerts<'a>(&'a self, viewer: Option<&'a Member>) -> impl Iterator<Item = &'a Alert> {
        let alerts = self.alerts.all.values().map(|known| &known.alert);
        alerts.filter(move |alert| viewer.is_none_or(|viewer| self.may_see_alert(viewer, alert)))
    }

    pub(crate) fn may_see_alert(&self, viewer: &Member, alert: &Alert) -> bool {
        parties(alert).any(|party| self.may_audit(viewer, party))
    }

    /// The next above `member` who does not have the alert as critical already.
    pub(crate) fn escalation(&self, member: &Member, alert: &Alert) -> Option<Name> {
        let has_it = |name: &Name| alert.severity == Severity::Critical && alert.to.contains(name);
        let mut further = self.roster().above(member).map(|above| above.name.clone()).chain(self.humans_over(member));
        further.find(|name| *name != member.name && !has_it(name))
    }

    /// Whom the team's routes name, if any matches, besides the source itself.
    pub(crate) fn routed(&self, source: &Name, key: &str, severity: Severity) -> Option<Vec<Name>> {
        let roster = self.roster();
        let is_from =
            |name: &Name| name == source || roster.member(source).is_some_and(|member| member.answers_to(name));
        let routes = roster.policy.routes.iter();
        let routes = routes.filter(|route| {
            severity >= route.severity && route.source.iter().all(is_from) && names_meet(&route.keys, key)
        });
        let mut to = roster.expand(&routes.flat_map(|route| route.to.clone()).collect::<Vec<_>>());
        to.retain(|reader| reader != source && !self.is_outside(reader));
        Some(to).filter(|to| !to.is_empty())
    }

    /// The open alerts that a silence has kept from someone.
    pub(crate) fn withheld_alerts(&self) -> Vec<Seq> {
        self.alerts(None).filter(|alert| !alert.resolved && !alert.withheld.is_empty()).map(|alert| alert.id).collect()
    }
}

fn parties(alert: &Alert) -> impl Iterator<Item = &Name> {
    alert.to.iter().chain(&alert.withheld).chain([&alert.source])
}
