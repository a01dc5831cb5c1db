//! An English question in standard wording. Two are the same if they match term for term.

use std::collections::HashSet;

use crate::{
    lists::LISTS,
    rewrite,
    terms::{self, Kind, Term},
    thesaurus::Form,
    tokens::{Setting, Shape, Token},
};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Article {
    None,
    A,
    The,
}

#[derive(Debug, Clone)]
pub struct Wording {
    terms: Vec<(Article, Term)>,
    has_capitals: bool,
}

impl Wording {
    /// None unless the text is English prose whose exact words do not matter.
    pub fn read(tokens: &[Token]) -> Option<Self> {
        if tokens.iter().any(forbids_rewording) {
            return None;
        }
        let mut terms = rewrite::apply(terms::read(tokens)).into_iter().peekable();
        let mut wording = Vec::new();
        while let Some(term) = terms.next() {
            let article = match term.word() {
                "a" => Article::A,
                "the" => Article::The,
                _ => Article::None,
            };
            // In "copy a to b" and "a few", the article is a word like any other.
            let takes_article = |next: &Term| {
                let is_content = !LISTS.grammar.contains(next.word()) && !LISTS.needs_article.contains(next.word());
                article != Article::None && next.kind != Kind::Mark && is_content
            };
            wording.push(terms.next_if(takes_article).map_or((Article::None, term), |noun| (article, noun)));
        }
        Some(Self { terms: wording, has_capitals: tokens.iter().any(|token| token.text.contains(char::is_uppercase)) })
    }

    pub fn says_the_same(&self, other: &Wording) -> bool {
        let both_have_capitals = self.has_capitals && other.has_capitals;
        let matches = |own: &Term, other: &Term| own.matches(other) && (own.kind == other.kind || !both_have_capitals);
        self.terms.len() == other.terms.len()
            && self.terms.iter().zip(&other.terms).all(|((_, own), (_, other))| matches(own, other))
            && self.articles_agree(other)
            && !self.swaps_synonyms(other)
    }

    fn articles_agree(&self, other: &Wording) -> bool {
        let is_how_to = self.terms.first().is_some_and(|(_, term)| term.word() == "how-to");
        // "The `load` function reads a file" speaks of any file, whatever the article.
        let describes_code = matches!(&self.terms[..], [(_, code), (_, kind), (_, verb), ..]
            if code.kind == Kind::Literal
                && LISTS.callables.contains(kind.word())
                && verb.sense.is_some_and(|sense| sense.is_verb && sense.form == Form::S));
        let mut last_omission = None;
        for (at, ((own, _), (other, _))) in
            self.terms.iter().zip(&other.terms).enumerate().filter(|(_, (own, other))| own.0 != other.0)
        {
            // "What is the time" is not "what is time", nor is "the database" "a database".
            let is_predicate = at > 0 && ["is", "are", "was", "were", "be"].contains(&self.terms[at - 1].1.word());
            let has = |article| [*own, *other].contains(&article);
            let is_left_out = has(Article::None) && (is_how_to || !has(Article::A));
            if is_predicate || !(is_left_out || describes_code) {
                return false;
            }
            // An article that moved may have changed a verb into a noun: "test the build", "the test build".
            let omits = *own == Article::None;
            if last_omission.replace((at, omits)).is_some_and(|(last, omitted)| omitted != omits && at - last <= 2) {
                return false;
            }
        }
        true
    }

    /// A text that sets two synonyms against each other means two things by them.
    fn swaps_synonyms(&self, other: &Wording) -> bool {
        let pairs = self.terms.iter().zip(&other.terms).map(|((_, own), (_, other))| (&own.text, &other.text));
        let replaced: HashSet<_> = pairs.filter(|(own, other)| own != other).collect();
        replaced.iter().any(|(own, other)| replaced.contains(&(other, own)))
    }
}

fn forbids_rewording(token: &Token) -> bool {
    let is_foreign = token.shape == Shape::Glyph
        || (token.shape == Shape::Word && !token.text.is_ascii() && !token.text.starts_with(char::is_uppercase))
        || LISTS.foreign.contains(&*token.folded);
    let is_nested = token.indent.is_some_and(|indent| indent > 0);
    is_nested || (token.setting == Setting::Prose && (is_foreign || LISTS.about_words.contains(&*token.folded)))
}
