//! What a journal entry says about work standing still.

use protocol::{Entry, Event, Millis, Name, Presence, api::StallCause};
use store::StallNews;

pub fn news(entry: &Entry) -> Vec<StallNews> {
    let until_told = |member: &Name, cause| (member.clone(), cause, Millis::MAX);
    let mut news = Vec::new();
    let mut say = |matter, stalled| news.push(StallNews { matter, at: entry.at, stalled });
    for event in &entry.events {
        match event {
            Event::Sighted(sighting) => {
                let cause = match sighting.presence {
                    Presence::Blocked => Some(StallCause::Blocked),
                    Presence::Stuck => Some(StallCause::Stuck),
                    Presence::Working | Presence::Idle | Presence::Offline => None,
                };
                say(
                    format!("presence {}", sighting.member),
                    Vec::from_iter(cause.map(|cause| until_told(&sighting.member, cause))),
                );
            }
            Event::Blocked(block) => {
                say(format!("block {}", block.member), vec![(block.member.clone(), StallCause::Waiting, block.until)]);
            }
            Event::Claimed(claim) => {
                let is_queued = claim.since.is_none() && !claim.paths.is_empty();
                say(
                    format!("claim {}", claim.id),
                    Vec::from_iter(is_queued.then(|| until_told(&claim.holder, StallCause::Waiting))),
                );
            }
            Event::Deadlocked(deadlock) => {
                let members = deadlock.waits.iter().map(|wait| &wait.waiter).chain(&deadlock.crowd);
                let members = std::collections::BTreeSet::from_iter(members).into_iter();
                say(
                    format!("deadlock {}", deadlock.id),
                    members.map(|member| until_told(member, StallCause::Deadlocked)).collect(),
                );
            }
            Event::Paused(pause) => {
                for agent in &pause.agents {
                    say(
                        format!("pause {agent}"),
                        Vec::from_iter(pause.paused.then(|| until_told(agent, StallCause::Paused))),
                    );
                }
            }
            _ => {}
        }
    }
    news
}
