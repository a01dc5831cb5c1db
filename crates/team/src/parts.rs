//! Long output, sent as numbered parts and then a summary.

use std::collections::{BTreeSet, HashMap, VecDeque};

use protocol::{Cause, Expects, Message, Name, Part, text::some};
use serde::{Deserialize, Serialize};

use crate::{decision::Outcome, draft::check_event_word};

const MOST_PARTS: i32 = 10_000;
/// The series that one sender can have under way.
const SERIES_EACH: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Parts(HashMap<Name, VecDeque<Series>>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Series {
    name: String,
    total: i32,
    sent: BTreeSet<i32>,
}

impl Parts {
    pub fn check(&self, message: &Message) -> Outcome {
        let Some(Part { series, number, total }) = &message.part else { return Ok(()) };
        check_event_word(series)
            .map_err(|_| Cause::Invalid.because("a series is named by up to 128 letters, digits and . _ - : /"))?;
        if !(1..=MOST_PARTS).contains(total) || number.is_some_and(|number| !(1..=*total).contains(&number)) {
            return Err(
                Cause::Invalid.because(format!("parts are numbered from 1 to their total, at most {MOST_PARTS}"))
            );
        }
        if number.is_some() {
            let is_plain = message.expects == Expects::Nothing && message.payload.is_none();
            return is_plain
                .then_some(())
                .ok_or(Cause::Invalid.because("a payload or an ask goes with the summary, not with a part"));
        }
        let mut own = self.0.get(&message.from).into_iter().flatten();
        let sent = own.find(|known| known.name == *series && known.total == *total).map(|known| &known.sent);
        let missing = some((1..=*total).filter(|number| !sent.is_some_and(|sent| sent.contains(number))), 20);
        missing
            .is_empty()
            .then_some(())
            .ok_or(Cause::Conflict.because(format!("{series} still lacks the parts {missing} of {total}")))
    }

    pub fn note(&mut self, message: &Message) {
        let Some(Part { series: name, number: Some(number), total }) = message.part.clone() else { return };
        let own = self.0.entry(message.from.clone()).or_default();
        let known = own.iter().position(|known| known.name == name).and_then(|place| own.remove(place));
        let mut series =
            known.filter(|known| known.total == total).unwrap_or(Series { name, total, sent: BTreeSet::new() });
        series.sent.insert(number);
        own.push_front(series);
        own.truncate(SERIES_EACH);
    }

    pub fn forget(&mut self, member: &Name) {
        self.0.remove(member);
    }
}
