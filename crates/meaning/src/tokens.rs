//! Cuts text into words and marks, and notes which of them stand in code, quotes or a command.

use unicode_normalization::{UnicodeNormalization, char as unicode};

use crate::{case::Weight, lists::LISTS};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    /// A run of letters, digits and underscores.
    Word,
    /// One character of a script written without spaces.
    Glyph,
    Mark,
}

/// Where a token stands. A closing quote is inside, and an opening one is not: the gap before it is prose.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Setting {
    Prose,
    Quoted,
    /// Among the arguments of a command that was typed without backticks.
    Command,
}

#[derive(Debug, Clone)]
pub struct Token {
    pub text: String,
    pub folded: String,
    pub shape: Shape,
    /// Whether white space comes before it.
    pub spaced: bool,
    /// The width of that space, if the token starts a line other than the first.
    pub indent: Option<usize>,
    pub setting: Setting,
    pub case: Weight,
}

impl Token {
    pub fn is_mark(&self, marks: &str) -> bool {
        self.shape == Shape::Mark && marks.contains(&self.text)
    }

    pub fn is_number(&self) -> bool {
        self.text.chars().all(char::is_numeric)
    }
}

pub fn split(text: &str) -> Vec<Token> {
    let (text, mut tokens) = (normalise(text), Vec::new());
    let mut rest = text.trim();
    while let Some(first) = rest.trim_start().chars().next() {
        let (gap, start) = rest.split_at(rest.len() - rest.trim_start().len());
        let shape = shape(first);
        let (text, after) = start.split_at(if shape == Shape::Word { word_length(start) } else { first.len_utf8() });
        tokens.push(Token {
            text: text.to_owned(),
            folded: fold(text),
            shape,
            spaced: !gap.is_empty(),
            indent: gap.rsplit_once('\n').map(|(_, indent)| indent.chars().count()),
            setting: Setting::Prose,
            case: Weight::None,
        });
        rest = after;
    }
    mark_quotes(&mut tokens);
    mark_commands(&mut tokens);
    tokens
}

/// Less than NFKC, which would turn 2³ into 23.
fn normalise(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    let mut plain = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '“' | '”' | '„' | '«' | '»' | '「' | '」' => plain.push('"'),
            '‘' | '’' => plain.push('\''),
            '。' | '｡' | '।' => plain.push('.'),
            '؟' => plain.push('?'),
            '、' | '،' => plain.push(','),
            '¿' | '¡' | '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}' => {}
            '…' | '\u{ff01}'..='\u{ffe6}' => unicode::decompose_compatible(character, |part| plain.push(part)),
            _ => plain.push(character),
        }
    }
    plain.nfc().collect()
}

/// By way of upper case, so that ß meets SS and ς meets Σ.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.to_uppercase().chars().flat_map(char::to_lowercase).nfc().collect()
}

fn shape(character: char) -> Shape {
    match character {
        '\u{3041}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{323af}' => Shape::Glyph,
        _ if character.is_alphanumeric() || character == '_' || unicode::is_combining_mark(character) => Shape::Word,
        _ => Shape::Mark,
    }
}

/// A number ends where its unit starts, so that `10MB` is `10 MB`.
fn word_length(text: &str) -> usize {
    let word = &text[..text.find(|character| shape(character) != Shape::Word).unwrap_or(text.len())];
    let unit = word.trim_start_matches(|character: char| character.is_ascii_digit());
    let has_unit = unit.len() < word.len() && LISTS.units.contains(&*fold(unit));
    if has_unit { word.len() - unit.len() } else { word.len() }
}

/// A quote that is never closed runs to the end, which errs towards a miss.
fn mark_quotes(tokens: &mut [Token]) {
    let (mut open, mut at): (Option<(String, usize)>, _) = (None, 0);
    while at < tokens.len() {
        let mark = &tokens[at];
        let is_quote = mark.is_mark("`\"'");
        let run =
            1 + tokens[at + 1..].iter().take_while(|next| is_quote && !next.spaced && next.text == mark.text).count();
        let next = tokens.get(at + run).filter(|next| !next.spaced);
        let after_word = at > 0 && !mark.spaced && tokens[at - 1].shape == Shape::Word;
        let is_apostrophe = mark.text == "'"
            && match open {
                Some(_) => after_word && next.is_some_and(|next| next.shape == Shape::Word),
                None => after_word || next.is_none_or(|next| next.folded == "s"),
            };
        let setting = if open.is_some() { Setting::Quoted } else { Setting::Prose };
        match &open {
            _ if !is_quote || is_apostrophe => {}
            // Two in a row are an empty string, or a typesetter's quote.
            None if run != 2 => open = Some((mark.text.clone(), run)),
            Some((opener, length)) if *opener == mark.text && run >= *length => open = None,
            _ => {}
        }
        tokens[at..at + run].iter_mut().for_each(|token| token.setting = setting);
        at += run;
    }
}

/// A command runs from a program's name or a flag to the next word of grammar.
fn mark_commands(tokens: &mut [Token]) {
    let mut in_command = false;
    for at in 0..tokens.len() {
        let (token, next) = (&tokens[at], tokens.get(at + 1));
        let resumes_prose = token.shape == Shape::Glyph
            || (token.spaced && token.text.len() > 1 && LISTS.grammar.contains(&*token.folded))
            || (token.is_mark(",?") && next.is_none_or(|next| next.spaced));
        let is_word = |next: &Token| !next.spaced && next.text.starts_with(char::is_alphabetic);
        let is_flag =
            token.text == "-" && (token.spaced || at == 0 || tokens[at - 1].text == "-") && next.is_some_and(is_word);
        let starts = is_flag || (LISTS.commands.contains(&*token.folded) && next.is_some_and(|next| next.spaced));
        if token.setting == Setting::Prose {
            in_command &= !resumes_prose;
            tokens[at].setting = if in_command { Setting::Command } else { Setting::Prose };
            in_command |= starts;
        }
    }
}
