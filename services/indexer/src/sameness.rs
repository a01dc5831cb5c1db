//! When two units are one, and when a unit answers a question.

use meaning::Question;
use protocol::{Hit, Name, Origin, Payload, Unit};
use serde_json::Value;

/// Units of which this is equal are merged. Those for different readers never are, which would show one to the other.
pub fn identity(unit: &Unit, source: &Name) -> Vec<String> {
    let readers = unit.visible_to.as_ref().map(|readers| audience(readers, source).join(" "));
    let json = |json: &Option<Payload>| json.as_ref().map(|json| json.0.clone());
    let topic = unit.topic.clone().filter(|_| unit.question.is_some());
    let parts = [
        Some(tidy(&unit.text)),
        unit.question.as_deref().map(tidy),
        json(&unit.input),
        json(&unit.payload),
        topic,
        readers,
    ];
    parts.map(Option::unwrap_or_default).into()
}

pub fn audience<'a>(readers: &'a [Name], source: &'a Name) -> Vec<&'a str> {
    std::collections::BTreeSet::from_iter(readers.iter().chain([source]).map(|name| &**name)).into_iter().collect()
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

/// Why `unit` is not the answer, if it is not.
pub fn objection(unit: &Hit, asked: &Question, input: Option<&Payload>) -> Option<String> {
    let Some(stored) = &unit.question else {
        let what = if unit.provenance.origin == Origin::Written { "note" } else { unit.provenance.origin.as_str() };
        return Some(format!("it is a {what}, with no question"));
    };
    let differs = asked.compare(&Question::read(stored)).err().map(|difference| difference.to_string());
    differs
        .or_else(|| (!is_same_json(unit.input.as_ref(), input)).then(|| "the input differs".into()))
        .or_else(|| (unit.trust < Hit::USUAL_TRUST).then(|| "it was marked as wrong".into()))
}

/// Spacing and the order of keys do not count, unless a number has more digits than parsing would keep.
fn is_same_json(a: Option<&Payload>, b: Option<&Payload>) -> bool {
    let parsed = |json: Option<&Payload>| {
        let is_exact = |json: &&Payload| {
            json.0.split(|it: char| !it.is_ascii_digit() && it != '.').all(|digits| digits.len() <= 15)
        };
        serde_json::from_str::<Value>(&json.filter(is_exact)?.0).ok()
    };
    a == b || parsed(a).is_some_and(|a| Some(a) == parsed(b))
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
        let same = |a: &str, b: &str| is_same_json(Some(&Payload(a.into())), Some(&Payload(b.into())));
        assert!(same(r#"{"a": 1, "b": [2]}"#, r#"{"b":[2],"a":1}"#));
        assert!(!same("[1, 2]", "[2, 1]") && !same("123456789012345678901234567890", "123456789012345678901234567891"));
    }
}
