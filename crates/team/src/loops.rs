//! Cutting chains in which each message answers the last and says nothing new.
//!
//! A message follows the one that it replies to, or else the last that its sender read. It is a repeat if its sender has
//! lately said the same. One new message, or a human's, ends a chain.

use std::collections::{BTreeMap, HashMap, VecDeque};

use protocol::{Cause, Echo, Event, Kind, Member, MemberKind, Message, Millis, Name, Seq, Severity, text::some};
use serde::{Deserialize, Serialize};

use crate::{
    alerts::identity,
    decision::{Decision, Outcome},
};

/// After this long, mail is no longer the cause of what its reader does.
const CAUSE_LASTS: Millis = 60 * 60 * 1000;
/// Cuts within this time are one alert.
const ONE_ALERT: Millis = 10 * 60 * 1000;
const RECENT_SHAPES: usize = 8;
const DEPTHS: usize = 4096;
/// The very same notice of failure, or an alert that answers an alert, counts as this many repeats.
const FAILURE_WEIGHT: i32 = 3;
const NOTICE_BYTES: usize = 2000;
const FAILURE: &[&str] = &[
    "fail",
    "error",
    "undeliver",
    "unable",
    "cannot",
    "could not",
    "timed out",
    "timeout",
    "unavailable",
    "失败",
    "错误",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Loops {
    last_read: HashMap<Name, (Seq, Millis)>,
    /// Each member's latest, newest first.
    echoes: HashMap<Name, VecDeque<Echo>>,
    /// Of recent repeats.
    depths: BTreeMap<Seq, i32>,
}

impl Loops {
    pub fn last_read(&self, member: &Name, now: Millis) -> Option<Seq> {
        self.last_read.get(member).filter(|(_, at)| now - at < CAUSE_LASTS).map(|(id, _)| *id)
    }

    pub fn read(&mut self, member: &Name, id: Seq, now: Millis) {
        // What is read together comes as one event for each sender, and the newest counts.
        let last = self.last_read.entry(member.clone()).or_default();
        *last = (if last.1 == now { id.max(last.0) } else { id }, now);
    }

    pub fn note(&mut self, member: &Name, id: Seq, echo: &Echo) {
        let own = self.echoes.entry(member.clone()).or_default();
        own.retain(|old| old.shape != echo.shape);
        own.push_front(echo.clone());
        own.truncate(RECENT_SHAPES);
        self.depths.extend((echo.depth > 0).then_some((id, echo.depth)));
        if self.depths.len() > DEPTHS {
            self.depths.pop_first();
        }
    }

    pub fn forget(&mut self, member: &Name) {
        self.last_read.remove(member);
        self.echoes.remove(member);
    }
}

fn hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

/// A hash of a message's set of words, so that quoting the last message adds nothing, and nor does naming its id. For a
/// notice of failure, also one without any word that has a digit, since those may be its times and attempts.
fn shapes(message: &Message, answered: Seq) -> (i64, Option<i64>) {
    let payload = message.payload.as_ref().map_or("", |payload| &payload.0);
    if message.reference.is_some() || message.text.len() + payload.len() > NOTICE_BYTES {
        return ((hash(&message.text) ^ hash(payload).rotate_left(1)).cast_signed(), None);
    }
    let text = [message.event_type.as_deref().unwrap_or_default(), &message.text, payload].join(" ").to_lowercase();
    let of_words = |counts: &dyn Fn(&str) -> bool| {
        let mut words: Vec<_> =
            text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| counts(word)).map(hash).collect();
        words.sort_unstable();
        words.dedup();
        words.into_iter().fold(0_u64, |all, word| all.rotate_left(5) ^ word).cast_signed()
    };
    let (id, is_failure) = (answered.to_string(), FAILURE.iter().any(|cue| text.contains(cue)));
    (
        of_words(&|word| word != id),
        is_failure.then(|| of_words(&|word| !word.bytes().any(|byte| byte.is_ascii_digit()))),
    )
}

impl Decision<'_> {
    pub(crate) fn check_loop(&mut self, from: &Member, message: &Message) -> Outcome {
        let (team, limit) = (self.team, self.team.roster().limits.loop_repeats);
        let Some(id) = self.cause.filter(|_| limit > 0 && from.kind == MemberKind::Agent) else { return Ok(()) };
        let is_humans = |name: &Name| team.roster().member(name).is_some_and(|member| member.kind == MemberKind::Human);
        let Some(answered) = team.mail().envelope(&from.name, id).filter(|envelope| !is_humans(&envelope.from)) else {
            return Ok(());
        };
        let ((shape, of_failure), own) = (shapes(message, id), team.loops.echoes.get(&from.name));
        let (outline, has_said) =
            (of_failure.unwrap_or(shape), |same: &dyn Fn(&Echo) -> bool| own.is_some_and(|own| own.iter().any(same)));
        let is_relay = message.kind == Kind::Alert && answered.kind == Kind::Alert;
        let mut depth = 0;
        if is_relay || has_said(&|old| old.outline == outline) {
            depth = *team.loops.depths.get(&id).unwrap_or(&0);
            // A chain that branches doubles with each round, so its sender's own repeats count too.
            if depth > FAILURE_WEIGHT {
                depth = depth.max(own.and_then(VecDeque::front).map_or(0, |last| last.depth));
            }
            let is_same_failure = of_failure.is_some() && has_said(&|old| old.shape == shape);
            depth += if is_same_failure || is_relay { FAILURE_WEIGHT } else { 1 };
        }
        if depth <= limit {
            self.events.push(Event::Echoed(Echo { shape, outline, depth }));
            return Ok(());
        }
        self.acts_on_refusal = true;
        let (name, to) = (&from.name, some(&message.to, 5));
        self.report_loop(
            from,
            format!("A loop was cut: {name} kept answering {} with the same message to {to}.", answered.from),
        );
        (self.subject, self.notice) = (None, None);
        Err(Cause::Forbidden.because(
            "this message repeats earlier ones in a loop, so it was not sent and a human has been told; do not send it again",
        ))
    }

    pub(crate) fn report_loop(&mut self, about: &Member, text: String) {
        let humans = self.team.humans_over(about);
        let identity = identity(["loop"].into_iter().chain(humans.iter().map(|name| &**name)));
        let text = format!("{text} `sideband log --why {}` shows the chain.", self.seq);
        let alert = self.own_alert(&Name::system(), "loop".into(), Severity::Critical, humans, text);
        self.raise(Name::system(), identity, ONE_ALERT, alert);
    }
}
