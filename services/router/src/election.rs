//! When a standby may take over. No clock: time is counted in the standby's own beats.

use std::time::Duration;

use protocol::{Beat, Cursor};

pub const BEAT_INTERVAL: Duration = Duration::from_millis(500);
/// Seven beats span 3 s.
const SILENT_BEATS: u32 = 7;

/// What a standby has heard on the routers' topic.
///
/// It sends a beat only after hearing its last one, and counts those that it hears with none of the owner's between.
/// So time in which it was frozen or cut off never counts as the owner's silence.
#[derive(Default)]
pub struct Election {
    /// The owner that `silence` is about.
    epoch: Option<i64>,
    silence: u32,
    resigned: Option<i64>,
    awaiting_echo: bool,
    /// The furthest place up to which any owner said that copies were made.
    pub copied: Cursor,
}

impl Election {
    /// Notes the journal's latest takeover.
    pub fn follow(&mut self, epoch: Option<i64>) {
        if self.epoch != epoch {
            (self.epoch, self.silence) = (epoch, 0);
        }
    }

    pub fn hear(&mut self, beat: &Beat, me: &str) {
        if beat.copied.offset > self.copied.offset {
            self.copied = beat.copied;
        }
        match beat.epoch {
            Some(_) if beat.resigned => self.resigned = self.resigned.max(beat.epoch),
            Some(_) if beat.epoch >= self.epoch => self.silence = 0,
            None if beat.router == me => (self.silence, self.awaiting_echo) = (self.silence + 1, false),
            _ => {}
        }
    }

    /// New entries show that the owner lives, also when its beats wait behind them.
    pub fn see_entries(&mut self) {
        self.silence = 0;
    }

    /// The beat to send now, unless the last has not come back.
    pub fn beat(&mut self, me: &str) -> Option<Beat> {
        let due = !std::mem::replace(&mut self.awaiting_echo, true);
        due.then(|| Beat { router: me.to_owned(), epoch: None, resigned: false, copied: self.copied })
    }

    /// Whether the owner has missed enough beats to get ready for its end.
    pub fn is_in_doubt(&self) -> bool {
        self.silence >= SILENT_BEATS / 2
    }

    pub fn is_vacant(&self) -> bool {
        self.epoch.is_none() || self.epoch == self.resigned || self.silence >= SILENT_BEATS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owner(epoch: i64, resigned: bool) -> Beat {
        Beat { router: "owner".into(), epoch: Some(epoch), resigned, copied: Cursor::default() }
    }

    fn following(epoch: i64) -> Election {
        let mut election = Election::default();
        election.follow(Some(epoch));
        election
    }

    fn listen(election: &mut Election, beats: u32) {
        for _ in 0..beats {
            let beat = election.beat("me").unwrap();
            election.hear(&beat, "me");
        }
    }

    #[test]
    fn only_the_present_owner_breaks_the_silence() {
        let mut election = following(5);
        listen(&mut election, SILENT_BEATS - 1);
        election.hear(&owner(5, false), "me");
        listen(&mut election, SILENT_BEATS - 1);
        election.hear(&owner(2, false), "me");
        assert!(!election.is_vacant());
        listen(&mut election, 1);
        assert!(election.is_vacant());
        election.follow(Some(9));
        assert!(!election.is_vacant());
    }

    #[test]
    fn an_outage_is_not_silence() {
        let mut election = following(5);
        let sent: Vec<_> = (0..100).filter_map(|_| election.beat("me")).collect();
        sent.iter().for_each(|beat| election.hear(beat, "me"));
        assert!(!election.is_vacant());
    }

    #[test]
    fn a_resignation_counts_only_for_its_own_epoch() {
        let mut election = following(5);
        election.hear(&owner(2, true), "me");
        assert!(!election.is_vacant());
        election.hear(&owner(5, true), "me");
        assert!(election.is_vacant());
    }
}
