use std::{borrow::Borrow, fmt, ops::Deref, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize, Serializer};
use utoipa::ToSchema;

use crate::text::clip;

const LONGEST: usize = 63;

/// The name of a team, member, channel or group: lowercase letters, digits and `-`.
///
/// Parsing folds capitals and `_`, because Kafka treats `.` and `_` in topic names as the same.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, example = "backend")]
pub struct Name(Arc<str>);

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a valid name: use 1 to {LONGEST} of a-z, 0-9 and '-', starting with a letter or digit")]
pub struct InvalidName(String);

impl Name {
    /// The sender of the router's own mail. No member has it.
    pub const SYSTEM: &str = "sideband";

    pub fn system() -> Self {
        Self(Self::SYSTEM.into())
    }

    pub fn is_system(&self) -> bool {
        **self == *Self::SYSTEM
    }

    /// The canonical spelling of what someone typed, whether or not it is a valid name.
    pub fn fold(typed: &str) -> String {
        typed.trim().to_ascii_lowercase().replace('_', "-")
    }
}

impl FromStr for Name {
    type Err = InvalidName;

    fn from_str(typed: &str) -> Result<Self, InvalidName> {
        let canonical = |name: &str| {
            let is_valid = (1..=LONGEST).contains(&name.len())
                && !name.starts_with('-')
                && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
            is_valid.then(|| Self(name.into()))
        };
        canonical(typed).or_else(|| canonical(&Self::fold(typed))).ok_or_else(|| InvalidName(clip(typed, 80)))
    }
}

impl TryFrom<String> for Name {
    type Error = InvalidName;

    fn try_from(typed: String) -> Result<Self, InvalidName> {
        typed.parse()
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        self
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn capitals_and_underscores_fold() {
        assert_eq!(&*" Backend_Main ".parse::<Name>().unwrap(), "backend-main");
    }

    #[test]
    fn a_name_cannot_reach_into_another_topic_or_pass_for_a_flag() {
        for typed in ["", "a.b", "a b", "-a", "*", "后端", &"a".repeat(64)] {
            assert!(typed.parse::<Name>().is_err(), "{typed}");
        }
    }
}
