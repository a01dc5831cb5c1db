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
        Self { text: text.to_owned(), kind, sense: thesaurus::senses(text).first().copied() }
    }

    /// The term as a word to look up in a list; nothing, if it is not a plain word.
    pub fn word(&self) -> &str {
        if self.kind == Kind::Word { &self.text } else { "" }
    }

    pub fn matches(&self, other: &Term) -> bool {
        let is_word = |term: &Term| matches!(term.kind, Kind::Word | Kind::Name);
        self.sense.zip(other.sense).is_some_and(|(own, other)| own.is_synonym(&other))
            || (self.text == other.text && (self.kind == other.kind || (is_word(self) && is_word(other))))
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
    with_senses(&terms, defines)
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
    if matches!(core, [word] if is_plain(word) && LISTS.products.contains(&*word.folded)) {
        terms.push(term(&text.to_lowercase(), Kind::Name));
    } else if text.starts_with(char::is_alphabetic) && !is_mixed && core.iter().all(is_plain) {
        let is_capitalised = text.chars().skip(starts_sentence.into()).any(char::is_uppercase);
        let is_name = is_capitalised && text != "I" && !text.starts_with("I'");
        terms.push(term(&text.to_lowercase(), if is_name { Kind::Name } else { Kind::Word }));
    } else if let Some(number) = text.strip_prefix('v').filter(|number| is_release(number)) {
        terms.extend([term("version", Kind::Word), term(number, Kind::Literal)]);
    } else if !text.is_empty() {
        let bare = text.strip_prefix('`').and_then(|text| text.strip_suffix('`')).filter(|bare| !bare.contains(' '));
        let is_operator = !text.contains(|character: char| character.is_alphanumeric() || character == '`');
        terms.push(term(bare.unwrap_or(text), if is_operator { Kind::Mark } else { Kind::Literal }));
    }
    terms.extend(is_possessive.then(|| term("'s", Kind::Word)));
    terms.extend(closing.iter().map(|mark| term(&mark.text, Kind::Mark)));
}

fn is_release(number: &str) -> bool {
    number.contains('.') && number.split('.').all(|part| part.parse::<u32>().is_ok())
}

/// Looks up each word, or the longest phrase that it starts.
fn with_senses(terms: &[Term], defines: bool) -> Vec<Term> {
    let (mut read, mut at, mut sets_value) = (Vec::<Term>::with_capacity(terms.len()), 0, false);
    while at < terms.len() {
        let words = terms[at..].iter().take(thesaurus::LONGEST).take_while(|term| term.kind == Kind::Word).count();
        let found = (1..=words).rev().find_map(|length| {
            let text = terms[at..at + length].iter().map(Term::word).collect::<Vec<_>>().join(" ");
            let (senses, later) = (thesaurus::senses(&text), &terms[at + length..]);
            let (before, after) = (read.last().map_or("", Term::word), later.first().map_or("", Term::word));
            // In a text about terms, only a verb that someone does to something is surely not one of them.
            let is_deed = ["i", "we", "you", "to", "can"].contains(&before) && LISTS.determiners.contains(after);
            let may_be = |sense: &&Sense| match sense.is_verb {
                true => (is_deed || !defines) && (!LISTS.determiners.contains(before) || before == "this"),
                false => !defines,
            };
            let fitted =
                senses.iter().filter(may_be).find_map(|sense| in_context(*sense, &text, &read, later, sets_value))?;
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
    let is_after_be = ["is", "are", "was", "were", "be", "been"].contains(&before);
    match (sense.is_verb, sense.form) {
        (true, Form::Base) if is_after_be => None,
        (true, Form::Base) => {
            let is_led = starts_clause || LISTS.before_verbs.contains(before);
            let has_subject = ["i", "we", "you"].contains(&before) || ends_with_subject(earlier);
            // "Delete in C++", "alter table is slow".
            let is_topic = ["in", "or"].contains(&after)
                || later.iter().take(2).any(|term| LISTS.after_subjects.contains(term.word()));
            (has_subject || (is_led && has_object && !is_topic) || LISTS.determiners.contains(after)).then_some(sense)
        }
        // "Set" and "run" are taken for participles only after "be".
        (true, Form::Ed) if sense.inflect(Form::Base).is_some_and(|(base, _)| base == text) => {
            is_after_be.then_some(sense)
        }
        (true, Form::Ing) if ["by", "for", "when", "while", "without"].contains(&before) => Some(sense),
        (true, Form::S) if after.ends_with('s') => Some(sense),
        (true, _) => (!is_named(after)).then_some(sense),
        (false, _) => {
            let is_no_name = text.contains(' ') || LISTS.descriptive.contains(text);
            (is_no_name || !(is_named(after) || is_named(before))).then_some(sense)
        }
    }
}

/// Whether a verb is due next, as after "does the app" or "did Kafka".
fn ends_with_subject(terms: &[Term]) -> bool {
    let is_do = |term: &Term| ["do", "does", "did"].contains(&term.word());
    match terms {
        [.., verb, subject] if is_do(verb) => subject.kind == Kind::Name || ["it", "they"].contains(&subject.word()),
        [.., verb, article, _] => is_do(verb) && LISTS.determiners.contains(article.word()),
        _ => false,
    }
}
