//! What members ask of the team's memory, and the answers.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Cause, Evidence, Hit, Limits, Millis, Name, Payload, Refusal, Unit, UnitId, Vectors, unit::check_storable, words,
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
    /// For a recall: what to search with, instead of a query.
    pub vectors: Option<Vectors>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum MemoryTask {
    Remember(Remember),
    Recall(Recall),
    Compare(Compare),
    Reuse(Reuse),
    Encode(Encode),
    Tend(Tend),
}

impl MemoryRequest {
    pub fn new(key: impl Into<String>, task: MemoryTask) -> Self {
        Self { key: key.into(), task, via_gateway: false, vectors: None }
    }

    pub fn check(&self) -> Result<(), Refusal> {
        match (&self.task, &self.vectors) {
            (MemoryTask::Recall(recall), vectors) => recall.check(vectors.as_ref()),
            (_, Some(_)) => Err(Cause::Invalid.because("only a recall takes vectors")),
            (MemoryTask::Remember(remember), _) => remember.check(),
            (MemoryTask::Compare(compare), _) => compare.check(),
            (MemoryTask::Reuse(reuse), _) => reuse.check(),
            (MemoryTask::Encode(encode), _) => check_text("text", &encode.text),
            (MemoryTask::Tend(_), _) => Ok(()),
        }
    }
}

fn check_text(what: &str, text: &str) -> Result<(), Refusal> {
    if text.trim().is_empty() {
        return Err(Cause::Invalid.because(format!("the {what} is empty")));
    }
    if text.len() > Unit::LARGEST {
        return Err(Cause::TooLarge.because(format!("a {what} holds at most {} bytes", Unit::LARGEST)));
    }
    Ok(())
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Remember {
    pub units: Vec<Unit>,
}

impl Remember {
    const MOST_UNITS: usize = 256;
    pub const LARGEST: usize = 128 << 10;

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

words! {
    #[derive(Default)]
    Mode {
        /// Keywords, tags and meaning together.
        #[default]
        All = "all",
        Keyword = "keyword",
        Meaning = "meaning",
        /// The query is one tag.
        Tag = "tag",
    }
}

/// A search. With no query and no handle, it lists the newest units that pass its filters.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Recall {
    pub query: String,
    pub limit: i32,
    pub mode: Mode,
    /// Only units with all of these.
    pub tags: Vec<String>,
    pub topic: Option<String>,
    pub source: Option<Name>,
    /// Only units from this time on, in milliseconds since the Unix epoch.
    pub since: Option<Millis>,
    /// Only units from before this time.
    pub until: Option<Millis>,
    /// The reference of an encoded text to search with, instead of a query. Only a gateway resolves it.
    pub handle: Option<String>,
}

impl Default for Recall {
    fn default() -> Self {
        let (query, mode, tags, topic, source, since, until, handle) = Default::default();
        Self { query, limit: Self::USUAL_LIMIT, mode, tags, topic, source, since, until, handle }
    }
}

impl Recall {
    pub const USUAL_LIMIT: i32 = 5;
    pub const MOST_HITS: i32 = 100;
    const LONGEST_QUERY: usize = 8 << 10;

    pub fn new(query: impl Into<String>, limit: i32) -> Self {
        Self { query: query.into(), limit, ..Self::default() }
    }

    fn check(&self, vectors: Option<&Vectors>) -> Result<(), Refusal> {
        let texts = || [&self.query].into_iter().chain(&self.tags).chain(&self.topic);
        if texts().map(|text| text.len().max(1)).sum::<usize>() > Self::LONGEST_QUERY {
            return Err(Cause::TooLarge.because(format!("a query holds at most {} bytes", Self::LONGEST_QUERY)));
        }
        if !(1..=Self::MOST_HITS).contains(&self.limit) {
            return Err(Cause::Invalid.because(format!("the limit must be from 1 to {}", Self::MOST_HITS)));
        }
        check_storable(texts())?;
        match vectors {
            None if self.handle.is_some() => Err(Cause::Invalid.because("on Kafka, send a handle's vectors")),
            None => Ok(()),
            Some(_) if !self.query.is_empty() || !matches!(self.mode, Mode::All | Mode::Meaning) => {
                Err(Cause::Invalid.because("a handle is searched by meaning, and takes no query"))
            }
            Some(vectors) => vectors.check(),
        }
    }
}

/// Asks for the stored answer to a question that means the same.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Reuse {
    pub question: String,
    /// JSON that must equal the unit's.
    pub input: Option<Payload>,
    /// Only units of this topic.
    pub topic: Option<String>,
    /// Only what may stand as the result of a task of mine: an accepted one or my own words, with exactly this topic.
    #[serde(default)]
    pub for_task: bool,
}

impl Reuse {
    pub fn new(question: impl Into<String>) -> Self {
        Self { question: question.into(), ..Self::default() }
    }

    fn check(&self) -> Result<(), Refusal> {
        check_text("question", &self.question)?;
        check_storable(self.topic.iter())?;
        self.input.iter().try_for_each(|json| json.check(Limits::default().json_depth))
    }
}

/// Asks for a text's vectors as a query, and stores no unit.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Encode {
    pub text: String,
}

/// Scores texts by their nearness to a query, and stores nothing.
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

words! {
    Care {
        Show = "show",
        /// The sender's one vote on the unit, which replaces any earlier one.
        Helpful = "helpful",
        Wrong = "wrong",
        Forget = "forget",
    }
}

/// Does something with one unit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tend {
    pub unit: UnitId,
    pub care: Care,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MemoryAnswer {
    pub member: Name,
    pub key: String,
    /// The ids of remembered units, in the request's order.
    pub ids: Vec<UnitId>,
    /// What was recalled, best first; or the one unit that was reused, shown or voted on.
    pub hits: Vec<Hit>,
    pub refusal: Option<Refusal>,
    /// What came near a question.
    #[serde(default)]
    pub evidence: Vec<Evidence>,
    /// Each compared candidate's cosine.
    #[serde(default)]
    pub nearness: Vec<f32>,
    /// Of an encoded text.
    pub vectors: Option<Vectors>,
    /// What forgetting a unit leaves behind.
    pub notice: Option<String>,
}

impl MemoryAnswer {
    pub fn empty(member: Name, key: String) -> Self {
        let (ids, hits, refusal, evidence, nearness, vectors, notice) = Default::default();
        Self { member, key, ids, hits, refusal, evidence, nearness, vectors, notice }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_keep_order_and_stay_within_the_limits() {
        let units: Vec<_> = (0..2000).map(|index| Unit::new("x".repeat(1 + index % 7 * (index % 900) * 10))).collect();
        let batches = Remember::batches(units.clone());
        assert!(batches.iter().all(|batch| batch.check().is_ok()));
        assert_eq!(batches.into_iter().flat_map(|batch| batch.units).collect::<Vec<_>>(), units);
    }
}
