//! The synonyms in `words/synonyms.txt`, in each of their inflections.
//!
//! There is no stemmer: number and tense must match, and one would take "general" for "generate".

use std::{collections::HashMap, sync::LazyLock};

use crate::lists::section;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    Base,
    /// A plural, or a verb's third person.
    S,
    Ed,
    Ing,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sense {
    /// The first word of the line of synonyms.
    pub head: &'static str,
    pub form: Form,
    pub is_verb: bool,
}

/// The most words in a phrase such as "get rid of".
pub const LONGEST: usize = 3;

pub fn sense(phrase: &str) -> Option<Sense> {
    static SENSES: LazyLock<HashMap<String, Sense>> = LazyLock::new(|| entries().into_iter().rev().collect());
    SENSES.get(phrase).copied()
}

/// Where one spelling has two forms, as "run" does, the base comes first.
pub fn entries() -> Vec<(String, Sense)> {
    let mut entries = Vec::new();
    for part in ["verbs", "nouns", "others"] {
        let groups = section(include_str!("../words/synonyms.txt"), part).flat_map(|line| line.split("; "));
        for (group, entry) in groups.flat_map(|group| group.split(", ").map(move |entry| (group, entry))) {
            let head = group.split([',', '/']).next().unwrap_or(group);
            let forms = match part {
                "verbs" => conjugate(entry),
                "nouns" => vec![(entry.to_owned(), Form::Base), (with_s(entry), Form::S)],
                _ => vec![(entry.to_owned(), Form::Base)],
            };
            entries
                .extend(forms.into_iter().map(|(word, form)| (word, Sense { head, form, is_verb: part == "verbs" })));
        }
    }
    entries
}

fn conjugate(entry: &str) -> Vec<(String, Form)> {
    let (verb, particle) = entry.split_at(entry.find(' ').unwrap_or(entry.len()));
    let (base, irregular) = verb.split_once('/').unwrap_or((verb, ""));
    let mut forms = vec![(base.to_owned(), Form::Base), (with_s(base), Form::S)];
    let given = irregular.split_terminator('/');
    forms.extend(given.map(|word| (word.to_owned(), if word.ends_with("ing") { Form::Ing } else { Form::Ed })));
    let stem = base.strip_suffix('e').unwrap_or(base);
    let past = before_y(base).map_or_else(|| format!("{stem}ed"), |stem| format!("{stem}ied"));
    for regular in [(past, Form::Ed), (format!("{stem}ing"), Form::Ing)] {
        if forms.iter().all(|(_, form)| *form != regular.1) {
            forms.push(regular);
        }
    }
    forms.into_iter().map(|(word, form)| (word + particle, form)).collect()
}

fn with_s(word: &str) -> String {
    let hisses = ["s", "x", "ch", "sh", "go"].iter().any(|ending| word.ends_with(ending));
    before_y(word).map_or_else(|| format!("{word}{}", if hisses { "es" } else { "s" }), |stem| format!("{stem}ies"))
}

fn before_y(word: &str) -> Option<&str> {
    word.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u']))
}
