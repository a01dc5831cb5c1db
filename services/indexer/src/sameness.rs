//! When two units are one, and when a unit answers a question.

use std::collections::BTreeSet;

use meaning::Question;
use protocol::{Hit, Name, Origin, Payload, Reuse, Unit, task_readers};
use serde_json::Value;

/// Units of which this is equal are merged. Those for different readers never are, which would show one to the other.
pub fn identity(unit: &Unit, audience: Option<&BTreeSet<String>>) -> Vec<String> {
    let (json, readers) =
        (|json: &Option<Payload>| json.as_ref().map(|json| json.0.clone()), audience.map(|names| format!("{names:?}")));
    let parts = [
        Some(tidy(&unit.text)),
        unit.question.as_deref().map(tidy),
        json(&unit.input),
        json(&unit.payload),
        unit.topic.clone(),
        readers,
    ];
    parts.map(Option::unwrap_or_default).into()
}

pub fn audience(readers: &[impl ToString], source: &Name) -> BTreeSet<String> {
    readers.iter().map(ToString::to_string).chain([source.to_string()]).collect()
}

/// What a question has in common with its repeats.
pub fn gist(question: &str, input: Option<&Payload>) -> String {
    format!("{}\0{}", meaning::gist(question), input.map(canonical).unwrap_or_default())
}

/// A sentence without its spacing, its capital and its full stop. In anything that may be code, those count.
fn tidy(text: &str) -> String {
    let (text, is_prose) =
        (text.trim(), |character: char| character.is_alphanumeric() || " ,.?!-。，".contains(character));
    let sentence = text.strip_suffix(['.', '。']).filter(|rest| rest.ends_with(char::is_alphanumeric)).unwrap_or(text);
    let mut words = Vec::from_iter(sentence.split_whitespace().map(str::to_owned));
    if words.len() < 3 || !text.chars().all(is_prose) {
        return text.replace("\r\n", "\n");
    }
    if words[0].chars().skip(1).all(char::is_lowercase) {
        words[0] = words[0].to_lowercase();
    }
    words.join(" ")
}

/// A question, read once to be compared with many.
pub struct Asking<'a> {
    reuse: &'a Reuse,
    member: &'a Name,
    question: Question,
    input: Option<String>,
}

impl<'a> Asking<'a> {
    pub fn new(reuse: &'a Reuse, member: &'a Name) -> Self {
        Self { reuse, member, question: Question::read(&reuse.question), input: reuse.input.as_ref().map(canonical) }
    }

    /// Why `unit` is not the answer, if it is not.
    pub fn objection(&self, unit: &Hit) -> Option<String> {
        let Some(stored) = &unit.question else {
            let what = if unit.provenance.origin == Origin::Written { "note" } else { unit.provenance.origin.as_str() };
            return Some(format!("it is a {what}, with no question"));
        };
        let others = [
            (unit.input.as_ref().map(canonical) != self.input, "the input differs"),
            (unit.trust < Hit::USUAL_TRUST, "it was marked as wrong"),
            (self.reuse.for_task && !self.suits_task(unit), "it cannot stand as this task's result"),
        ];
        let differs = self.question.compare(&Question::read(stored)).err().map(|difference| difference.to_string());
        differs.or_else(|| others.into_iter().find(|(holds, _)| *holds).map(|(_, why)| why.into()))
    }

    /// A task's result is seen by all who see the task, and sets triggers off, so it cannot be private or a peer's word.
    fn suits_task(&self, unit: &Hit) -> bool {
        let is_vouched = unit.provenance.origin == Origin::Task || unit.source == *self.member;
        let is_seen = unit.visible_to.as_ref().is_none_or(|readers| readers.contains(&task_readers(self.member)));
        is_vouched && is_seen && unit.topic == self.reuse.topic
    }
}

/// JSON without its spacing and the order of its keys, unless a number has more digits than parsing would keep.
fn canonical(Payload(json): &Payload) -> String {
    let is_exact = json.split(|it: char| !it.is_ascii_digit() && it != '.').all(|digits| digits.len() <= 15);
    let Some(mut value) = serde_json::from_str::<Value>(json).ok().filter(|_| is_exact) else { return json.clone() };
    value.sort_all_objects();
    value.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_cannot_change_a_meaning_is_ignored() {
        assert_eq!(tidy(" The logo  is teal. "), tidy("the logo is teal"));
        for (a, b) in [
            ("run ls -R", "run ls -r"),
            ("now run git add .", "now run git add"),
            ("if a:\n  b\nc", "if a:\n  b\n  c"),
            ("US is big", "us is big"),
        ] {
            assert_ne!(tidy(a), tidy(b));
        }
        let same = |a: &str, b: &str| canonical(&Payload(a.into())) == canonical(&Payload(b.into()));
        assert!(same(r#"{"a": 1, "b": [2]}"#, r#"{"b":[2],"a":1}"#));
        assert!(!same("[1, 2]", "[2, 1]") && !same("123456789012345678901234567890", "123456789012345678901234567891"));
    }
}
