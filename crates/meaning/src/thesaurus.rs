//! The synonyms in `words/synonyms.txt`, in each of their inflections.
//!
//! There is no stemmer: number and tense must match, and one would take "general" for "generate".

use std::{
    collections::{BTreeMap, HashMap},
    sync::LazyLock,
};

use crate::lists::section;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    Base,
    /// A plural, or a verb's third person.
    S,
    Ed,
    Ing,
}

/// One way to read a word: as a verb or not, and in one form.
#[derive(Debug, Clone, Copy)]
pub struct Sense {
    entry: &'static Entry,
    pub form: Form,
    pub is_verb: bool,
}

#[derive(Debug, Default)]
struct Entry {
    forms: Vec<(String, Form)>,
    /// Groups overlap, and two words are synonyms only if one group holds both.
    groups: Vec<usize>,
}

impl Sense {
    pub fn is_synonym(&self, other: &Sense) -> bool {
        self.form == other.form && self.entry.groups.iter().any(|group| other.entry.groups.contains(group))
    }

    /// The same word in another form, with its spelling.
    pub fn inflect(self, form: Form) -> Option<(&'static str, Sense)> {
        let (text, _) = self.entry.forms.iter().find(|(_, own)| *own == form)?;
        Some((text, Sense { form, ..self }))
    }
}

/// The most words in a phrase such as "get rid of".
pub const LONGEST: usize = 4;

static ENTRIES: LazyLock<BTreeMap<(&str, &str), Entry>> = LazyLock::new(entries);
static SENSES: LazyLock<HashMap<String, Vec<Sense>>> = LazyLock::new(index);

/// Verbs come first; where one spelling has two forms, as "run" does, so does the base.
pub fn senses(phrase: &str) -> &'static [Sense] {
    SENSES.get(phrase).map_or(&[], Vec::as_slice)
}

fn groups(part: &str) -> impl Iterator<Item = &'static str> {
    section(include_str!("../words/synonyms.txt"), part).flat_map(|line| line.split("; "))
}

fn entries() -> BTreeMap<(&'static str, &'static str), Entry> {
    let irregular: HashMap<_, _> = groups("irregular").filter_map(|verb| verb.split_once('/')).collect();
    let mut entries = BTreeMap::<_, Entry>::new();
    let all = ["verbs", "nouns", "others"].into_iter().flat_map(|part| groups(part).map(move |group| (part, group)));
    for (number, (part, group)) in all.enumerate() {
        for word in group.split(", ") {
            let entry = entries.entry((part, word)).or_default();
            entry.groups.push(number);
            entry.forms = match part {
                "verbs" => conjugate(word, &irregular),
                "nouns" => vec![(word.to_owned(), Form::Base), (with_s(word), Form::S)],
                _ => vec![(word.to_owned(), Form::Base)],
            };
        }
    }
    entries
}

fn index() -> HashMap<String, Vec<Sense>> {
    let mut senses = HashMap::<_, Vec<_>>::new();
    for ((part, _), entry) in ENTRIES.iter().rev() {
        for (text, form) in &entry.forms {
            senses.entry(text.clone()).or_default().push(Sense { entry, form: *form, is_verb: *part == "verbs" });
        }
    }
    for (verb, noun) in groups("actions").filter_map(|pair| pair.split_once(", ")) {
        let sense = Sense { entry: &ENTRIES[&("verbs", verb)], form: Form::Ing, is_verb: true };
        senses.insert(format!("the {noun} of"), vec![sense]);
    }
    senses
}

fn conjugate(entry: &str, irregular: &HashMap<&str, &str>) -> Vec<(String, Form)> {
    let (base, particle) = entry.split_at(entry.find(' ').unwrap_or(entry.len()));
    let mut forms = vec![(base.to_owned(), Form::Base), (with_s(base), Form::S)];
    let given = irregular.get(base).into_iter().flat_map(|forms| forms.split('/'));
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
    let hisses = ["s", "x", "ch", "sh", "go", "do"].iter().any(|ending| word.ends_with(ending));
    before_y(word).map_or_else(|| format!("{word}{}", if hisses { "es" } else { "s" }), |stem| format!("{stem}ies"))
}

fn before_y(word: &str) -> Option<&str> {
    word.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u']))
}
