//! The part of a team file that says what happens by itself.

use std::collections::BTreeSet;

use protocol::{
    AlertRoute, Budget, Name, NewTask, Occasion, Payload, Policy, Roster, Severity, Timer, Trigger, Webhook,
    WebhookFormat,
};
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::{
    Declared, Invalid, at, name, seconds,
    syntax::{File, Word, list},
};
use crate::triggers::check_condition;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RouteEntry {
    key: Option<String>,
    source: Option<Word>,
    severity: Option<Severity>,
    to: Vec<Word>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookEntry {
    name: Word,
    format: WebhookFormat,
    #[serde(default)]
    generation: i32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TimerEntry {
    name: Word,
    every: Word,
    text: String,
    severity: Option<Severity>,
    #[serde(default, deserialize_with = "list")]
    to: Vec<Word>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BudgetEntry {
    name: Word,
    unit: String,
    limit: Spanned<f64>,
    warn_at: Option<Spanned<f64>>,
    #[serde(default, deserialize_with = "list")]
    of: Vec<Word>,
    per: Option<Word>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TriggerEntry {
    name: Word,
    on: Occasion,
    when: Option<Word>,
    r#as: Word,
    task: String,
    to: Option<Word>,
    capability: Option<String>,
    input: Option<serde_json::Value>,
    #[serde(default)]
    priority: i32,
    #[serde(default)]
    gate: bool,
}

fn all<E, T>(entries: &[E], read: impl Fn(&E) -> Result<T, Invalid>) -> Result<Vec<T>, Invalid> {
    entries.iter().map(read).collect()
}

impl Declared {
    pub(super) fn policy(&self, file: &File, roster: &Roster) -> Result<Policy, Invalid> {
        let mut taken = BTreeSet::new();
        let rules = file
            .timers
            .iter()
            .map(|it| &it.name)
            .chain(file.budgets.iter().map(|it| &it.name))
            .chain(file.triggers.iter().map(|it| &it.name));
        for typed in rules.chain(file.webhooks.iter().map(|it| &it.name)) {
            if !taken.insert(name(typed)?) {
                return Err(at(typed.referenced, "another timer, budget, trigger or webhook has this name"));
            }
        }
        let webhooks = all(&file.webhooks, |entry| self.webhook(entry))?;
        Ok(Policy {
            routes: all(&file.routes, |entry| self.route(entry, &webhooks))?,
            webhooks,
            timers: all(&file.timers, |entry| self.timer(entry))?,
            budgets: all(&file.budgets, |entry| self.budget(entry))?,
            triggers: all(&file.triggers, |entry| self.trigger(entry, roster))?,
            on_deadlock: file.on_deadlock.unwrap_or_default(),
        })
    }

    fn webhook(&self, entry: &WebhookEntry) -> Result<Webhook, Invalid> {
        let name = name(&entry.name)?;
        if name.is_system() || self.member_or_group(&entry.name).is_ok() {
            return Err(at(
                entry.name.referenced,
                "a webhook is a source of alerts, so it needs a name that no member or group has",
            ));
        }
        Ok(Webhook { name, format: entry.format, generation: entry.generation })
    }

    fn route(&self, entry: &RouteEntry, webhooks: &[Webhook]) -> Result<AlertRoute, Invalid> {
        let source = |typed: &Word| match name(typed)? {
            name if name.is_system() || webhooks.iter().any(|webhook| webhook.name == name) => Ok(name),
            _ => self.member_or_group(typed),
        };
        Ok(AlertRoute {
            keys: entry.key.clone().unwrap_or("*".into()),
            source: entry.source.as_ref().map(source).transpose()?,
            severity: entry.severity.unwrap_or(Severity::Info),
            to: self.members_or_groups(&entry.to)?,
        })
    }

    fn timer(&self, entry: &TimerEntry) -> Result<Timer, Invalid> {
        Ok(Timer {
            name: name(&entry.name)?,
            every_seconds: seconds(&entry.every)?,
            text: entry.text.clone(),
            severity: entry.severity.unwrap_or(Severity::Info),
            to: self.members_or_groups(&entry.to)?,
        })
    }

    fn budget(&self, entry: &BudgetEntry) -> Result<Budget, Invalid> {
        let up_to = |number: &Spanned<f64>, most: f64| match number.value {
            value if value > 0.0 && value <= most => Ok(value),
            _ => Err(at(number.referenced, format!("this must be above 0, and at most {most}"))),
        };
        Ok(Budget {
            name: name(&entry.name)?,
            unit: entry.unit.clone(),
            limit: up_to(&entry.limit, 1e15)?,
            warn_at: entry.warn_at.as_ref().map_or(Ok(0.8), |share| up_to(share, 1.0))?,
            of: self.members_or_groups(&entry.of)?,
            per_seconds: entry.per.as_ref().map(seconds).transpose()?,
        })
    }

    fn trigger(&self, entry: &TriggerEntry, roster: &Roster) -> Result<Trigger, Invalid> {
        if let Some(when) = &entry.when {
            check_condition(entry.on, &when.value).map_err(|problem| at(when.referenced, problem))?;
        }
        let actor = self.member_named(&entry.r#as)?;
        let assignee = |typed: &Word| {
            let assignee: Name = self.member_named(typed)?;
            let is_below =
                roster.member(&assignee).is_some_and(|member| roster.above(member).any(|above| above.name == actor));
            is_below
                .then(|| assignee.to_string())
                .ok_or_else(|| at(typed.referenced, format!("{actor} does not supervise {assignee}")))
        };
        let task = NewTask {
            goal: entry.task.clone(),
            assignee: entry.to.as_ref().map(assignee).transpose()?,
            capability: entry.capability.clone(),
            input: entry.input.as_ref().map(|input| Payload(input.to_string())),
            after: Vec::new(),
            priority: entry.priority,
            gate: entry.gate,
            ..NewTask::default()
        };
        let when = entry.when.as_ref().map_or("true".into(), |when| when.value.clone());
        Ok(Trigger { name: name(&entry.name)?, on: entry.on, when, actor, task })
    }
}
