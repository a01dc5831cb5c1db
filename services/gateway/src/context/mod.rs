//! Everything that is put in a model's context: how it is framed, and how it is kept within a budget of tokens.

pub mod brief;
pub mod mail;
pub mod statuses;

pub use protocol::text::tokens;
use protocol::{Cause, Refusal};

/// Room for one frame and the start of its text.
pub const SMALLEST_BUDGET: usize = 200;

pub fn check_budget(budget: usize) -> Result<usize, Refusal> {
    let too_small = || Cause::Invalid.because(format!("the budget must be at least {SMALLEST_BUDGET} tokens"));
    (budget >= SMALLEST_BUDGET).then_some(budget).ok_or_else(too_small)
}
