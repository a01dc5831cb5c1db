//! Who is waited for, and who is becoming a bottleneck.

use std::collections::{BTreeSet, HashMap};

use protocol::{Millis, Name, Presence, Status, text::span};

use crate::Team;

/// An ask is late at this many times its reader's usual time, and never before `SOONEST_LATE`.
const LATE: Millis = 2;
const SOONEST_LATE: Millis = 60_000;
/// Waiters, or open asks, that are a queue.
const QUEUE: usize = 3;

#[derive(Debug, Default)]
pub struct Outlook {
    pub awaited_by: Vec<Name>,
    pub bottleneck: Option<String>,
}

impl Team {
    /// The outlook of each status's member, from open asks, resources and how quickly it has answered before.
    pub fn outlooks(&self, statuses: &[Status], now: Millis) -> Vec<Outlook> {
        let mut awaiting: HashMap<&str, Vec<&Name>> = HashMap::new();
        for status in statuses.iter().filter(|status| status.presence != Presence::Offline) {
            status.resources_awaited.iter().for_each(|what| awaiting.entry(what).or_default().push(&status.agent));
        }
        let outlook = |status: &Status| {
            let held = status.resources_held.iter().map(String::as_str).chain([&*status.agent]);
            let for_resources = held.filter_map(|what| awaiting.get(what)).flatten().copied();
            let askers = self.mail().open_asks(&status.agent).map(|ask| &ask.from);
            let waiters: BTreeSet<_> = askers.chain(for_resources).filter(|name| **name != status.agent).collect();
            let bottleneck = self.bottleneck(status, waiters.len(), now);
            Outlook { awaited_by: waiters.into_iter().cloned().collect(), bottleneck }
        };
        statuses.iter().map(outlook).collect()
    }

    fn bottleneck(&self, status: &Status, waiters: usize, now: Millis) -> Option<String> {
        let (asks, usual) = (self.mail().open_asks(&status.agent).count(), self.mail().usual_answer(&status.agent));
        let waited = self.mail().open_asks(&status.agent).next().map_or(0, |oldest| now - oldest.at);
        let is_halted = matches!(status.presence, Presence::Blocked | Presence::Stuck | Presence::Offline);
        match usual {
            _ if waiters == 0 => None,
            _ if is_halted && status.version > 0 => Some(format!("others wait for it, and it is {}", status.presence)),
            Some(usual) if waited > (usual * LATE).max(SOONEST_LATE) => {
                Some(format!("an ask has waited {}; it usually answers in {}", span(waited), span(usual.max(1000))))
            }
            Some(usual) if asks >= QUEUE => {
                Some(format!("{asks} asks are open, about {} at its usual pace", span(usual * asks as Millis)))
            }
            _ if asks >= QUEUE => Some(format!("{asks} asks are open")),
            _ => (waiters >= QUEUE).then(|| format!("{waiters} members wait for it")),
        }
    }
}
