//! Telling the router that a member is blocked in a request, which makes its asks, claims and tasks waits.

use std::time::Duration;

use protocol::{Action, Block, Command, Seq};

use crate::{auth::Session, error::ApiResult, extract::Key};

/// Covers the gap between one request and the next.
const SLACK_SECONDS: u64 = 2;
const LONGEST_SECONDS: u64 = 3600;

/// Dropping it, as when the client hangs up, says that the member is no longer blocked.
pub struct Blocked<'a> {
    session: &'a Session,
    awaits: Option<Seq>,
    lasts: bool,
}

impl Session {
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
