//! Alerts that the team file raises at intervals. However many were missed, one is raised.

use protocol::{Event, Millis, Name, Ringing, Timer};

use crate::{Team, alerts::identity, decision::Decision};

impl Team {
    pub(crate) fn due_timers(&self, now: Millis) -> Vec<Timer> {
        let is_due = |timer: &&Timer| {
            self.rang_at.get(&timer.name).is_some_and(|at| now - at >= Millis::from(timer.every_seconds) * 1000)
        };
        self.roster().policy.timers.iter().filter(is_due).cloned().collect()
    }

    /// A new timer counts from now.
    pub(crate) fn set_timers(&mut self, now: Millis) {
        let counted = |timer: &Timer| (timer.name.clone(), *self.rang_at.get(&timer.name).unwrap_or(&now));
        self.rang_at = self.roster().policy.timers.iter().map(counted).collect();
    }
}

impl Decision<'_> {
    pub(crate) fn ring(&mut self, Timer { name, text, severity, to, .. }: Timer) {
        let (key, to) = (format!("timer:{name}"), self.team.roster().expand(&to));
        self.events.push(Event::Rang(Ringing { rule: name, about: None, level: 0 }));
        self.raise(Name::system(), identity([&*key]), 0, self.own_alert(&Name::system(), key, severity, to, text));
    }
}
