//! Alerts for spending that passes a share of its limit, and then the limit.

use std::collections::HashMap;

use protocol::{Budget, Cause, Event, Member, Millis, Name, Ringing, Roster, Severity, Spend, Spending, text::phrase};
use serde::{Deserialize, Serialize};

use crate::{
    Team,
    alerts::identity,
    decision::{Decision, Outcome, check_length},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Budgets(HashMap<Name, Account>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Account {
    period: i64,
    /// In millionths, so that sums are exact and survive a snapshot.
    spent: i128,
    /// The thresholds that have been told of.
    told: i32,
}

const MILLION: f64 = 1e6;

fn period(budget: &Budget, now: Millis) -> i64 {
    budget.per_seconds.map_or(0, |seconds| now / (Millis::from(seconds) * 1000))
}

impl Account {
    fn spent(&self) -> f64 {
        self.spent as f64 / MILLION
    }

    fn passed(&self, budget: &Budget) -> i32 {
        i32::from(self.spent() >= budget.limit * budget.warn_at) + i32::from(self.spent() >= budget.limit)
    }
}

impl Budgets {
    pub fn count(&mut self, roster: &Roster, by: &Name, unit: &str, amount: f64, now: Millis) {
        let shares =
            |budget: &Budget| roster.member(by).is_some_and(|by| budget.of.is_empty() || by.is_among(&budget.of));
        for budget in
            roster.policy.budgets.iter().filter(|budget| budget.unit.eq_ignore_ascii_case(unit) && shares(budget))
        {
            let (account, period) = (self.0.entry(budget.name.clone()).or_default(), period(budget, now));
            if account.period != period {
                *account = Account { period, ..Account::default() };
            }
            account.spent += (amount * MILLION).round() as i128;
        }
    }

    pub fn tell(&mut self, budget: &Name, level: i32) {
        self.0.get_mut(budget).into_iter().for_each(|account| account.told = level);
    }

    /// A limit that has been raised warns again.
    pub fn follow(&mut self, roster: &Roster) {
        self.0.retain(|name, account| {
            let budget = roster.policy.budgets.iter().find(|budget| budget.name == *name);
            budget.inspect(|budget| account.told = account.told.min(account.passed(budget))).is_some()
        });
    }
}

impl Team {
    pub(crate) fn overspent(&self) -> Vec<Budget> {
        let is_due = |budget: &&Budget| {
            self.budgets.0.get(&budget.name).is_some_and(|account| account.passed(budget) > account.told)
        };
        self.roster().policy.budgets.iter().filter(is_due).cloned().collect()
    }
}

impl Decision<'_> {
    pub(crate) fn spend(&mut self, member: &Member, spend: Spend) -> Outcome {
        check_length("a unit", &spend.unit, 64)?;
        if !(0.0..=1e15).contains(&spend.amount) {
            return Err(Cause::Invalid.because("an amount is a number from 0 to 1e15"));
        }
        let is_counted =
            self.team.roster().policy.budgets.iter().any(|budget| budget.unit.eq_ignore_ascii_case(&spend.unit));
        self.notice = (!is_counted).then(|| format!("The team has no budget in {}", phrase(&spend.unit, 64)));
        self.events.push(Event::Spent(Spending { by: member.name.clone(), spend }));
        Ok(())
    }

    pub(crate) fn warn_of_spending(&mut self, budget: Budget) {
        let account = &self.team.budgets.0[&budget.name];
        let (level, Budget { name, unit, limit, .. }) = (account.passed(&budget), budget);
        let (key, severity) =
            (format!("budget:{name}"), if level > 1 { Severity::Critical } else { Severity::Warning });
        let text = format!("Budget {name}: {} of {limit} {unit} are spent.", account.spent());
        self.events.push(Event::Rang(Ringing { rule: name, about: None, level }));
        self.raise(
            Name::system(),
            identity([&*key]),
            0,
            self.own_alert(&Name::system(), key, severity, Vec::new(), text),
        );
    }
}
