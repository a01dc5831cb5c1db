//! Chasing an overdue ask: one reminder, then one word to the supervisor, then one to a human.

use std::collections::BTreeMap;

use protocol::{
    Chase, Event, MemberKind, Millis, Name, Seq,
    text::{phrase, some, span},
};

use crate::{Team, decision::Decision};

/// One step for one ask. Those who owe it and have the same people above them share it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Step {
    ask: Seq,
    /// Empty for the reminder.
    tell: Vec<Name>,
    is_last: bool,
}

impl Team {
    pub(crate) fn overdue(&self, now: Millis) -> BTreeMap<Step, Vec<Name>> {
        let mut steps: BTreeMap<Step, Vec<Name>> = BTreeMap::new();
        for debtor in self.roster().members.iter().filter(|member| self.pause_of(&member.name).is_none()) {
            for ask in self.mail().open_asks(&debtor.name).filter(|ask| ask.due_at.is_some_and(|due| due <= now)) {
                let (tell, is_last) = match (ask.chased, self.roster().above(debtor).next()) {
                    (0, _) => (Vec::new(), false),
                    (1, Some(supervisor)) => (vec![supervisor.name.clone()], supervisor.kind == MemberKind::Human),
                    // There is nobody above a head, so the asker at least learns how things stand.
                    _ if debtor.kind == MemberKind::Human && !ask.from.is_system() => (vec![ask.from.clone()], true),
                    _ => (self.humans_over(debtor), true),
                };
                steps.entry(Step { ask: ask.id, tell, is_last }).or_default().push(debtor.name.clone());
            }
        }
        steps
    }
}

impl Decision<'_> {
    pub(crate) fn chase(&mut self, Step { ask: id, tell, is_last }: Step, debtors: Vec<Name>) {
        let Some(ask) = self.team.mail().ask(&debtors[0], id) else { return };
        let (what, from, waited) = (ask.what(), &ask.from, span(self.now - ask.at));
        if tell.is_empty() {
            let excerpt = phrase(&ask.excerpt, 120);
            let readers = Vec::from_iter(debtors.iter().filter(|debtor| !self.team.is_outside(debtor)).cloned());
            if !readers.is_empty() {
                self.inform(readers, format!("Reminder: {from} has waited {waited} for {what} to {id}: {excerpt}"));
            }
        } else {
            // Without its text, which a supervisor may not read.
            let who = some(&debtors, 10);
            self.inform(
                tell,
                format!("Overdue: {from} has waited {waited} for {what} to {id} from {who}, despite a reminder."),
            );
        }
        self.cause = Some(id);
        self.events.push(Event::Chased(Chase { ask: id, debtors, is_last }));
    }
}
