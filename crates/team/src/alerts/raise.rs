//! Raising, counting, escalating and resolving.

use protocol::{
    Alert, AlertChange, AlertStep, Cause, Event, Expects, Member, Message, Millis, Name, Repeat, Seq, Severity, Signal,
    Stage, Watermark,
    text::{clip, some},
};

use super::{identity, mark, parties};
use crate::decision::{Decision, Outcome, word};

const KEPT_CHARS: usize = 2000;
/// An alert that still fires is sent again after this long: one with a key, and one known only by its text.
const AGAIN_AFTER: Millis = 4 * 60 * 60 * 1000;
const SAME_TEXT_AGAIN_AFTER: Millis = 5 * 60 * 1000;
const BACK_AFTER: Millis = 10 * 60 * 1000;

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
            // Long after its end, news of the very same episode is no late delivery: the alert is back.
            let is_back = |latest: &Watermark| as_of + 1 == latest.as_of && self.now - latest.heard_at > BACK_AFTER;
            if alerts
                .watermarks
                .iter()
                .any(|latest| latest.identity == identity && as_of < latest.as_of && !is_back(latest))
            {
                return;
            }
            self.events.push(Event::Signalled(Watermark { identity: identity.clone(), as_of, heard_at: self.now }));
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
        // This message replaces an unread one, which must not lose its urgency by that.
        let severity =
            open.filter(|alert| alert.acknowledged_by.is_none()).map_or(severity, |alert| alert.severity.max(severity));
        if message.severity.replace(severity) < Some(severity) {
            message = demanding(message);
        }
        let alert = Alert {
            id: self.subject.unwrap_or(self.seq),
            identity,
            key: message.alert_key.clone().unwrap_or_default(),
            source,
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
                let to = team
                    .escalation(member, alert)
                    .ok_or_else(|| Cause::Conflict.because("everyone further up has this alert already"))?;
                let escalated = Alert {
                    severity: Severity::Critical,
                    notified_at: self.now,
                    acknowledged_by: None,
                    ..alert.clone()
                };
                let text = format!("Escalated by {}, from {}:\n{}", member.name, alert.source, alert.text);
                self.advance(member, team.alerts.latest_message(id, &member.name), Stage::Acknowledged);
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
