//! Takes off greetings, thanks, "please" and the final mark, unless they may be what the question is about.

use std::sync::LazyLock;

use crate::{
    lists::{LISTS, section},
    tokens::{self, Setting, Shape, Token},
};

/// Longest first.
struct Phrases(Vec<Vec<String>>);

static REQUESTS: LazyLock<Phrases> = LazyLock::new(|| Phrases::load("requests"));
static GREETINGS: LazyLock<Phrases> = LazyLock::new(|| Phrases::load("greetings"));
static CLOSINGS: LazyLock<Phrases> = LazyLock::new(|| Phrases::load("closings"));
static LOOKALIKES: LazyLock<Phrases> = LazyLock::new(|| Phrases::load("lookalikes"));

impl Phrases {
    fn load(name: &str) -> Self {
        let phrases = section(include_str!("../words/courtesy.txt"), name).flat_map(|line| line.split('|'));
        let words = |phrase| tokens::split(phrase).into_iter().map(|token| token.folded).collect::<Vec<_>>();
        let mut phrases: Vec<_> = phrases.map(words).collect();
        phrases.sort_by_key(|phrase| std::cmp::Reverse(phrase.len()));
        Self(phrases)
    }

    /// How many tokens the longest phrase that starts `tokens` has.
    fn start(&self, tokens: &[Token]) -> Option<usize> {
        let starts =
            |phrase: &&Vec<String>| phrase.iter().eq(tokens.iter().take(phrase.len()).map(|token| &token.folded));
        self.0.iter().find(starts).map(Vec::len)
    }

    fn end(&self, tokens: &[Token]) -> Option<usize> {
        let backwards = || tokens.iter().rev().map(|token| &token.folded);
        self.0.iter().find(|phrase| phrase.iter().rev().eq(backwards().take(phrase.len()))).map(Vec::len)
    }
}

pub fn strip(mut tokens: Vec<Token>) -> Vec<Token> {
    // In "Translate: good night, thanks", all that follows the colon is to be translated.
    let speech = tokens.iter().position(|token| LISTS.speech.contains(&*token.folded));
    let dictates = |pair: &[Token]| pair[0].text == ":" && !pair[1].is_mark("\"`");
    let is_dictated = speech.is_some_and(|at| tokens[at..].windows(2).take(8).any(dictates));
    let mut kept = without_final_marks(&tokens, ".?!");
    while let Some(shorter) = without_closing(kept).filter(|_| !is_dictated) {
        kept = shorter;
    }
    let end = kept.len();
    while let Some(shorter) = without_opening(kept) {
        kept = shorter;
    }
    let start = end - kept.len();
    tokens.truncate(end);
    tokens.drain(..start);
    if let Some(first) = tokens.first_mut() {
        (first.spaced, first.indent) = (false, None);
    }
    if speech.is_none() {
        let mut starts_clause = false;
        tokens.retain(|token| {
            let is_please =
                starts_clause && token.setting == Setting::Prose && token.folded == "please" && token.spaced;
            starts_clause = token.is_mark(".?!,") || token.folded == "and";
            !is_please
        });
    }
    tokens
}

fn without_opening(tokens: &[Token]) -> Option<&[Token]> {
    let request = REQUESTS.start(tokens);
    let rest = &tokens[request.or_else(|| GREETINGS.start(tokens))?..];
    let stands_apart = |token: &Token| token.spaced || token.shape == Shape::Glyph;
    // The dots of `hello.c` and "please .env" belong to the name.
    let is_pause = |at: &usize| {
        rest[*at].is_mark(",!") || (rest[*at].is_mark(".:-–—") && rest.get(at + 1).is_some_and(stands_apart))
    };
    let pauses = (0..rest.len()).take_while(is_pause).count();
    let next = rest.get(pauses)?;
    let is_apart = stands_apart(next) || tokens[0].shape == Shape::Glyph;
    let opens_question = LISTS.openers.contains(&*next.folded);
    let is_courtesy =
        pauses > 0 || (is_apart && (request.is_some() || opens_question || REQUESTS.start(rest).is_some()));
    // "Hello, in French?"
    let is_asked_about = ["in", "是", "的"].contains(&&*next.folded) || (request.is_none() && next.folded == "用");
    let is_subject = is_asked_about && rest.len() - pauses <= 6;
    (is_courtesy && !is_subject && LOOKALIKES.start(tokens).is_none()).then_some(&rest[pauses..])
}

fn without_closing(tokens: &[Token]) -> Option<&[Token]> {
    let (rest, phrase) = tokens.split_at(tokens.len() - CLOSINGS.end(tokens)?);
    let (last, first) = (rest.last()?, phrase.first()?);
    let is_apart = first.spaced || first.shape == Shape::Glyph || last.shape == Shape::Glyph || last.is_mark(",?!");
    let is_spoken = || {
        let is_argument = first.setting == Setting::Command && first.folded != "please";
        let is_awaited = last.text == ":" || LISTS.before_objects.contains(&*last.folded);
        is_argument || is_awaited || rest.iter().rev().take(3).any(|token| LISTS.speech.contains(&*token.folded))
    };
    let is_courtesy = is_apart && (last.is_mark(",.?!") || !is_spoken()) && LOOKALIKES.end(tokens).is_none();
    is_courtesy.then(|| without_final_marks(rest, ".?!,"))
}

fn without_final_marks<'a>(mut tokens: &'a [Token], marks: &str) -> &'a [Token] {
    while let [rest @ .., last] = tokens
        && !rest.is_empty()
        && last.is_mark(marks)
        && !is_operand(rest, last)
    {
        tokens = rest;
    }
    tokens
}

/// Whether a final mark is part of the subject, as in `git add .`, `$?`, `:q!` and "what is 5!".
fn is_operand(before: &[Token], mark: &Token) -> bool {
    match (before, &*mark.text) {
        ([.., last], ".") if mark.setting == Setting::Command => mark.spaced || last.is_mark("./"),
        ([.., last], ".") if mark.spaced => ["to", "into", "find"].contains(&&*last.folded),
        ([.., last], ".") => last.text == "." && last.spaced,
        _ if mark.spaced => false,
        ([.., last], "?" | "!") if last.is_mark("$*\\") => true,
        ([.., colon, word], "!") if colon.text == ":" => !word.spaced && !word.is_number(),
        ([.., lead, last], "!") if last.is_number() || last.folded == "n" => {
            lead.is_mark("+*/=(") || ["is", "s", "compute", "calculate", "evaluate", "算"].contains(&&*lead.folded)
        }
        _ => false,
    }
}
