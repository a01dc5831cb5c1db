//! What memory and the object store answer.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Evidence, Hit, MemoryAnswer, Reference, UnitId, text::phrase};

/// On every response: the size limit of a stored object.
pub const OBJECT_LIMIT_HEADER: &str = "sideband-max-object-bytes";

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Remembered {
    pub ids: Vec<UnitId>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Reused {
    pub hit: bool,
    /// The unit's text, on a hit.
    pub answer: Option<String>,
    pub unit: Option<Hit>,
    /// On a miss, the nearest units. None of them answers the question.
    pub evidence: Vec<Evidence>,
}

impl From<MemoryAnswer> for Reused {
    fn from(MemoryAnswer { mut hits, evidence, .. }: MemoryAnswer) -> Self {
        let unit = hits.pop();
        Self { hit: unit.is_some(), answer: unit.as_ref().map(|unit| unit.text.clone()), unit, evidence }
    }
}

impl Reused {
    /// As a model or a terminal reads it, with at most `chars` of the answer.
    pub fn framed(&self, chars: usize) -> String {
        let line = |Evidence { id, preview, not_an_answer, .. }: &Evidence| {
            format!("[memory {id}, not an answer: {not_an_answer}] {}\n", phrase(preview, 160))
        };
        let miss =
            || self.evidence.iter().map(line).fold("No stored answer.\n".into(), |all: String, line| all + &line);
        self.unit.as_ref().map_or_else(miss, |unit| unit.framed(chars))
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Feedback {
    pub helpful: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Forgotten {
    pub id: UnitId,
    /// What is left of it elsewhere.
    pub notice: Option<String>,
}

impl Forgotten {
    pub fn line(&self) -> String {
        self.notice.iter().fold(format!("Forgot {}.", self.id), |text, notice| format!("{text} {notice}."))
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Stored {
    pub reference: Reference,
    pub bytes: u64,
}

/// A stored object that is a safetensors file of one tensor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Handle {
    pub reference: Reference,
    /// As safetensors names it, such as `F32`.
    pub dtype: String,
    pub shape: Vec<usize>,
    /// The model that it is for.
    pub model: Option<String>,
}
