//! Everything that is put in a model's context: how it is framed, and how it is kept within a budget of tokens.

pub mod brief;
pub mod mail;
pub mod statuses;

use protocol::{Cause, Refusal};

/// Room for one frame and the start of its text.
pub const SMALLEST_BUDGET: usize = 200;

/// Errs high: English runs to about four characters a token, code to three, and other scripts to one or fewer.
pub fn tokens(text: &str) -> usize {
    text.chars()
        .map(|character| if character.is_ascii() { 1 } else { character.len_utf8() + 1 })
        .sum::<usize>()
        .div_ceil(3)
}

pub fn check_budget(budget: usize) -> Result<usize, Refusal> {
    let too_small = || Cause::Invalid.because(format!("the budget must be at least {SMALLEST_BUDGET} tokens"));
    (budget >= SMALLEST_BUDGET).then_some(budget).ok_or_else(too_small)
}
