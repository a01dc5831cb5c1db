//! Which spaces carry meaning: `rm -rf / tmp` is not `rm -rf /tmp`, but "a , b" is "a, b".

use crate::{
    Difference,
    tokens::{Setting, Shape, Token},
};

const PUNCTUATION: &str = ".,:;?!()[]\"'`《》【】·—";
const IN_PATHS: &str = "/\\*~";

/// Both must have the same tokens.
pub fn compare(asked: &[Token], stored: &[Token]) -> Result<(), Difference> {
    let gap_differs = |at: usize| asked[at].spaced != stored[at].spaced && (matters(asked, at) || matters(stored, at));
    if (1..asked.len()).any(gap_differs) || is_nested_differently(asked, stored) {
        return Err(Difference::Spacing);
    }
    Ok(())
}

/// Python and YAML nest by indentation. Its width is free, but not whether a line steps in or out.
fn is_nested_differently(asked: &[Token], stored: &[Token]) -> bool {
    let lines: Vec<_> =
        asked.iter().zip(stored).filter_map(|(asked, stored)| asked.indent.zip(stored.indent)).collect();
    let mut depths = [&lines[..], &[(0, 0)][..(lines.len() == 1).into()]].concat();
    depths.sort_unstable();
    depths.windows(2).any(|pair| pair[0].0.cmp(&pair[1].0) != pair[0].1.cmp(&pair[1].1))
}

/// Whether the gap before the token `at`, or the lack of one, is part of what the text says.
fn matters(tokens: &[Token], at: usize) -> bool {
    let (left, right) = (&tokens[at - 1], &tokens[at]);
    let touches = |marks| left.is_mark(marks) || right.is_mark(marks);
    if left.shape == Shape::Glyph || right.shape == Shape::Glyph {
        return touches(IN_PATHS);
    }
    if right.setting != Setting::Prose || (left.is_mark("\"'") && left.text == right.text) {
        return true;
    }
    if binds(tokens, at - 1) || binds(tokens, at) || (left.is_mark("$") && right.is_mark("(")) {
        return true;
    }
    let is_amount = left.is_mark("$€£¥") && right.is_number() || left.is_number() && right.is_mark("%°");
    let is_unit = left.shape == Shape::Word && right.shape == Shape::Word;
    !(touches(PUNCTUATION) || is_amount || is_unit || is_arithmetic(tokens, at - 1) || is_arithmetic(tokens, at))
}

fn neighbours(tokens: &[Token], at: usize) -> Option<[&Token; 3]> {
    Some([tokens.get(at.checked_sub(1)?)?, &tokens[at], tokens.get(at + 1)?])
}

/// Whether punctuation is part of a number, name or path: `1,000`, `.env`, `a :hover`, `./`, `key:value`.
fn binds(tokens: &[Token], at: usize) -> bool {
    neighbours(tokens, at).is_some_and(|[left, mark, right]| {
        let in_number = mark.is_mark(".,:") && !mark.spaced && left.is_number() && right.is_number();
        let leads = mark.is_mark(".:!?") && mark.spaced && right.shape == Shape::Word;
        let in_path = mark.is_mark(".") && (left.is_mark(IN_PATHS) || right.is_mark(IN_PATHS));
        let in_pair = mark.is_mark(":") && !mark.spaced && left.shape == Shape::Word && right.shape == Shape::Word;
        in_path || (!right.spaced && (in_number || leads || in_pair))
    })
}

fn is_arithmetic(tokens: &[Token], at: usize) -> bool {
    let is_operand = |token: &Token| token.is_number() || (token.shape == Shape::Word && token.text.len() == 1);
    neighbours(tokens, at)
        .is_some_and(|[left, mark, right]| mark.is_mark("+*×÷<>^") && is_operand(left) && is_operand(right))
}
