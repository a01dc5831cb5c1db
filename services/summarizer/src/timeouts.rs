//! Noticing that a member has fallen silent.

use std::time::Duration;

use anyhow::Result;
use bus::{ListedTeam, Writer, all_written};
use protocol::{Heartbeat, Silence, Step};
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use crate::{Summaries, append, rules};

const TICK: Duration = Duration::from_secs(2);
/// A round that takes longer shows that Kafka was away, or this process was frozen.
const LONGEST_ROUND: Duration = Duration::from_secs(6);

/// Writes a [`Silence`] for each timeout that has run out. It takes its place behind the member's own activity, so lag
/// makes nobody offline; and after an outage, members get a whole timeout in which to be heard again.
pub async fn watch(team: &ListedTeam, writer: &Writer, summaries: watch::Receiver<Summaries>) -> Result<()> {
    let mut steady_since = Instant::now();
    loop {
        let (started, started_at) = (Instant::now(), bus::now());
        sleep(TICK).await;
        let reached_kafka = team.bus.span(&team.topics.summaries()).await.is_ok();
        // By the wall clock too, which goes on while a laptop sleeps.
        let took = started.elapsed().max(Duration::from_millis((bus::now() - started_at).unsigned_abs()));
        if !reached_kafka || took > LONGEST_ROUND {
            steady_since = Instant::now();
        }
        if steady_since.elapsed() < Heartbeat::TIMEOUT {
            continue;
        }
        let (now, mut acks) = (bus::now(), Vec::new());
        // A retired member's topic is no longer read.
        for member in team.listing.borrow().members.iter().map(|member| &member.name) {
            if let Some(deadline) = summaries.borrow().get(member).and_then(rules::next_timeout).filter(|at| *at <= now)
            {
                acks.push(append(writer, &team.topics, member, Step::Silence(Silence { deadline }))?);
            }
        }
        all_written(acks).await?;
    }
}
