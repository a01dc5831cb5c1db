//! Alerts: one for each key however often it fires, routed by the team's rules, until it is resolved.

use std::collections::{BTreeMap, HashMap, VecDeque};

use protocol::{
    Alert, AlertChange, AlertMark, AlertStep, Cause, Event, Expects, Member, Message, Millis, Name, Repeat, Seq,
    Severity, Signal, Watermark,
    text::{clip, some},
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    Mail, Team,
    decision::{Decision, Outcome, word},
    mail::Sent,
    paths::names_meet,
};

pub(crate) const LONGEST_KEY: usize = 512;
const KEPT: usize = 2000;
const KEPT_CHARS: usize = 2000;
const MESSAGES_EACH: usize = 4;
/// An alert that still fires is sent again after this long: one with a key, and one known only by its text.
const AGAIN_AFTER: Millis = 4 * 60 * 60 * 1000;
const SAME_TEXT_AGAIN_AFTER: Millis = 5 * 60 * 1000;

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
        alerts
            .filter(move |alert| viewer.is_none_or(|viewer| parties(alert).any(|party| self.may_audit(viewer, party))))
    }

    /// Whom the team's routes name, if any matches.
    pub(crate) fn routed(&self, source: &Name, key: &str, severity: Severity) -> Option<Vec<Name>> {
        let roster = self.roster();
        let is_from =
            |name: &Name| name == source || roster.member(source).is_some_and(|member| member.answers_to(name));
        let routes = roster.policy.routes.iter();
        let routes = routes.filter(|route| {
            severity >= route.severity && route.source.iter().all(is_from) && names_meet(&route.keys, key)
        });
        Some(roster.expand(&routes.flat_map(|route| route.to.clone()).collect::<Vec<_>>())).filter(|to| !to.is_empty())
    }

    /// The open alerts that a silence has kept from someone.
    pub(crate) fn withheld_alerts(&self) -> Vec<Seq> {
        self.alerts(None).filter(|alert| !alert.resolved && !alert.withheld.is_empty()).map(|alert| alert.id).collect()
    }
}

fn parties(alert: &Alert) -> impl Iterator<Item = &Name> {
    alert.to.iter().chain(&alert.withheld).chain([&alert.source])
}

impl Decision<'_> {
    /// Members that raise one key for the same readers raise one alert.
    pub(crate) fn raise_own(&mut self, message: Message) {
        let (readers, key) = (message.to.iter().map(|name| &**name), message.alert_key.as_deref().unwrap_or_default());
        let text = [&*message.from, &*message.text, message.payload.as_ref().map_or("", |payload| &payload.0)];
        let (identity, again_after) = match key {
            "" => (identity(["text"].into_iter().chain(text).chain(readers)), SAME_TEXT_AGAIN_AFTER),
            key => (identity(["key", key].into_iter().chain(readers)), AGAIN_AFTER),
        };
        self.raise(message.from.clone(), identity, again_after, demanding(message));
    }

    /// A webhook's word. One that was overtaken by a later changes nothing.
    pub(crate) fn hear_signal(&mut self, Signal { source, key, severity, text, to, resolves, as_of }: Signal) {
        let (alerts, identity) = (&self.team.alerts, identity(["webhook", &source, &key]));
        if as_of > 0 {
            if alerts.watermarks.iter().any(|latest| latest.identity == identity && as_of < latest.as_of) {
                return;
            }
            self.events.push(Event::Signalled(Watermark { identity: identity.clone(), as_of }));
        }
        if resolves {
            return alerts.open(&identity).into_iter().for_each(|alert| self.resolve(alert));
        }
        let message = Message { waking: None, ..self.own_alert(&source, key, severity, to, text) };
        self.raise(source, identity, AGAIN_AFTER, demanding(message));
    }

    /// The router's own, or a webhook's. Unless it names its readers it follows the routes, or goes to the heads.
    pub(crate) fn own_alert(
        &self,
        source: &Name,
        key: String,
        severity: Severity,
        to: Vec<Name>,
        text: String,
    ) -> Message {
        let named = Some(self.team.remaining(&to)).filter(|to| !to.is_empty());
        let to = named.or_else(|| self.team.routed(source, &key, severity)).unwrap_or_else(|| self.team.heads());
        Message { severity: Some(severity), alert_key: Some(key), ..word(to, text) }
    }

    /// Opens an alert, or counts a repeat of it. It is sent again if it has grown worse or has not been for a while.
    pub(crate) fn raise(&mut self, source: Name, identity: String, again_after: Millis, mut message: Message) {
        let (open, severity) = (self.team.alerts.open(&identity), *message.severity.get_or_insert(Severity::Warning));
        let whole = |message: &Message| {
            message.payload.iter().fold(message.text.clone(), |text, json| format!("{text}\n{}", json.0))
        };
        self.subject = open.map(|alert| alert.id);
        if let Some(alert) =
            open.filter(|alert| severity <= alert.severity && self.now - alert.notified_at < again_after)
        {
            self.notice = Some(format!("It has now fired {} times", alert.count + 1));
            return self.events.push(Event::Repeated(Repeat {
                alert: alert.id,
                text: whole(&message),
                to: message.to,
            }));
        }
        let alert = Alert {
            id: self.subject.unwrap_or(self.seq),
            identity,
            key: message.alert_key.clone().unwrap_or_default(),
            source: open.map_or(source, |alert| alert.source.clone()),
            severity,
            text: clip(&message.text, KEPT_CHARS),
            to: open.map(|alert| alert.to.clone()).unwrap_or_default(),
            withheld: Vec::new(),
            count: open.map_or(1, |alert| alert.count.saturating_add(1)),
            last_at: self.now,
            notified_at: self.now,
            acknowledged_by: None,
            resolved: false,
        };
        self.notify(alert, message);
    }

    /// Sends the message to those of its readers for whom no silence holds. With none, it is only journalled.
    fn notify(&mut self, mut alert: Alert, message: Message) {
        let is_silenced = |reader: &Name| self.team.is_silenced(reader, &alert, self.now);
        let (withheld, to): (Vec<_>, Vec<_>) = message.to.iter().cloned().partition(is_silenced);
        alert.withheld.retain(|reader| !message.to.contains(reader));
        self.notice = (!withheld.is_empty()).then(|| format!("A silence keeps it from {}", some(&withheld, 5)));
        alert.withheld.extend(withheld);
        alert.to = self.team.remaining(alert.to.iter().chain(&to));
        let message = Message { to, alert: Some(mark(&alert)), ..message };
        self.events.push(Event::Alerted(alert));
        self.send(message);
    }

    pub(crate) fn resolve(&mut self, alert: &Alert) {
        self.cause = Some(alert.id);
        self.events.push(Event::Alerted(Alert { resolved: true, ..alert.clone() }));
    }

    pub(crate) fn change_alert(&mut self, member: &Member, AlertChange { alert: id, step }: AlertChange) -> Outcome {
        let team = self.team;
        let alert = team.alerts.get(id).filter(|alert| parties(alert).any(|party| team.is_in_charge(member, party)));
        let unknown = || {
            format!(
                "{id} is not an alert that {} raised, was sent or is in charge of; `alert list` has those",
                member.name
            )
        };
        let alert = alert.ok_or_else(|| Cause::NotFound.because(unknown()))?;
        (self.subject, self.cause) = (Some(alert.id), Some(alert.id));
        match step {
            AlertStep::Resolve if alert.resolved => {}
            AlertStep::Resolve => self.resolve(alert),
            AlertStep::Escalate if alert.resolved => {
                return Err(Cause::Conflict.because(format!("alert {id} is resolved")));
            }
            AlertStep::Escalate => {
                let is_news = |name: &Name| {
                    *name != member.name && !(alert.severity == Severity::Critical && alert.to.contains(name))
                };
                let mut further =
                    team.roster().above(member).map(|above| above.name.clone()).chain(team.humans_over(member));
                let to = further
                    .find(is_news)
                    .ok_or_else(|| Cause::Conflict.because("everyone further up has this alert already"))?;
                let escalated = Alert {
                    severity: Severity::Critical,
                    notified_at: self.now,
                    acknowledged_by: None,
                    ..alert.clone()
                };
                let text = format!("Escalated by {}, from {}:\n{}", member.name, alert.source, alert.text);
                self.advance(member, team.alerts.latest_message(id, &member.name), protocol::Stage::Acknowledged);
                let message = again(&escalated, vec![to.clone()], text);
                self.notify(escalated, message);
                self.notice.get_or_insert(format!("It went to {to}"));
            }
        }
        Ok(())
    }

    pub(crate) fn send_if_unsilenced(&mut self, id: Seq) {
        let Some(alert) = self.team.alerts.get(id) else { return };
        let is_due = |reader: &&Name| {
            self.team.roster().member(reader).is_some() && !self.team.is_silenced(reader, alert, self.now)
        };
        let to: Vec<_> = alert.withheld.iter().filter(is_due).cloned().collect();
        if !to.is_empty() {
            self.cause = Some(id);
            self.notify(
                alert.clone(),
                again(alert, to, format!("Raised by {} during a silence:\n{}", alert.source, alert.text)),
            );
        }
    }
}

fn again(alert: &Alert, to: Vec<Name>, text: String) -> Message {
    let alert_key = Some(alert.key.clone()).filter(|key| !key.is_empty());
    demanding(Message { severity: Some(alert.severity), alert_key, waking: None, ..word(to, text) })
}

/// A critical alert is chased until someone acknowledges it.
fn demanding(message: Message) -> Message {
    if message.severity == Some(Severity::Critical) { Message { expects: Expects::Ack, ..message } } else { message }
}
