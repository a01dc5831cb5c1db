//! Vectors, and the records that carry texts to the encoder and on to the indexer.

use serde::{Deserialize, Serialize};

use crate::{Cause, MemoryRequest, Millis, Name, Origin, Refusal, Unit, UnitId};

/// One text's vectors, one for each chunk of it, end to end as little-endian f32. A text that the model cannot read has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Embedding {
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

impl Embedding {
    pub fn push(&mut self, vector: &[f32]) {
        self.bytes.extend(vector.iter().flat_map(|value| value.to_le_bytes()));
    }

    pub fn vectors(&self, dimension: usize) -> impl Iterator<Item = Vec<f32>> {
        let floats = |vector: &[u8]| vector.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        self.bytes.chunks_exact(dimension * size_of::<f32>()).map(floats)
    }
}

/// The vectors of one model. Those of two spaces are never compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Space {
    /// A fingerprint of the model and of how it is used.
    pub model: String,
    pub dimension: i32,
}

/// An encoded text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vectors {
    pub space: Space,
    pub embedding: Embedding,
}

impl Vectors {
    pub(crate) fn check(&self) -> Result<(), Refusal> {
        let (row, bytes) = (self.space.dimension.max(0) as usize * size_of::<f32>(), &self.embedding.bytes);
        let is_finite = bytes.as_chunks().0.iter().all(|value| f32::from_le_bytes(*value).is_finite());
        if bytes.is_empty() || !bytes.len().is_multiple_of(row) || !is_finite {
            return Err(Cause::Invalid.because("the vectors are not whole rows of finite numbers"));
        }
        Ok(())
    }
}

/// Something that becomes memory by itself. Only services write it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Capture {
    pub source: Name,
    pub at: Millis,
    pub origin: Origin,
    pub origin_id: i64,
    /// Shows it also to all who may see this member's tasks, then or later.
    pub supervisor: Option<Name>,
    pub unit: Unit,
}

/// A member's request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Asked {
    pub member: Name,
    pub at: Millis,
    pub request: MemoryRequest,
    pub refusal: Option<Refusal>,
}

/// Stored units that lacked this model's vectors.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refresh {
    pub ids: Vec<UnitId>,
}

/// An admin's word to make the indexes again from Postgres.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rebuild {
    pub asked_at: Millis,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Job {
    Asked(Asked),
    Capture(Capture),
    Refresh(Refresh),
    Rebuild(Rebuild),
}

/// A job with its vectors, from the encoder to the indexer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Encoded {
    pub job: Job,
    pub space: Space,
    /// One for each of the job's units or texts; absent where the model failed.
    pub embeddings: Vec<Option<Embedding>>,
}
