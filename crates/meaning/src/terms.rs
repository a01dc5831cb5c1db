//! Groups the tokens of English text into terms, and decides which of them a synonym may stand for.

use crate::{
    case::{Weight, starts_sentence},
    lists::LISTS,
    thesaurus::{self, Form, Sense},
    tokens::{Setting, Shape, Token},
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Word,
    /// A word with a capital that its place does not explain. No synonym stands for it.
    Name,
    /// Code, a quote, a path, a number: anything that is not a plain word.
    Literal,
    /// A word that is being quoted, although without quotes.
    Verbatim,
    Mark,
}

#[derive(Debug, Clone)]
pub struct Term {
    /// In lower case for a word or name, and otherwise as written.
    pub text: String,
    pub kind: Kind,
    pub sense: Option<Sense>,
}

impl Term {
    /// A word of a rewriting rule.
    pub fn of(text: &str) -> Self {
        let kind = if text.contains(char::is_alphanumeric) { Kind::Word } else { Kind::Mark };
        let kind = if text.starts_with(char::is_numeric) { Kind::Literal } else { kind };
        Self { text: text.to_owned(), kind, sense: thesaurus::sense(text) }
    }

    /// The term as a word to look up in a list; nothing, if it is not a plain word.
    pub fn word(&self) -> &str {
        if self.kind == Kind::Word { &self.text } else { "" }
    }

    pub fn matches(&self, other: &Term) -> bool {
        let is_word = |term: &Term| matches!(term.kind, Kind::Word | Kind::Name);
        match (self.sense, other.sense) {
            (Some(own), Some(other)) => own == other,
            _ => self.text == other.text && (self.kind == other.kind || (is_word(self) && is_word(other))),
        }
    }
}

pub fn read(tokens: &[Token]) -> Vec<Term> {
    let (mut terms, mut start) = (Vec::new(), 0);
    for chunk in tokens.chunk_by(|_, next| !next.spaced || next.setting == Setting::Quoted) {
        push_chunk(&mut terms, chunk, starts_sentence(tokens, start));
        start += chunk.len();
    }
    let quoted = terms
        .iter()
        .position(|term| term.text == ":" || (term.kind != Kind::Literal && LISTS.quoting.contains(&*term.text)));
    for term in terms.iter_mut().skip(quoted.map_or(usize::MAX, |at| at + 1)) {
        term.kind = Kind::Verbatim;
    }
    let defines = terms.iter().any(|term| LISTS.defining.contains(&*term.text));
    if defines { terms } else { with_senses(&terms) }
}

/// Adds what stands between two spaces, with the punctuation around it as terms of their own.
fn push_chunk(terms: &mut Vec<Term>, chunk: &[Token], starts_sentence: bool) {
    let term = |text: &str, kind| Term { text: text.to_owned(), kind, sense: None };
    let is_outer = |token: &Token, marks| token.setting == Setting::Prose && token.is_mark(marks);
    let (opening, chunk) = chunk.split_at(chunk.iter().take_while(|token| is_outer(token, "(")).count());
    let closers = if chunk.iter().any(|token| is_outer(token, "(")) { ".,:;?!" } else { ".,:;?!)" };
    let (core, closing) =
        chunk.split_at(chunk.len() - chunk.iter().rev().take_while(|token| is_outer(token, closers)).count());
    let is_possessive =
        matches!(core, [.., mark, s] if is_outer(mark, "'") && s.text == "s" && s.setting == Setting::Prose);
    let core = &core[..core.len() - if is_possessive { 2 } else { 0 }];

    terms.extend(opening.iter().map(|mark| term(&mark.text, Kind::Mark)));
    let text: String = core.iter().flat_map(|token| [if token.spaced { " " } else { "" }, &token.text]).collect();
    let text = text.trim_start();
    let is_plain = |token: &Token| token.case == Weight::None && (token.shape == Shape::Word || token.is_mark("'-"));
    let is_mixed = text.contains(char::is_lowercase) && text.chars().skip(1).any(char::is_uppercase);
    if text.starts_with(char::is_alphabetic) && !is_mixed && core.iter().all(is_plain) {
        let is_capitalised = text.chars().skip(starts_sentence.into()).any(char::is_uppercase);
        let is_name = is_capitalised && text != "I" && !text.starts_with("I'");
        terms.push(term(&text.to_lowercase(), if is_name { Kind::Name } else { Kind::Word }));
    } else if !text.is_empty() {
        let bare = text.strip_prefix('`').and_then(|text| text.strip_suffix('`')).filter(|bare| !bare.contains(' '));
        let is_operator = !text.contains(|character: char| character.is_alphanumeric() || character == '`');
        terms.push(term(bare.unwrap_or(text), if is_operator { Kind::Mark } else { Kind::Literal }));
    }
    terms.extend(is_possessive.then(|| term("'s", Kind::Word)));
    terms.extend(closing.iter().map(|mark| term(&mark.text, Kind::Mark)));
}

/// Looks up each word, or the longest phrase that it starts.
fn with_senses(terms: &[Term]) -> Vec<Term> {
    let (mut read, mut at, mut sets_value) = (Vec::<Term>::with_capacity(terms.len()), 0, false);
    while at < terms.len() {
        let words = terms[at..].iter().take(thesaurus::LONGEST).take_while(|term| term.kind == Kind::Word).count();
        let found = (1..=words).rev().find_map(|length| {
            let text = terms[at..at + length].iter().map(Term::word).collect::<Vec<_>>().join(" ");
            let sense = thesaurus::sense(&text)?;
            let fitted = in_context(sense, &text, &read, &terms[at + length..], sets_value)?;
            Some((Term { text, kind: Kind::Word, sense: Some(fitted) }, length))
        });
        let (term, length) = found.unwrap_or_else(|| (terms[at].clone(), 1));
        sets_value |= LISTS.setters.contains(term.word());
        read.push(term);
        at += length;
    }
    read
}

/// None where the word may be a name ("the docs folder", "the remove method") or another part of speech.
fn in_context(sense: Sense, text: &str, earlier: &[Term], later: &[Term], sets_value: bool) -> Option<Sense> {
    let (before, after) = (earlier.last(), later.first());
    let starts_clause = before.is_none_or(|term| term.kind == Kind::Mark);
    let has_object = after.is_some_and(|term| term.kind != Kind::Mark);
    let (before, after) = (before.map_or("", Term::word), after.map_or("", Term::word));
    let is_named = |word: &str| LISTS.named.contains(word) || LISTS.named.contains(word.trim_end_matches('s'));
    if sets_value && ["to", "as", "from"].contains(&before) && !LISTS.determiners.contains(after) {
        return None;
    }
    let is_called = LISTS.callables.contains(after) || (before == "does" && after == "do");
    if is_called && (sense.form == Form::Base || !sense.is_verb) {
        return None;
    }
    let is_determined = earlier.iter().rev().take(2).any(|term| LISTS.determiners.contains(term.word()));
    if LISTS.clipped.contains(text) && !is_determined {
        return None;
    }
    match (sense.is_verb, sense.form) {
        (true, Form::Base) if ["is", "are", "was", "were", "be", "been"].contains(&before) => {
            ["run", "set", "put", "read", "split", "set up", "shut down"]
                .contains(&text)
                .then_some(Sense { form: Form::Ed, ..sense })
        }
        (true, Form::Base) => {
            let is_led = starts_clause || LISTS.before_verbs.contains(before);
            let has_subject = ["i", "we", "you"].contains(&before);
            // "Delete in C++", "alter table is slow".
            let is_topic = ["in", "or"].contains(&after)
                || later.iter().take(2).any(|term| LISTS.after_subjects.contains(term.word()));
            (has_subject || (is_led && has_object && !is_topic) || LISTS.determiners.contains(after)).then_some(sense)
        }
        (true, _) => (!is_named(after)).then_some(sense),
        (false, _) => (text.contains(' ') || !(is_named(after) || is_named(before))).then_some(sense),
    }
}
