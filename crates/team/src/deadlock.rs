//! Cycles in the wait-for graph. Each is reported once, and stands until one of its waits is over.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::{
    algo::{astar, is_cyclic_directed, kosaraju_scc},
    graphmap::DiGraphMap,
};
use protocol::{Deadlock, DeadlockPolicy, Event, Millis, Name, Seq, Severity, Wait, WaitKind, text::some};

use crate::{Team, alerts::identity, decision::Decision};

const NAMED: usize = 12;
const KEPT_WAITS: usize = 5000;

/// Of several waits between two members, the newest stands for all.
fn graph<'a>(waits: impl IntoIterator<Item = &'a Wait>) -> DiGraphMap<&'a Name, &'a Wait> {
    let mut waits: Vec<_> = waits.into_iter().collect();
    waits.sort_by_key(|wait| wait.on);
    waits.into_iter().map(|wait| (&wait.waiter, &wait.awaited, wait)).collect()
}

impl Team {
    pub fn deadlocks(&self) -> impl Iterator<Item = &Deadlock> {
        self.deadlocks.values()
    }

    /// The waits of each group of members that all wait for each other, unless all of them have been reported.
    pub(crate) fn new_deadlocks(&self, now: Millis) -> Vec<Vec<Wait>> {
        let waits = self.waits(now);
        let groups = kosaraju_scc(&graph(&waits));
        let group_of: BTreeMap<_, _> =
            groups.iter().enumerate().flat_map(|(at, group)| group.iter().map(move |name| (*name, at))).collect();
        let mut knots: BTreeMap<usize, Vec<Wait>> = BTreeMap::new();
        for wait in waits.iter().filter(|wait| group_of[&wait.waiter] == group_of[&wait.awaited]) {
            knots.entry(group_of[&wait.waiter]).or_default().push(wait.clone());
        }
        let (reported, crowd) =
            (self.reported_waits(), BTreeSet::from_iter(self.deadlocks().flat_map(|deadlock| &deadlock.crowd)));
        let pairs: BTreeSet<_> = reported.iter().map(|wait| (&wait.waiter, &wait.awaited)).collect();
        // One more question in a deadlock that stands is no news. A cycle of new waits is.
        let is_news = |knot: &Vec<Wait>| {
            let new = || {
                knot.iter().filter(|wait| {
                    !(reported.contains(wait) || crowd.contains(&wait.waiter) && crowd.contains(&wait.awaited))
                })
            };
            new().any(|wait| !pairs.contains(&(&wait.waiter, &wait.awaited))) || is_cyclic_directed(&graph(new()))
        };
        knots.into_values().filter(is_news).collect()
    }

    fn reported_waits(&self) -> BTreeSet<&Wait> {
        self.deadlocks().flat_map(|deadlock| &deadlock.waits).collect()
    }

    /// Being woken does not end one, or an agent that wakes and does nothing would be woken for ever.
    pub(crate) fn ended_deadlocks(&self, now: Millis) -> Vec<Seq> {
        if self.deadlocks.is_empty() {
            return Vec::new();
        }
        let owed = self.edges(now, |_, _, _| true);
        let has_ended = |deadlock: &&Deadlock| {
            !is_cyclic_directed(&graph(deadlock.waits.iter().filter(|wait| owed.contains(wait))))
        };
        self.deadlocks().filter(has_ended).map(|deadlock| deadlock.id).collect()
    }

    /// The nearest member above them all, or else the humans over each.
    fn overseers(&self, members: &BTreeSet<&Name>) -> Vec<Name> {
        let roster = self.roster();
        let members: Vec<_> = members.iter().filter_map(|name| roster.member(name)).collect();
        let mut above = members.iter().take(1).flat_map(|first| roster.above(first));
        match above.find(|senior| members.iter().all(|member| self.is_above(senior, member))) {
            Some(senior) => vec![senior.name.clone()],
            None => members.iter().flat_map(|member| self.humans_over(member)).collect(),
        }
    }
}

impl Decision<'_> {
    pub(crate) fn report_deadlock(&mut self, waits: Vec<Wait>) {
        let (graph, reported) = (graph(&waits), self.team.reported_waits());
        let unreported = waits.iter().filter(|wait| !reported.contains(wait));
        let Some(closing) = unreported.max_by_key(|wait| wait.on) else { return };
        let Some((_, back)) = astar(&graph, &closing.awaited, |member| *member == closing.waiter, |_| 1, |_| 0) else {
            return;
        };
        let cycle: Vec<_> = back.windows(2).map(|pair| graph[(pair[0], pair[1])]).chain([closing]).collect();
        let members: BTreeSet<_> = graph.nodes().collect();
        let mut text = format!("Deadlock: {}.", some(&cycle, NAMED));
        if members.len() > cycle.len() {
            text += &format!(" All of these are caught in it: {}.", some(&members, NAMED));
        }
        // A question is the easiest to go on without.
        let freed = cycle.iter().copied().min_by_key(|wait| (wait.kind.max(WaitKind::Ack), -wait.on));
        let freed = freed.filter(|_| self.team.roster().policy.on_deadlock == DeadlockPolicy::Proceed);
        let told = freed.map(|wait| format!(" {} has been told to go on.", wait.waiter)).unwrap_or_default();

        let (system, key) = (Name::system(), format!("deadlock:{}", self.seq));
        self.cause = Some(closing.on);
        let alert = self.own_alert(
            &system,
            key.clone(),
            Severity::Critical,
            self.team.overseers(&members),
            text.clone() + &told,
        );
        self.raise(system, identity([&*key]), 0, alert);
        if let Some(Wait { waiter, kind, .. }) = freed {
            let how = if *kind == WaitKind::Claim {
                "Release what you hold, or do what the others wait for."
            } else {
                "Say what you assumed."
            };
            self.inform(
                vec![waiter.clone()],
                format!("{text} Stop waiting, and proceed on your best assumption. {how}"),
            );
        }
        let (waits, crowd) = match waits.len() {
            ..=KEPT_WAITS => (waits.clone(), Vec::new()),
            _ => (cycle.iter().copied().cloned().collect(), members.into_iter().cloned().collect()),
        };
        self.events.push(Event::Deadlocked(Deadlock { id: self.seq, waits, crowd, freed: freed.cloned() }));
    }

    pub(crate) fn end_deadlock(&mut self, id: Seq) {
        self.cause = Some(id);
        self.team.alerts.get(id).filter(|alert| !alert.resolved).into_iter().for_each(|alert| self.resolve(alert));
        self.events.push(Event::Deadlocked(Deadlock { id, waits: Vec::new(), crowd: Vec::new(), freed: None }));
    }
}
