//! Whether two questions ask the same, so that the answer to one can be reused for the other.
//!
//! A wrong yes hands out a wrong answer, and a wrong no costs one call to a model. So nothing is scored: two
//! [`Question`]s are the same only if each of their differences is of a kind known to be harmless. In any language
//! those are case, spacing and politeness; in English also the synonyms and phrasings listed under `words/`.
//!
//! ```
//! use sideband_meaning::{Difference, Question};
//!
//! let stored = Question::read("How do I delete 3 old backups?");
//! assert_eq!(Question::read("Hi, how can I remove three old backups").compare(&stored), Ok(()));
//! assert_eq!(Question::read("How do I delete 30 old backups?").compare(&stored), Err(Difference::Numbers));
//! ```

mod case;
mod courtesy;
mod lists;
mod rewrite;
mod spacing;
mod terms;
#[cfg(test)]
mod tests;
mod thesaurus;
mod tokens;
mod wording;

use crate::{lists::LISTS, tokens::Token, wording::Wording};

/// What is left of a question without its case, spacing and politeness. Equal gists are found by exact lookup, and
/// then judged.
pub fn gist(question: &str) -> String {
    essentials(question).into_iter().map(|token| token.folded).collect::<Vec<_>>().join(" ")
}

fn essentials(text: &str) -> Vec<Token> {
    courtesy::strip(tokens::split(text))
}

/// A question, read once to be compared with many.
#[derive(Debug, Clone)]
pub struct Question {
    tokens: Vec<Token>,
    /// None for a text that only a repeat can match.
    wording: Option<Wording>,
}

/// Why two questions were not taken for the same. It holds none of their text, so it is safe to log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Difference {
    #[error("the numbers differ")]
    Numbers,
    #[error("the negation differs")]
    Negation,
    #[error("the symbols differ")]
    Symbols,
    #[error("the order differs")]
    Order,
    #[error("the words differ")]
    Words,
    #[error("the case differs")]
    Case,
    #[error("the spacing differs")]
    Spacing,
}

impl Question {
    pub fn read(text: &str) -> Self {
        let mut tokens = essentials(text);
        case::mark(&mut tokens);
        Self { wording: Wording::read(&tokens), tokens }
    }

    /// Ok if both ask the same; otherwise the first difference found.
    pub fn compare(&self, stored: &Question) -> Result<(), Difference> {
        if self.folded().eq(stored.folded()) {
            spacing::compare(&self.tokens, &stored.tokens)?;
            return case::compare(&self.tokens, &stored.tokens);
        }
        match (&self.wording, &stored.wording) {
            (Some(asked), Some(stored)) if asked.says_the_same(stored) => Ok(()),
            _ => Err(self.difference(stored)),
        }
    }

    fn folded(&self) -> impl Iterator<Item = &str> {
        self.tokens.iter().map(|token| token.folded.as_str())
    }

    /// Only names a miss; it decides nothing.
    fn difference(&self, stored: &Question) -> Difference {
        let differ_in = |wanted: fn(&&str) -> bool| self.folded().filter(wanted).ne(stored.folded().filter(wanted));
        let sorted = |question| {
            let mut words: Vec<_> = Self::folded(question).collect();
            words.sort_unstable();
            words
        };
        if differ_in(|word| word.contains(char::is_numeric)) {
            Difference::Numbers
        } else if self.tokens.len() == stored.tokens.len() && sorted(self) == sorted(stored) {
            Difference::Order
        } else if differ_in(|word| LISTS.negations.contains(word)) {
            Difference::Negation
        } else if differ_in(|word| word.contains(char::is_alphabetic)) {
            Difference::Words
        } else {
            Difference::Symbols
        }
    }
}
