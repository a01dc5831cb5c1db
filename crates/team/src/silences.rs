//! Keeping alerts from their readers for a time. Those still open are sent when it ends.

use protocol::{Alert, Cause, Event, Hush, Member, MemberKind, Millis, Muting, Name, Seq, Severity};

use crate::{
    Team,
    alerts::LONGEST_KEY,
    decision::{Decision, Outcome, check_length},
    paths::{LONGEST_GLOB, is_literal, names_meet},
};

const EACH: usize = 32;

impl Team {
    /// A silence holds for its maker and those in its charge. Only a human's holds back a critical alert.
    pub(crate) fn is_silenced(&self, reader: &Name, alert: &Alert, now: Millis) -> bool {
        let may = |by: &Member| {
            self.is_in_charge(by, reader) && (by.kind == MemberKind::Human || alert.severity < Severity::Critical)
        };
        let mut current = self.silences.iter().filter(|silence| now < silence.until);
        current
            .any(|silence| self.roster().member(&silence.by).is_some_and(may) && names_meet(&silence.keys, &alert.key))
    }

    /// Changes whenever whom a silence holds for may have.
    pub(crate) fn silences_now(&self, now: Millis) -> (Seq, usize) {
        (self.access_seq().max(self.silenced_seq), self.silences.iter().filter(|silence| now < silence.until).count())
    }

    pub(crate) fn set_silence(&mut self, new: &Muting, now: Millis) {
        self.silenced_seq = self.seq();
        self.silences.retain(|old| now < old.until && (&old.by, &old.keys) != (&new.by, &new.keys));
        self.silences.extend((now < new.until).then(|| new.clone()));
    }
}

impl Decision<'_> {
    pub(crate) fn silence(&mut self, member: &Member, Hush { keys, seconds }: Hush) -> Outcome {
        check_length("a silence's key", &keys, if is_literal(&keys) { LONGEST_KEY } else { LONGEST_GLOB })?;
        let own = || self.team.silences.iter().filter(|old| old.by == member.name && self.now < old.until);
        match (own().any(|old| old.keys == keys), seconds) {
            (false, ..=0) => {
                return Err(Cause::NotFound.because(format!("{} has no silence of exactly that key", member.name)));
            }
            (false, _) if own().count() >= EACH => {
                return Err(Cause::TooLarge.because(format!("a member has at most {EACH} silences")));
            }
            _ => {}
        }
        let until = self.now + Millis::from(seconds) * 1000;
        self.events.push(Event::Silenced(Muting { by: member.name.clone(), keys, until }));
        Ok(())
    }
}
