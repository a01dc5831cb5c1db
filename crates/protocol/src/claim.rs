//! Leases on files and named resources.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Millis, Name, Seq};

/// Asks for all of some paths, or none. What the sender already holds of them is replaced.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ClaimRequest {
    /// Paths relative to the repository, globs, or names such as db:staging.
    pub paths: Vec<String>,
    /// Tells apart a team's repositories. Empty stands for any.
    #[serde(default)]
    pub repository: String,
    /// Others may hold it too, if they also share.
    #[serde(default)]
    pub shared: bool,
    /// How long to hold it; if absent, for as long as the holder lives.
    pub seconds: Option<i32>,
    #[serde(default)]
    pub reason: String,
    /// If it is held, queue instead of being refused.
    #[serde(default)]
    pub queue: bool,
}

/// Gives up claims, held or queued.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Release {
    /// The paths as they were claimed, or a folder or glob around them; if empty, all.
    pub released: Vec<String>,
    /// Only of this claim.
    pub claim: Option<Seq>,
    #[serde(default)]
    pub repository: String,
    /// Whose claims, for someone in charge of it; if absent, the sender's.
    pub holder: Option<String>,
    /// Where the work on them is.
    #[serde(default)]
    pub branch: String,
    #[serde(default)]
    pub commit: String,
}

/// A claim as it now stands. With no paths left, it has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Claim {
    pub id: Seq,
    pub holder: Name,
    pub paths: Vec<String>,
    pub repository: String,
    pub shared: bool,
    pub reason: String,
    pub seconds: Option<i32>,
    /// When it was granted; absent while it is queued.
    pub since: Option<Millis>,
}

impl Claim {
    pub fn until(&self) -> Option<Millis> {
        Some(self.since? + Millis::from(self.seconds?) * 1000)
    }
}

/// Where the last holder of some paths left its work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Handover {
    pub by: Name,
    pub paths: Vec<String>,
    pub repository: String,
    pub branch: String,
    pub commit: String,
}
