//! What waits for one member.

use std::collections::{BTreeMap, HashSet};

use protocol::{
    Deadlock, Expects, Millis, Name, Presence, Seq, Severity, TaskState, Trouble,
    api::{BoardRow, Need, NeedKind},
    text::{line, some},
};

use crate::Viewpoint;

const OF_EACH_KIND: usize = 200;
const TEXT_CHARS: usize = 300;

#[derive(Default)]
struct Needs {
    all: BTreeMap<String, Need>,
    counts: BTreeMap<NeedKind, usize>,
    /// The messages that they stand for.
    covered: HashSet<Seq>,
}

impl Needs {
    fn add(&mut self, kind: NeedKind, id: Option<Seq>, member: &Name, since: Millis, text: &str) {
        let count = self.counts.entry(kind).or_default();
        let key = id.map_or_else(|| format!("{kind}:{member}"), |id| format!("{kind}:{id}"));
        if *count < OF_EACH_KIND && !self.all.contains_key(&key) {
            *count += 1;
            self.all.insert(key, Need { kind, id, member: member.clone(), since, text: line(text, TEXT_CHARS) });
        }
    }
}

impl Viewpoint<'_> {
    /// The needs, and the messages that they make needless to show.
    pub(crate) fn needs(&self, board: &[BoardRow]) -> (BTreeMap<String, Need>, HashSet<Seq>) {
        let mut needs = Needs::default();
        self.add_alarms(&mut needs);
        self.add_decisions(&mut needs);
        self.add_asks(&mut needs);
        self.add_troubled_agents(&mut needs, board);
        (needs.all, needs.covered)
    }

    fn add_alarms(&self, needs: &mut Needs) {
        let (alerts, me) = (&self.team.alerts, &self.viewer.name);
        for Deadlock { id, waits, .. } in self.deadlocks() {
            let since = alerts.get(id).map_or(self.now, |alert| alert.last_at);
            needs.add(NeedKind::Deadlock, Some(id), &waits[0].waiter, since, &some(&waits, 4));
            needs.covered.extend(alerts.latest_message(id, me));
        }
        for alert in self.alerts().filter(|alert| alert.severity == Severity::Critical && !alert.resolved) {
            let is_silenced = self.team.is_silenced(me, alert, self.now);
            if alert.acknowledged_by.is_none() && !is_silenced && !self.team.deadlocks.contains_key(&alert.id) {
                needs.add(NeedKind::Alert, Some(alert.id), &alert.source, alert.notified_at, &alert.text);
                needs.covered.extend(alerts.latest_message(alert.id, me));
            }
        }
    }

    fn add_decisions(&self, needs: &mut Needs) {
        let Self { team, present, viewer, .. } = *self;
        for task in team.tasks.open().filter(|task| matches!(task.state, TaskState::Gated | TaskState::Done)) {
            let (kind, asker) = match task.state {
                _ if !present.may_see_task(viewer, task) => continue,
                TaskState::Gated if team.approvers(task).contains(&viewer.name) => {
                    (NeedKind::Approval, &task.supervisor)
                }
                TaskState::Done if task.supervisor == viewer.name => {
                    (NeedKind::Result, task.assignee.as_ref().unwrap_or(&task.supervisor))
                }
                _ => continue,
            };
            needs.add(kind, Some(task.id), asker, task.since, &task.goal);
            needs.covered.extend(team.tasks.letters(task.id).iter().map(|sent| sent.id));
        }
    }

    fn add_asks(&self, needs: &mut Needs) {
        for ask in self.team.mail().open_asks(&self.viewer.name) {
            if needs.covered.insert(ask.id) {
                let kind = if ask.expects == Expects::Reply { NeedKind::Question } else { NeedKind::Acknowledgement };
                needs.add(kind, Some(ask.id), &ask.from, ask.at, &ask.excerpt);
            }
        }
    }

    fn add_troubled_agents(&self, needs: &mut Needs, board: &[BoardRow]) {
        let Self { team, present, viewer, now, .. } = *self;
        let is_mine = |agent: &Name| {
            *agent != viewer.name && present.is_in_charge(viewer, agent) && team.pause_of(agent).is_none()
        };
        for status in board.iter().map(|row| &row.status).filter(|status| status.presence == Presence::Stuck) {
            if is_mine(&status.agent) {
                let what = status.blockers.first().unwrap_or(&status.current_action);
                needs.add(NeedKind::Stuck, None, &status.agent, status.updated_at, what);
            }
        }
        for (notice, _) in team.notices_for(None, now).filter(|(notice, _)| notice.trouble == Trouble::Unread) {
            if is_mine(&notice.about) && team.presence(&notice.about) != Some(Presence::Offline) {
                needs.add(NeedKind::Deaf, None, &notice.about, notice.at, &notice.text);
            }
        }
    }
}
