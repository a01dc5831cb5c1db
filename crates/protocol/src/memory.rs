//! Requests to the team's memory, on their way through the encoder to the indexer, and the answers.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Cause, Millis, Name, Refusal,
    text::{clip, phrase, quote},
};

/// A record on a member's memory topic.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MemoryRequest {
    /// Repeated in the answer.
    #[serde(default)]
    pub key: String,
    pub task: MemoryTask,
    /// Sends the answer to the gateways instead of the member's own topic.
    #[serde(default)]
    pub via_gateway: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum MemoryTask {
    Remember(Remember),
    Recall(Recall),
    Compare(Compare),
}

/// Scores texts by their nearness to a query, and stores nothing. Each hit's id is its text's index.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Compare {
    pub wanted: String,
    pub candidates: Vec<String>,
}

impl Compare {
    pub const MOST_CANDIDATES: usize = 256;
    pub const LONGEST_CHARS: usize = 300;

    fn check(&self) -> Result<(), Refusal> {
        let is_long = |text: &String| text.chars().count() > Self::LONGEST_CHARS;
        if self.candidates.len() > Self::MOST_CANDIDATES || self.candidates.iter().chain([&self.wanted]).any(is_long) {
            let (most, longest) = (Self::MOST_CANDIDATES, Self::LONGEST_CHARS);
            return Err(Cause::TooLarge.because(format!("at most {most} texts of {longest} characters are compared")));
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Remember {
    pub units: Vec<Unit>,
}

/// One thing to remember.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Unit {
    pub text: String,
    #[serde(default)]
    pub tags: Vec<String>,
    /// The question that `text` answers.
    pub question: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Recall {
    pub query: String,
    #[serde(default = "Recall::default_limit")]
    pub limit: i32,
}

impl Recall {
    pub const MOST_HITS: i32 = 100;
    const LONGEST_QUERY: usize = 8 << 10;

    pub fn default_limit() -> i32 {
        5
    }

    fn check(&self) -> Result<(), Refusal> {
        if self.query.trim().is_empty() {
            return Err(Cause::Invalid.because("the query is empty"));
        }
        if self.query.len() > Self::LONGEST_QUERY {
            return Err(Cause::TooLarge.because(format!("a query holds at most {} bytes", Self::LONGEST_QUERY)));
        }
        if !(1..=Self::MOST_HITS).contains(&self.limit) {
            return Err(Cause::Invalid.because(format!("the limit must be from 1 to {}", Self::MOST_HITS)));
        }
        Ok(())
    }
}

impl Unit {
    const LARGEST: usize = 64 << 10;
    const MOST_TAGS: usize = 64;

    fn parts(&self) -> impl Iterator<Item = &String> {
        [&self.text].into_iter().chain(&self.question).chain(&self.tags)
    }

    fn bytes(&self) -> usize {
        self.parts().map(String::len).sum()
    }

    pub fn check(&self) -> Result<(), Refusal> {
        if self.text.trim().is_empty() {
            return Err(Cause::Invalid.because("the text to remember is empty"));
        }
        if self.bytes() > Self::LARGEST || self.tags.len() > Self::MOST_TAGS {
            let (bytes, tags) = (Self::LARGEST, Self::MOST_TAGS);
            return Err(Cause::TooLarge.because(format!("a memory unit holds at most {bytes} bytes and {tags} tags")));
        }
        // Postgres cannot store one in text.
        if self.parts().any(|part| part.contains('\0')) {
            return Err(Cause::Invalid.because("a memory unit cannot hold a NUL character"));
        }
        Ok(())
    }
}

impl Remember {
    const MOST_UNITS: usize = 256;
    const LARGEST: usize = 128 << 10;

    /// Packs units, in order, into as few requests as the limits on one request allow.
    pub fn batches(units: Vec<Unit>) -> Vec<Self> {
        let mut batches: Vec<Self> = Vec::new();
        let mut bytes = 0;
        for unit in units {
            bytes += unit.bytes();
            match batches.last_mut() {
                Some(batch) if batch.units.len() < Self::MOST_UNITS && bytes <= Self::LARGEST => batch.units.push(unit),
                _ => {
                    bytes = unit.bytes();
                    batches.push(Self { units: vec![unit] });
                }
            }
        }
        batches
    }

    fn check(&self) -> Result<(), Refusal> {
        self.units.iter().try_for_each(Unit::check)?;
        if self.units.len() > Self::MOST_UNITS || self.units.iter().map(Unit::bytes).sum::<usize>() > Self::LARGEST {
            let (units, bytes) = (Self::MOST_UNITS, Self::LARGEST);
            return Err(Cause::TooLarge.because(format!("one request holds at most {units} units and {bytes} bytes")));
        }
        Ok(())
    }
}

impl MemoryTask {
    pub fn check(&self) -> Result<(), Refusal> {
        match self {
            Self::Remember(remember) => remember.check(),
            Self::Recall(recall) => recall.check(),
            Self::Compare(compare) => compare.check(),
        }
    }
}

/// A request with its vectors, from the encoder to the indexer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Encoded {
    pub member: Name,
    pub at: Millis,
    pub request: MemoryRequest,
    /// A fingerprint of the model. Vectors of two models are never compared.
    pub model: String,
    pub dimension: i32,
    /// One for each unit, or one for the query. Empty when refused.
    pub embeddings: Vec<Embedding>,
    pub refusal: Option<Refusal>,
}

/// One text's vectors, one for each chunk of it, end to end as little-endian `f32`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MemoryAnswer {
    pub member: Name,
    pub key: String,
    /// The ids of remembered units, in the request's order.
    pub ids: Vec<i64>,
    /// What was recalled, nearest first.
    pub hits: Vec<Hit>,
    pub refusal: Option<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Hit {
    pub id: i64,
    pub text: String,
    pub tags: Vec<String>,
    pub question: Option<String>,
    /// Who first remembered it.
    pub source: Name,
    pub at: Millis,
    /// Cosine similarity to the query.
    pub score: f32,
}

impl Hit {
    /// As a model or a terminal reads it, with at most `chars` of its text.
    pub fn framed(&self, chars: usize) -> String {
        const SHOWN_TAGS: usize = 8;
        let Self { id, text, tags, source, score, .. } = self;
        let tags: String = tags.iter().take(SHOWN_TAGS).map(|tag| format!(" {}", phrase(tag, chars.min(60)))).collect();
        format!("[memory {id}, score {score:.2}] from {source}{tags}\n{}", quote(&clip(text, chars)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_keep_order_and_stay_within_the_limits() {
        let unit = |index: usize| Unit { text: "x".repeat(1 + index % 7 * (index % 900) * 10), ..Unit::default() };
        let units: Vec<_> = (0..2000).map(unit).collect();
        let batches = Remember::batches(units.clone());
        assert!(batches.iter().all(|batch| batch.check().is_ok()));
        assert_eq!(batches.into_iter().flat_map(|batch| batch.units).collect::<Vec<_>>(), units);
    }
}
