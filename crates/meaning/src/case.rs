//! Which capitals carry meaning: `ls -R` is not `ls -r`, but "RUN IT" is "run it".

use std::collections::HashMap;

use crate::{
    Difference,
    lists::LISTS,
    tokens::{Setting, Shape, Token},
};

/// How much a word's case says.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    None,
    /// Code, a path, a unit: it counts, unless the whole text has lost its case.
    Literal,
    /// `-r`, `%m`, `\d`: it counts even in a text that is all lower case, for that is how commands are typed.
    Switch,
}

pub fn starts_sentence(tokens: &[Token], at: usize) -> bool {
    at == 0 || (tokens[at].spaced && tokens[at].setting == Setting::Prose && tokens[at - 1].is_mark(".?!"))
}

pub fn mark(tokens: &mut [Token]) {
    // A writer who spells one word in two ways may mean two things: "rename Foo to foo".
    let mut spellings = HashMap::new();
    for at in (0..tokens.len()).filter(|at| tokens[*at].shape == Shape::Word && !starts_sentence(tokens, *at)) {
        let (first, varies) = spellings.entry(&tokens[at].folded).or_insert((&tokens[at].text, false));
        *varies |= **first != tokens[at].text;
    }
    let varies = |at: usize| spellings.get(&tokens[at].folded).is_some_and(|(_, varies)| *varies);
    let is_about_names = tokens.iter().any(|token| LISTS.about_names.contains(&*token.folded));
    let is_suspect = |at: usize| varies(at) || (is_about_names && LISTS.products.contains(&*tokens[at].folded));
    let weights: Vec<_> = (0..tokens.len()).map(|at| weigh(tokens, at, is_suspect(at))).collect();
    tokens.iter_mut().zip(weights).for_each(|(token, weight)| token.case = weight);
}

fn weigh(tokens: &[Token], at: usize, is_suspect: bool) -> Weight {
    let token = &tokens[at];
    let joined =
        |at: usize| tokens.get(at).filter(|token| at > 0 && !token.spaced).map(|token| (&tokens[at - 1], token));
    let (before, after) = (joined(at).map(|pair| pair.0), joined(at + 1).map(|pair| pair.1));
    let far_before = before.and_then(|_| joined(at - 1)).map(|pair| pair.0);
    let is_flag = before.is_some_and(|mark| mark.text == "-")
        && far_before.is_none_or(|far| far.is_mark("`\"'(") || (far.shape == Shape::Glyph && token.text.len() < 3));
    if token.shape == Shape::Word && (is_flag || before.is_some_and(|mark| mark.is_mark("%\\"))) {
        return Weight::Switch;
    }
    let previous = at.checked_sub(1).map(|at| &tokens[at]);
    let is_dotted = |mark: Option<&Token>, far: Option<&Token>| {
        mark.is_some_and(|mark| mark.is_mark(".:")) && far.is_some_and(|far| far.shape != Shape::Glyph)
    };
    let in_identifier = token.text.contains('_')
        || (token.text.starts_with(char::is_lowercase) && token.text.contains(char::is_uppercase))
        || [before, after].into_iter().flatten().any(|mark| mark.is_mark("/$@=<>[{~*"))
        || is_dotted(before, far_before)
        || is_dotted(after, joined(at + 2).map(|pair| pair.1));
    let is_unit = previous.is_some_and(Token::is_number) && LISTS.units.contains(&*token.folded);
    let is_named = previous.is_some_and(|word| ["named", "called", "password"].contains(&&*word.folded));
    let is_letter = token.text.chars().count() == 1 && !["a", "i"].contains(&&*token.folded) && before.is_none();
    let is_initial = starts_sentence(tokens, at);
    let has_chosen_capital = token.text.chars().skip(is_initial.into()).any(char::is_uppercase);
    let is_holder = |word: Option<&Token>| word.is_some_and(|word| LISTS.case_sensitive.contains(&*word.folded));
    let names_holder =
        is_holder(previous) || (is_holder(tokens.get(at + 1)) && previous.is_some_and(|word| word.folded == "the"));
    let is_ambiguous = (is_letter && !is_initial)
        || (has_chosen_capital
            && token.text != "I"
            && (is_suspect || names_holder || LISTS.homographs.contains(&*token.folded)));
    let is_literal = token.setting != Setting::Prose || in_identifier || is_unit || is_named || is_ambiguous;
    if is_literal && token.shape == Shape::Word { Weight::Literal } else { Weight::None }
}

/// Whether the text is all in lower case, upper case or title case, so that its capitals say nothing. A title needs
/// `least_words` to be told from a sentence.
fn is_flat(tokens: &[Token], least_words: usize) -> bool {
    let has = |case: fn(char) -> bool| tokens.iter().any(|token| token.text.contains(case));
    let starting = |case: fn(char) -> bool| {
        tokens
            .iter()
            .enumerate()
            .filter(|(at, token)| (*at == 0 || token.spaced) && token.text.starts_with(case))
            .count()
    };
    let is_title = || starting(char::is_lowercase) == 0 && starting(char::is_uppercase) >= least_words;
    !has(char::is_uppercase) || !has(char::is_lowercase) || is_title()
}

/// Both must have the same tokens.
pub fn compare(asked: &[Token], stored: &[Token]) -> Result<(), Difference> {
    let differing: Vec<_> = (0..asked.len()).filter(|at| asked[*at].text != stored[*at].text).collect();
    let weight = |at: usize| asked[at].case.max(stored[at].case);
    let plain = differing.iter().filter(|at| weight(**at) == Weight::None).count();
    // If one word alone differs, as in "Is Vec fast?", it may be a name that the writer spelled with care.
    let is_careless = plain >= 3 || is_flat(asked, 0) || is_flat(stored, 0);
    // If ordinary words kept their case and only a literal did not, then that was meant.
    let prose_differs = plain > 0 || differing.first() == Some(&0);
    let flattened: Vec<_> = [asked, stored].into_iter().filter(|text| prose_differs && is_flat(text, 3)).collect();
    let is_harmless = |at: usize| {
        let tails = [asked, stored].map(|text| text[at].text.chars().skip(1).collect::<String>());
        // Maße and Masse meet in upper case, and are different words.
        let is_respelled = tails.iter().all(|tail| tail.contains(char::is_lowercase))
            && tails[0].to_lowercase() != tails[1].to_lowercase();
        let is_initial = starts_sentence(asked, at) && tails[0] == tails[1];
        match weight(at) {
            _ if is_respelled => false,
            Weight::None => {
                is_careless || is_initial || LISTS.products.contains(&*asked[at].folded) || asked[at].folded == "i"
            }
            Weight::Literal => !flattened.is_empty() || (is_initial && at == 0),
            Weight::Switch => flattened.iter().any(|text| text[at].text.starts_with(char::is_uppercase)),
        }
    };
    if differing.iter().copied().all(is_harmless) { Ok(()) } else { Err(Difference::Case) }
}
