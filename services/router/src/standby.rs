//! Following the journal until the team needs an owner, and then claiming it.

use std::{sync::atomic::Ordering, time::Duration};

use anyhow::Result;
use bus::{ListedTeam, Writer};
use protocol::{Beat, Cursor, JournalBody, JournalRecord, Millis, Takeover};
use tokio::time::{Instant, sleep_until};

use crate::{
    Load,
    election::{BEAT_INTERVAL, Election},
    follower::Follower,
    inputs::Opening,
};

/// A router waits this long for each team that it owns, up to five, so that an idler one claims first.
const DEFERENCE: Duration = Duration::from_millis(50);

/// Longer than Linux keeps a write in memory.
const WRITEBACK: Millis = 60_000;

pub struct Claim {
    pub epoch: i64,
    /// Where copying must resume.
    pub copied: Cursor,
}

/// Returns once this router's takeover is in the journal, with everything before it applied, and with any inputs that it began to open.
pub async fn until_claimed(
    team: &ListedTeam,
    router: &str,
    writer: &Writer,
    follower: &mut Follower,
    load: &Load,
) -> Result<(Claim, Option<Opening>)> {
    let (history, mut beats) = team.bus.history::<Beat>(&team.topics.routers()).await?;
    let mut election = Election::new(Instant::now());
    history.iter().for_each(|beat| election.hear(beat, 0, router, Instant::now()));
    let (mut claim_at, mut saw_an_owner, mut inputs) = (None, false, None);
    tracing::info!("standing by");

    loop {
        writer.check()?;
        election.follow(follower.epoch(), Instant::now());
        let owned = load.load(Ordering::Relaxed);
        claim_at = election.is_vacant().then(|| claim_at.unwrap_or_else(|| Instant::now() + DEFERENCE * owned.min(5)));
        tokio::select! {
            batch = follower.next() => {
                let batch = batch?;
                if !batch.entries.is_empty() {
                    election.see_entries(batch.cursor.timestamp, Instant::now());
                }
            }
            batch = beats.next() => {
                for read in batch? {
                    let (stored_at, beat) = (read.timestamp, read.trusted()?);
                    saw_an_owner |= beat.epoch.is_some();
                    election.hear(&beat, stored_at, router, Instant::now());
                }
                // Connecting to the brokers takes up to a second, which is better spent during the silence than after it.
                let state = &follower.replica.team;
                let opened = inputs.filter(|inputs: &Opening| inputs.seq == state.seq());
                inputs = election.is_in_doubt().then(|| opened.unwrap_or_else(|| Opening::start(team, state)));
            }
            () = sleep_until(election.beat_due().unwrap_or_else(|| Instant::now() + BEAT_INTERVAL)) => {
                if let Some(beat) = election.beat(router, Instant::now()) {
                    writer.send_keyed(&team.topics.routers(), "standby", &beat)?;
                }
            }
            () = sleep_until(claim_at.unwrap_or_else(Instant::now)), if claim_at.is_some() => {
                let takeover = JournalRecord { body: JournalBody::Takeover(Takeover { router: router.to_owned() }) };
                let epoch = writer.send(&team.topics.journal(), &takeover)?.offset().await?;
                while follower.replica.cursor.offset <= epoch {
                    follower.next().await?;
                }
                if follower.epoch() == Some(epoch) {
                    return Ok((Claim { epoch, copied: where_to_copy_from(follower, election.copied, saw_an_owner) }, inputs));
                }
            }
        }
    }
}

/// Copies are not flushed. A router that never heard the last owner may be starting after a power cut, which lost some
/// that the owner reported as made, so it goes further back. Each topic's tail says which are really missing.
fn where_to_copy_from(follower: &Follower, reported: Cursor, saw_an_owner: bool) -> Cursor {
    if saw_an_owner && reported.offset < follower.replica.cursor.offset {
        return reported;
    }
    follower.replica.place(|place| place.offset <= reported.offset && place.timestamp < reported.timestamp - WRITEBACK)
}
