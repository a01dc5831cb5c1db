//! Telling the router that a member is blocked in a request, which makes its asks, claims and tasks waits.

use std::time::Duration;

use protocol::{
    Action, Block, Cause, Command, Seq,
    api::{Awaited, Settlement, WaitQuery},
};
use tokio::time::{Instant, sleep, timeout_at};

use crate::{auth::Session, error::ApiResult, extract::Key};

/// Covers the gap between one request and the next.
const SLACK_SECONDS: u64 = 2;
const LONGEST_SECONDS: u64 = 3600;

/// Between two looks at what is awaited, however fast the journal grows.
pub const LOOK_PAUSE: Duration = Duration::from_millis(20);
pub const RECHECK: Duration = Duration::from_secs(1);

/// Dropping it, as when the client hangs up, says that the member is no longer blocked.
pub struct Blocked<'a> {
    session: &'a Session,
    awaits: Option<Seq>,
    lasts: bool,
}

impl Session {
    /// Blocks until an ask is answered, a claim granted or a task finished.
    pub async fn wait(&self, id: Seq, seconds: f64) -> ApiResult<Awaited> {
        let wait = Some(seconds).filter(|wait| (0.0..=WaitQuery::LONGEST).contains(wait));
        let wait =
            wait.ok_or_else(|| Cause::Invalid.because(format!("wait must be 0 to {} seconds", WaitQuery::LONGEST)))?;
        let (deadline, mut progress, mut blocked) =
            (Instant::now() + Duration::from_secs_f64(wait), self.view.progress(), None);
        loop {
            let awaited = {
                let team = &self.view.replica().team;
                team.awaited(team.member(&self.member)?, id, bus::now())?
            };
            if awaited.settlement != Settlement::Open {
                return Ok(awaited);
            }
            if deadline <= Instant::now() {
                blocked.into_iter().for_each(Blocked::run_out);
                return Ok(awaited);
            }
            if blocked.is_none() && !self.read_only {
                blocked = Some(self.block(Some(id), Duration::from_secs_f64(wait))?);
            }
            sleep(LOOK_PAUSE).await;
            let _ = timeout_at(deadline.min(Instant::now() + RECHECK), progress.changed()).await;
            self.verify()?;
        }
    }

    pub fn block(&self, awaits: Option<Seq>, time: Duration) -> ApiResult<Blocked<'_>> {
        let blocked = Blocked { session: self, awaits, lasts: false };
        blocked.say((time.as_secs() + SLACK_SECONDS).min(LONGEST_SECONDS) as i32).map(|()| blocked)
    }
}

impl Blocked<'_> {
    /// For a request that ran out, and is likely to be made again.
    pub fn run_out(mut self) {
        self.lasts = true;
    }

    fn say(&self, seconds: i32) -> ApiResult<()> {
        self.session
            .submit(&Command { key: Key::fresh(), action: Action::Block(Block { awaits: self.awaits, seconds }) })
            .map(drop)
    }
}

impl Drop for Blocked<'_> {
    fn drop(&mut self) {
        if !self.lasts {
            // Unsaid, it runs out by itself.
            let _ = self.say(0);
        }
    }
}
