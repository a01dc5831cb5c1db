//! The entries that follow from the state and the time, with no input.
//!
//! Each chore is found from the state alone, and its entry changes that state so that it is not found again. So a router
//! that takes over goes on exactly where the last one stopped.

use std::sync::Arc;

use protocol::{Entry, Event, FollowedUp, Message, Millis, Name, Pending, Roster, Seq, Trouble};

use crate::{Context, Team, decision::Decision, waits::SETTLE};

/// After a takeover, commands that waited in their outboxes come first.
const CATCH_UP: Millis = 2000;
/// Chores make chores. What is left after this many rounds is done at the next run.
const ROUNDS: usize = 16;

/// What a router remembers so as not to look twice. Losing it changes nothing.
#[derive(Default)]
pub struct Upkeep {
    reviewed: Option<Seq>,
    /// The roster under which all tasks were last reviewed.
    roster: Arc<Roster>,
    swept_at: Millis,
    silences: Option<(Seq, usize)>,
    /// The entry after which the wait-for graph was found settled.
    settled: Option<Seq>,
}

struct Run<'a> {
    team: &'a mut Team,
    context: &'a Context<'a>,
    entries: Vec<Entry>,
}

impl Upkeep {
    /// How often the time is looked at.
    pub const INTERVAL: Millis = 200;

    /// Applies the entries that are due, and gives them. `changed` names the members whose status has.
    pub fn run(&mut self, team: &mut Team, context: &Context, changed: impl IntoIterator<Item = Name>) -> Vec<Entry> {
        let (mut run, now) = (Run { team, context, entries: Vec::new() }, context.now);
        run.follow_up();
        run.each(changed, |decision, member| decision.look_at_status(&member));
        let sweeps = (now - self.swept_at).abs() >= Self::INTERVAL;
        if sweeps && now - context.steady_since >= CATCH_UP {
            run.sweep();
            let silences = Some(run.team.silences_now(now));
            if std::mem::replace(&mut self.silences, silences) != self.silences {
                run.each(run.team.withheld_alerts(), |decision, id| decision.send_if_unsilenced(id));
            }
        }
        for _ in 0..ROUNDS {
            if self.reviewed.replace(run.team.stirred_seq) == Some(run.team.stirred_seq) {
                break;
            }
            let roster = std::mem::replace(&mut self.roster, run.team.roster().clone());
            run.review(!Arc::ptr_eq(&roster, &self.roster));
        }
        if sweeps && self.settled != Some(run.team.seq()) {
            run.each(run.team.ended_deadlocks(now), |decision, id| decision.end_deadlock(id));
            run.each(run.team.new_deadlocks(now), |decision, waits| decision.report_deadlock(waits));
            self.settled = (now - run.team.changed_at >= SETTLE).then_some(run.team.seq());
        }
        self.swept_at = if sweeps { now } else { self.swept_at };
        run.entries
    }
}

impl Run<'_> {
    /// What the time has brought.
    fn sweep(&mut self) {
        let (context, now) = (self.context, self.context.now);
        self.each(self.team.overdue(now), |decision, (step, debtors)| decision.chase(step, debtors));
        self.each(Vec::from_iter(self.team.overdue_readers(now).cloned()), |decision, agent| {
            decision.warn(&agent, Trouble::Unread)
        });
        self.each(self.team.lapsed_claims(context), |decision, id| decision.lapse(id));
        self.each(self.team.orphaned_tasks(context), |decision, id| decision.take_back(id, "went offline"));
        self.each(self.team.stalled_tasks(now), |decision, id| decision.report_stall(id));
        self.each(self.team.due_timers(now), |decision, timer| decision.ring(timer));
        self.each(self.team.overspent(), |decision, budget| decision.warn_of_spending(budget));
    }

    /// What a change of claims, tasks, presence or the roster has made possible.
    fn review(&mut self, has_new_roster: bool) {
        self.each(self.team.queued_claims(), |decision, id| decision.grant_if_free(id));
        self.each(self.team.tasks_to_review(has_new_roster, self.context.now), |decision, id| decision.review(id));
        self.each(self.team.offers_due(), |decision, (id, agent)| decision.offer(id, &agent));
    }

    fn each<T>(&mut self, due: impl IntoIterator<Item = T>, chore: impl Fn(&mut Decision, T)) {
        for item in due {
            self.attend(|decision| chore(decision, item));
            self.follow_up();
        }
    }

    fn attend(&mut self, chore: impl FnOnce(&mut Decision)) {
        let mut decision = Decision::new(self.team, self.context);
        chore(&mut decision);
        if !decision.events.is_empty() {
            let entry = decision.into_entry(Ok(()));
            self.team.apply(&entry);
            self.entries.push(entry);
        }
    }

    fn follow_up(&mut self) {
        while let Some(followup) = self.team.followups.front().cloned() {
            self.attend(|decision| {
                decision.events.push(Event::FollowedUp(FollowedUp { count: 1 }));
                decision.cause = followup.cause;
                match followup.pending {
                    Pending::Firing(firing) => decision.carry_out(*firing),
                    Pending::Letter(letter) => {
                        let to = decision.team.remaining(&letter.to);
                        decision.send(Message { to, ..Message::clone(&letter) });
                    }
                }
            });
        }
    }
}
