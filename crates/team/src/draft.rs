//! What a message must be like, whoever sends it.

use protocol::{Cause, Draft, Expects, Limits, Reference, Refusal, Verb, text::clip};

use crate::{
    alerts::LONGEST_KEY,
    decision::{check_length, check_seconds},
};

pub(crate) fn check(draft: &Draft, limits: &Limits) -> Result<(), Refusal> {
    let particular = [
        ("reply_to", draft.reply_to.is_some(), Verb::Reply),
        ("channel", draft.channel.is_some(), Verb::Post),
        ("event_type", draft.event_type.is_some(), Verb::Post),
        ("severity", draft.severity.is_some(), Verb::Alert),
        ("alert_key", draft.alert_key.is_some(), Verb::Alert),
    ];
    if let Some((field, _, verb)) = particular.iter().find(|(_, given, verb)| *given && *verb != draft.verb) {
        return Err(Cause::Invalid.because(format!("{field} belongs to `{verb}`, not `{}`", draft.verb)));
    }
    if draft.verb == Verb::Alert && draft.expects == Expects::Reply {
        return Err(Cause::Invalid.because("an alert is never answered; expect an ack instead"));
    }
    if draft.verb == Verb::Alert && draft.part.is_some() {
        return Err(Cause::Invalid.because("an alert has no parts"));
    }
    check_seconds(draft.within_seconds)?;
    draft.reference.as_deref().map(str::parse::<Reference>).transpose()?;
    draft.alert_key.iter().try_for_each(|key| check_length("an alert's key", key, LONGEST_KEY))?;
    if draft.text.trim().is_empty() && draft.payload.is_none() && draft.part.is_none() && draft.reference.is_none() {
        return Err(Cause::Invalid.because("the message is empty"));
    }
    draft.event_type.iter().try_for_each(|event_type| check_event_word(event_type))?;
    draft.payload.iter().try_for_each(|payload| payload.check(limits.json_depth))
}

/// An event type is shown in a message's frame, so it is held to one plain word.
pub(crate) fn check_event_word(word: &str) -> Result<(), Refusal> {
    let plain = |character: char| character.is_alphanumeric() || "._-:/".contains(character);
    if (1..=128).contains(&word.len()) && word.chars().all(plain) {
        return Ok(());
    }
    let word = clip(word, 80);
    Err(Cause::Invalid.because(format!("{word:?} is not an event type: use up to 128 letters, digits and . _ - : /")))
}
