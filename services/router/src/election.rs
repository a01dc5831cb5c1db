//! When a standby may take over. It reads no clock, and is told the time.

use std::time::Duration;

use protocol::{Beat, Cursor, Millis};
use tokio::time::Instant;

pub const BEAT_INTERVAL: Duration = Duration::from_millis(500);
const SILENCE: Duration = Duration::from_secs(3);
/// With longer between two of its beats a standby was frozen or cut off, and that counts as only one interval.
const LONGEST_GAP: Duration = Duration::from_secs(1);
/// Entries that Kafka stored this long after the owner's last beat show that its beats are waiting behind them.
const BEAT_OVERDUE: Millis = 1000;

/// What a standby has heard on the routers' topic.
///
/// It sends a beat only after hearing its last one. Hearing a beat shows that it has missed none of the owner's up to when
/// it sent that, so only then does the time count as silence.
pub struct Election {
    /// The owner that `silence` is about.
    epoch: Option<i64>,
    silence: Duration,
    /// When `silence` ends.
    counted_to: Instant,
    /// When Kafka stored the owner's last beat.
    owner_beat_at: Millis,
    resigned: Option<i64>,
    sent_at: Instant,
    awaiting_echo: bool,
    /// The furthest place up to which any owner said that copies were made.
    pub copied: Cursor,
}

impl Election {
    pub fn new(now: Instant) -> Self {
        let (epoch, silence, owner_beat_at, resigned, awaiting_echo, copied) = Default::default();
        Self { epoch, silence, counted_to: now, owner_beat_at, resigned, sent_at: now, awaiting_echo, copied }
    }

    /// Notes the journal's latest takeover.
    pub fn follow(&mut self, epoch: Option<i64>, now: Instant) {
        if std::mem::replace(&mut self.epoch, epoch) != epoch {
            self.break_silence(now);
        }
    }

    pub fn hear(&mut self, beat: &Beat, stored_at: Millis, me: &str, now: Instant) {
        if beat.copied.offset > self.copied.offset {
            self.copied = beat.copied;
        }
        match beat.epoch {
            Some(_) if beat.resigned => self.resigned = self.resigned.max(beat.epoch),
            Some(_) if beat.epoch >= self.epoch => {
                self.owner_beat_at = stored_at;
                self.break_silence(now);
            }
            None if beat.router == me => {
                let gap = self.sent_at.saturating_duration_since(self.counted_to);
                self.silence += if gap > LONGEST_GAP { BEAT_INTERVAL } else { gap };
                (self.counted_to, self.awaiting_echo) = (self.counted_to + gap, false);
            }
            _ => {}
        }
    }

    /// Entries no newer than the last beat say nothing more, however late a busy standby reads them.
    pub fn see_entries(&mut self, stored_at: Millis, now: Instant) {
        if stored_at > self.owner_beat_at + BEAT_OVERDUE {
            self.break_silence(now);
        }
    }

    fn break_silence(&mut self, now: Instant) {
        (self.silence, self.counted_to) = (Duration::ZERO, now);
    }

    /// When to send the next beat, once the last has come back. One is timed to complete the silence.
    pub fn beat_due(&self) -> Option<Instant> {
        let usual = self.sent_at + BEAT_INTERVAL;
        let due = if self.silence < SILENCE { usual.min(self.counted_to + (SILENCE - self.silence)) } else { usual };
        (!self.awaiting_echo).then_some(due)
    }

    /// The beat to send now, unless the last has not come back.
    pub fn beat(&mut self, me: &str, now: Instant) -> Option<Beat> {
        (!std::mem::replace(&mut self.awaiting_echo, true)).then(|| {
            self.sent_at = now;
            Beat { router: me.to_owned(), epoch: None, resigned: false, copied: self.copied }
        })
    }

    /// Whether the owner has missed enough beats to get ready for its end.
    pub fn is_in_doubt(&self) -> bool {
        self.silence >= SILENCE / 3
    }

    pub fn is_vacant(&self) -> bool {
        self.epoch.is_none() || self.epoch == self.resigned || self.silence >= SILENCE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A standby on a virtual clock, which follows the owner of epoch 5.
    struct Standby {
        election: Election,
        start: Instant,
        now: Instant,
    }

    impl Standby {
        fn new() -> Self {
            let start = Instant::now();
            let mut election = Election::new(start);
            election.follow(Some(5), start);
            Self { election, start, now: start }
        }

        fn millis(&self) -> u64 {
            (self.now - self.start).as_millis() as u64
        }

        fn hear_owner(&mut self, epoch: i64, resigned: bool) {
            let beat = Beat { router: "owner".into(), epoch: Some(epoch), resigned, copied: Cursor::default() };
            self.election.hear(&beat, self.millis() as Millis, "me", self.now);
        }

        /// Sends a beat so many milliseconds late, and hears it after so many more.
        fn beat(&mut self, late: u64, echo: u64) {
            self.now = self.election.beat_due().unwrap().max(self.now) + Duration::from_millis(late);
            let beat = self.election.beat("me", self.now).unwrap();
            self.now += Duration::from_millis(echo);
            assert!(self.election.beat_due().is_none() && self.election.beat("me", self.now).is_none());
            self.election.hear(&beat, self.millis() as Millis, "me", self.now);
        }

        /// The milliseconds since the start at which it may take over.
        fn until_vacant(&mut self, late: u64, echo: u64) -> u64 {
            while !self.election.is_vacant() {
                self.beat(late, echo);
            }
            self.millis()
        }
    }

    #[test]
    fn only_the_present_owner_breaks_the_silence() {
        let mut standby = Standby::new();
        (0..5).for_each(|_| standby.beat(0, 0));
        standby.hear_owner(5, false);
        (0..5).for_each(|_| standby.beat(0, 0));
        standby.hear_owner(2, false);
        assert_eq!(standby.until_vacant(0, 0), 2500 + 3000);
        standby.election.follow(Some(9), standby.now);
        assert!(!standby.election.is_vacant());
    }

    #[test]
    fn a_slow_standby_waits_three_seconds_and_its_delays_do_not_add_up() {
        for (last_sign, late, echo) in [(1, 0, 0), (499, 0, 5), (250, 130, 40), (100, 300, 600), (0, 0, 900)] {
            let mut standby = Standby::new();
            standby.now += Duration::from_millis(last_sign);
            standby.hear_owner(5, false);
            let waited = standby.until_vacant(late, echo) - last_sign;
            assert!((3000..=3000 + late + 2 * echo).contains(&waited), "{waited} ms with {late} and {echo}");
        }
    }

    #[test]
    fn entries_break_the_silence_only_when_a_beat_is_overdue() {
        for (stored_at, vacant_at) in [(400, 3000), (1500, 2000 + 3000)] {
            let mut standby = Standby::new();
            standby.hear_owner(5, false);
            (0..4).for_each(|_| standby.beat(0, 0));
            standby.election.see_entries(stored_at, standby.now);
            assert_eq!(standby.until_vacant(0, 0), vacant_at);
        }
    }

    #[test]
    fn being_frozen_or_cut_off_is_not_silence() {
        for (frozen, cut_off) in [(60_000, 0), (0, 60_000)] {
            let mut standby = Standby::new();
            standby.beat(frozen, cut_off);
            assert!(standby.until_vacant(0, 0) >= 60_000 + 2500);
        }
    }

    #[test]
    fn a_resignation_counts_only_for_its_own_epoch() {
        let mut standby = Standby::new();
        standby.hear_owner(2, true);
        assert!(!standby.election.is_vacant());
        standby.hear_owner(5, true);
        assert!(standby.election.is_vacant());
    }
}
