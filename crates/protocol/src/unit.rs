//! A memory unit, as it is written and as it is found.

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use crate::{
    Cause, Limits, Millis, Name, Payload, Refusal,
    text::{clip, line, phrase, quote},
    words,
};

/// Counts a team's units, from 1.
pub type UnitId = i64;

/// One thing to remember.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Unit {
    pub text: String,
    #[serde(default, deserialize_with = "list_or_null")]
    pub tags: Vec<String>,
    /// The question that `text` answers. Only a unit with one can be reused.
    pub question: Option<String>,
    /// JSON that is part of the question.
    pub input: Option<Payload>,
    /// JSON that goes with the text. It is not searched.
    pub payload: Option<Payload>,
    pub summary: Option<String>,
    pub topic: Option<String>,
    /// The members and groups that may see it besides its writer; if absent, the whole team.
    pub visible_to: Option<Vec<Name>>,
    /// How long until it is erased; if absent, never.
    pub expires_seconds: Option<i32>,
    /// Units that it replaces.
    #[serde(default)]
    pub supersedes: Vec<UnitId>,
    /// What it rests on, such as links, files or references.
    #[serde(default)]
    pub based_on: Vec<String>,
}

/// Programs that write JSON Lines often give a unit without tags a null.
fn list_or_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    if deserializer.is_human_readable() {
        Option::deserialize(deserializer).map(Option::unwrap_or_default)
    } else {
        Vec::deserialize(deserializer)
    }
}

impl Unit {
    pub const LARGEST: usize = 64 << 10;
    const MOST_LISTED: usize = 64;
    const LONGEST_LABEL: usize = 256;
    const LONGEST_GROUND: usize = 2048;

    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn answer(question: impl Into<String>, text: impl Into<String>) -> Self {
        Self { question: Some(question.into()), ..Self::new(text) }
    }

    /// The parts that are searched by meaning.
    pub fn prose(&self) -> impl Iterator<Item = &String> {
        self.question.iter().chain(&self.summary).chain([&self.text])
    }

    fn json(&self) -> impl Iterator<Item = &String> {
        self.input.iter().chain(&self.payload).map(|json| &json.0)
    }

    /// All that its writer wrote.
    pub fn parts(&self) -> impl Iterator<Item = &String> {
        self.prose().chain(self.json()).chain(&self.tags).chain(&self.topic).chain(&self.based_on)
    }

    pub fn bytes(&self) -> usize {
        self.parts().map(String::len).chain(self.visible_to.iter().flatten().map(|name| name.len())).sum()
    }

    pub fn check(&self) -> Result<(), Refusal> {
        if self.text.trim().is_empty() {
            return Err(Cause::Invalid.because("the text to remember is empty"));
        }
        if self.bytes() > Self::LARGEST {
            let cause =
                format!("a memory unit holds at most {} bytes; `put` more, and mention its reference", Self::LARGEST);
            return Err(Cause::TooLarge.because(cause));
        }
        let lists =
            [self.tags.len(), self.supersedes.len(), self.based_on.len(), self.visible_to.iter().flatten().count()];
        if lists.into_iter().any(|length| length > Self::MOST_LISTED) {
            let cause = format!("a memory unit lists at most {} tags, readers, grounds or units", Self::MOST_LISTED);
            return Err(Cause::TooLarge.because(cause));
        }
        if self.tags.iter().chain(&self.topic).any(|label| label.len() > Self::LONGEST_LABEL) {
            return Err(Cause::TooLarge.because(format!("a tag or topic holds at most {} bytes", Self::LONGEST_LABEL)));
        }
        if self.based_on.iter().any(|ground| ground.len() > Self::LONGEST_GROUND) {
            return Err(Cause::TooLarge
                .because(format!("each thing that a unit is based on holds at most {} bytes", Self::LONGEST_GROUND)));
        }
        if self.expires_seconds.is_some_and(|seconds| seconds <= 0) {
            return Err(Cause::Invalid.because("expires_seconds must be more than 0"));
        }
        if self.question.as_ref().map_or(self.input.is_some(), |question| question.trim().is_empty()) {
            return Err(Cause::Invalid.because("the question is empty"));
        }
        check_storable(self.parts())?;
        self.input.iter().chain(&self.payload).try_for_each(|json| json.check(Limits::default().json_depth))
    }
}

/// Postgres cannot hold a NUL in text.
pub(crate) fn check_storable<'a>(mut texts: impl Iterator<Item = &'a String>) -> Result<(), Refusal> {
    if texts.any(|text| text.contains('\0')) {
        Err(Cause::Invalid.because("memory cannot hold a NUL character"))
    } else {
        Ok(())
    }
}

words! {
    /// How a unit came to be. The services set it; no writer can.
    Origin {
        Written = "written",
        Finding = "finding",
        Milestone = "milestone",
        Task = "task",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Provenance {
    pub origin: Origin,
    /// The task, or the version of its source's status.
    pub origin_id: Option<i64>,
    pub based_on: Vec<String>,
    pub supersedes: Vec<UnitId>,
    pub superseded_by: Option<UnitId>,
}

/// A stored unit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Hit {
    pub id: UnitId,
    pub text: String,
    pub tags: Vec<String>,
    pub question: Option<String>,
    pub input: Option<Payload>,
    pub payload: Option<Payload>,
    pub summary: Option<String>,
    pub topic: Option<String>,
    /// Members, groups, and `tasks:NAME` for all who may see that supervisor's tasks; if absent, the whole team.
    pub visible_to: Option<Vec<String>>,
    /// Who first remembered it.
    pub source: Name,
    pub at: Millis,
    /// When it was last remembered.
    pub affirmed_at: Millis,
    pub expires_at: Option<Millis>,
    pub provenance: Provenance,
    /// From 0 to 1, by the team's feedback.
    pub trust: f32,
    /// How well it fits the search: near 0 for nothing in common, and 1 or more for the same words.
    pub score: f32,
}

impl Hit {
    /// That of a unit on which nobody has given feedback.
    pub const USUAL_TRUST: f32 = 0.5;

    /// Of all its texts.
    pub fn bytes(&self) -> usize {
        let json = self.input.iter().chain(&self.payload).map(|json| &json.0);
        let lists = self.tags.iter().chain(&self.provenance.based_on).chain(self.visible_to.iter().flatten());
        self.question.iter().chain(&self.summary).chain([&self.text]).chain(json).chain(lists).map(String::len).sum()
    }

    /// What it is about, without its answer if it has a question.
    pub fn preview(&self) -> String {
        line(self.question.as_ref().or(self.summary.as_ref()).unwrap_or(&self.text), 160)
    }

    /// As a model or a terminal reads it, with at most `chars` of its text.
    pub fn framed(&self, chars: usize) -> String {
        const SHOWN_TAGS: usize = 8;
        let Self { id, source, provenance, .. } = self;
        let details = [
            (self.score > 0.0).then(|| format!("score {:.2}", self.score)),
            (provenance.origin != Origin::Written).then(|| provenance.origin.to_string()),
            (self.trust != Self::USUAL_TRUST).then(|| format!("trust {:.2}", self.trust)),
            self.visible_to.as_ref().map(|_| "not for the whole team".into()),
            provenance.superseded_by.map(|newer| format!("superseded by {newer}")),
        ];
        let details: String = details.into_iter().flatten().map(|detail| format!(", {detail}")).collect();
        let tags = self.tags.iter().take(SHOWN_TAGS).map(|tag| format!(" {}", phrase(tag, chars.min(60))));
        let question = self.question.iter().map(|question| format!(" on {}", phrase(question, chars.min(160))));
        let body = self.payload.iter().fold(self.text.clone(), |text, json| format!("{text}\n{}", json.0));
        format!(
            "[memory {id}{details}] from {source}{}\n{}",
            String::from_iter(tags.chain(question)),
            quote(&clip(&body, chars))
        )
    }
}

/// A unit that is near a question, and is not its answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Evidence {
    pub id: UnitId,
    /// Its question, or else how it begins.
    pub preview: String,
    pub score: f32,
    /// Why it is not.
    pub not_an_answer: String,
}
