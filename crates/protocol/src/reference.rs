//! The short name of a stored object, and the preview that stands for a long body.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Cause, Refusal,
    text::{clip, phrase},
};

const PREFIX: &str = "sb:";
const DIGITS: usize = 32;
const PREVIEW_CHARS: usize = 400;

/// `sb:` and the first 32 hex digits of the content's SHA-256.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, example = "sb:2cf24dba5fb0a30e26e83b2ac5b9e29e")]
pub struct Reference(u128);

impl Reference {
    /// Of its text, in bytes.
    pub const LENGTH: usize = PREFIX.len() + DIGITS;
    /// Enough of a body's start for its preview.
    pub const PREVIEW_BYTES: u64 = 4 * (PREVIEW_CHARS as u64 + 1);

    pub fn of_sha256(digest: [u8; 32]) -> Self {
        Self(u128::from_be_bytes(digest.as_chunks().0[0]))
    }

    pub fn digits(self) -> String {
        format!("{:032x}", self.0)
    }

    /// Those that a text mentions.
    pub fn all_in(text: &str) -> impl Iterator<Item = Self> {
        text.match_indices(PREFIX).filter_map(|(at, _)| Self::read(text.get(at..at + Self::LENGTH)?))
    }

    fn read(text: &str) -> Option<Self> {
        let is_digits = |digits: &&str| digits.len() == DIGITS && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        u128::from_str_radix(text.strip_prefix(PREFIX).filter(is_digits)?, 16).ok().map(Self)
    }

    /// What travels instead of a body of `bytes` that begins with `start`, in a team with this threshold.
    pub fn preview(self, start: &str, bytes: u64, threshold: usize) -> String {
        let chars = if threshold == 0 { PREVIEW_CHARS } else { PREVIEW_CHARS.min(threshold / 2) };
        format!("{}\n[`get {self}` has all {bytes} bytes]", clip(start, chars))
    }

    /// The size of the body that a preview stands for.
    pub fn previewed_bytes(preview: &str) -> Option<u32> {
        preview.strip_suffix(" bytes]")?.rsplit_once(' ')?.1.parse().ok()
    }
}

impl FromStr for Reference {
    type Err = Refusal;

    fn from_str(typed: &str) -> Result<Self, Refusal> {
        let invalid = || format!("{} is not a reference, which is {PREFIX} and {DIGITS} hex digits", phrase(typed, 80));
        Self::read(typed.trim()).ok_or_else(|| Cause::Invalid.because(invalid()))
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}", self.digits())
    }
}

impl TryFrom<String> for Reference {
    type Error = Refusal;

    fn try_from(typed: String) -> Result<Self, Refusal> {
        typed.parse()
    }
}

impl From<Reference> for String {
    fn from(reference: Reference) -> Self {
        reference.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_is_found_in_its_preview_and_among_lookalikes() {
        let reference = Reference::of_sha256([7; 32]);
        let text = format!("sb: usb:12 sb:{} sb:+{}", "订".repeat(20), "1".repeat(31));
        assert_eq!(Vec::from_iter(Reference::all_in(&reference.preview(&text, 9000, 1000))), [reference]);
        assert_eq!(Reference::previewed_bytes(&reference.preview(&text, 9000, 1000)), Some(9000));
    }
}
