//! Brings different phrasings to one, by the rules in `words/phrasings.txt`, which explains their syntax.

use std::{ops::Range, sync::LazyLock};

use crate::{
    lists::{LISTS, section},
    terms::{Kind, Term},
    thesaurus::Form,
};

/// Bounds the backtracking, so that time stays linear in the length of the text.
const LONGEST_SPAN: usize = 24;

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let file = include_str!("../words/phrasings.txt");
    let classes: Vec<_> = section(file, "classes").filter_map(|line| line.split_once(" = ")).collect();
    let expand = |rule: &str| classes.iter().fold(rule.to_owned(), |rule, (name, words)| rule.replace(name, words));
    section(file, "rules").map(|rule| Rule::parse(&expand(rule))).collect()
});

struct Rule {
    pattern: Vec<Part>,
    replacement: Vec<Piece>,
}

enum Part {
    Start,
    End,
    EndOfText,
    OneOf { choices: Vec<Term>, is_optional: bool },
    Verb(Form),
    Span { admits: fn(&Term) -> bool, is_optional: bool, longest: usize },
}

enum Piece {
    Word(Term),
    /// What the pattern's part with this index matched; if a verb, perhaps in another form.
    Matched(usize, Option<Form>),
}

pub fn apply(mut terms: Vec<Term>) -> Vec<Term> {
    let mut spans = Vec::new();
    for rule in RULES.iter() {
        if !rule.may_fit(&terms) {
            continue;
        }
        let (mut rewritten, mut copied, mut at) = (Vec::new(), 0, 0);
        while at < terms.len() {
            let Some(end) = fit(&rule.pattern, &terms, at, &mut spans) else {
                at += 1;
                continue;
            };
            rewritten.extend_from_slice(&terms[copied..at]);
            rule.replacement.iter().for_each(|piece| piece.write(&terms, &spans, &mut rewritten));
            spans.clear();
            (copied, at) = (end, end);
        }
        if copied > 0 {
            terms.splice(..copied, rewritten);
        }
    }
    terms
}

/// Where `pattern` ends, if it fits at `at`. Only then is `spans` longer, by what each part matched.
fn fit(pattern: &[Part], terms: &[Term], at: usize, spans: &mut Vec<Range<usize>>) -> Option<usize> {
    let Some((part, rest)) = pattern.split_first() else { return Some(at) };
    let is_stop = |term: &Term| term.kind == Kind::Mark && [".", "?", "!"].contains(&&*term.text);
    let next = terms.get(at);
    let (shortest, longest) = match part {
        Part::Start => (at == 0 || is_stop(&terms[at - 1])).then_some((0, 0))?,
        Part::End => next.is_none_or(|term| is_stop(term) || term.text == ":").then_some((0, 0))?,
        Part::EndOfText => next.is_none().then_some((0, 0))?,
        Part::OneOf { choices, is_optional } => {
            let fits =
                next.is_some_and(|term| term.kind != Kind::Name && choices.iter().any(|choice| choice.matches(term)));
            (usize::from(!is_optional), usize::from(fits))
        }
        Part::Verb(form) => next?.sense.is_some_and(|sense| sense.is_verb && sense.form == *form).then_some((1, 1))?,
        Part::Span { admits, is_optional, longest } => {
            (usize::from(!is_optional), terms[at..].iter().take(*longest).take_while(|term| admits(term)).count())
        }
    };
    (shortest..longest + 1).rev().find_map(|length| {
        spans.push(at..at + length);
        fit(rest, terms, at + length, spans).or_else(|| spans.pop().and(None))
    })
}

impl Piece {
    fn write(&self, terms: &[Term], spans: &[Range<usize>], output: &mut Vec<Term>) {
        match self {
            Piece::Word(word) => output.push(word.clone()),
            Piece::Matched(part, None) => output.extend_from_slice(&terms[spans[*part].clone()]),
            Piece::Matched(part, Some(form)) => {
                let verb = &terms[spans[*part].start];
                output.push(match verb.sense.and_then(|sense| sense.inflect(*form)) {
                    Some((text, sense)) => Term { text: text.to_owned(), kind: Kind::Word, sense: Some(sense) },
                    None => verb.clone(),
                });
            }
        }
    }
}

impl Rule {
    /// Whether the text has the first word that the pattern needs, which is cheaper to learn than where spans fit.
    fn may_fit(&self, terms: &[Term]) -> bool {
        let needed = self.pattern.iter().find_map(|part| match part {
            Part::OneOf { choices, is_optional: false } => Some(choices),
            _ => None,
        });
        matches!(self.pattern[0], Part::Start | Part::OneOf { .. })
            || needed.is_none_or(|choices| terms.iter().any(|term| choices.iter().any(|choice| choice.matches(term))))
    }

    fn parse(line: &str) -> Self {
        let (pattern, replacement) = line.split_once(" =>").expect("a test parses every rule");
        let parts: Vec<_> = pattern.split_whitespace().map(|part| part.split_once(':').unwrap_or(("", part))).collect();
        let piece = |piece: &str| {
            let (label, class) = piece.split_once(':').unwrap_or((piece, ""));
            let part = parts.iter().position(|(own, _)| *own == label);
            part.map_or_else(|| Piece::Word(Term::of(piece)), |part| Piece::Matched(part, verb_form(class)))
        };
        let replacement = replacement.split_whitespace().map(piece).collect();
        Self { pattern: parts.iter().map(|(_, part)| Part::parse(part)).collect(), replacement }
    }
}

fn verb_form(class: &str) -> Option<Form> {
    let forms = [("@verb", Form::Base), ("@verbs", Form::S), ("@verbed", Form::Ed), ("@verbing", Form::Ing)];
    forms.into_iter().find(|(name, _)| *name == class).map(|(_, form)| form)
}

impl Part {
    fn parse(part: &str) -> Self {
        let (is_optional, part) = (part.ends_with('?'), part.trim_end_matches('?'));
        let span = |admits, longest| Part::Span { admits, is_optional, longest };
        match part {
            "^" => Part::Start,
            "$" => Part::End,
            "$$" => Part::EndOfText,
            "@number" => span(|term| term.kind == Kind::Literal && is_number(term), 1),
            "@code" => span(|term| term.kind == Kind::Literal && !is_number(term), 1),
            "@call" => span(|term| term.kind == Kind::Literal && term.text.ends_with(')'), 1),
            "@name" => span(|term| matches!(term.kind, Kind::Name | Kind::Literal) && !is_number(term), 4),
            "@noun" => span(|term| is_content(term) && !LISTS.needs_article.contains(term.word()), 1),
            "@property" => span(|term| LISTS.properties.contains(term.word()), 1),
            "@thing" => span(|term| is_content(term) || LISTS.determiners.contains(term.word()), 6),
            "@phrase" => span(is_in_phrase, LONGEST_SPAN),
            "@plain" => span(is_affirmed, LONGEST_SPAN),
            "@clause" => span(is_in_clause, LONGEST_SPAN),
            "@simple" => span(|term| is_in_clause(term) && !may_embed(term.word()), LONGEST_SPAN),
            _ if part.starts_with('@') => Part::Verb(verb_form(part).expect("a test parses every rule")),
            _ => Part::OneOf { choices: part.split('|').map(Term::of).collect(), is_optional },
        }
    }
}

fn is_number(term: &Term) -> bool {
    term.text.starts_with(char::is_numeric)
}

fn is_in_phrase(term: &Term) -> bool {
    !matches!(term.kind, Kind::Mark | Kind::Verbatim)
}

fn is_in_clause(term: &Term) -> bool {
    is_in_phrase(term) && !LISTS.scoping.contains(&*term.text) && !LISTS.negations.contains(&*term.text)
}

fn is_affirmed(term: &Term) -> bool {
    is_in_clause(term) || ["and", "or", "all", "each", "that", "which"].contains(&term.word())
}

fn is_content(term: &Term) -> bool {
    is_in_clause(term) && !is_number(term) && !LISTS.grammar.contains(term.word())
}

/// Whether the word may start a second clause, which a phrase moved to the end would attach to.
fn may_embed(word: &str) -> bool {
    word == "to" || word.ends_with("ed") || word.ends_with("ing")
}
