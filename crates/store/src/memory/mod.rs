//! Memory units: the source of truth.

mod reading;
mod writing;

use protocol::{Embedding, Hit, Millis, Payload, Provenance, UnitId};
pub use reading::Scope;
use sqlx::{FromRow, Row, postgres::PgRow};
pub use writing::{Author, NewUnit};

/// What a [`Hit`] is read from.
macro_rules! hit_columns {
    () => {
        concat!(
            "id, text, tags, question, input, payload, summary, topic, visible_to, source, created_ms, affirmed_ms, expires_ms,
             origin, origin_id, based_on, supersedes, superseded_by, ",
            $crate::memory::trust_column!()
        )
    };
}

/// The share of votes in favour, with one imagined on either side.
macro_rules! trust_column {
    () => {
        "((1.0 + cardinality(helpful_to)) / (2 + cardinality(helpful_to) + cardinality(wrong_to)))::real as trust"
    };
}
use {hit_columns, trust_column};

/// A unit with its vectors.
pub struct StoredUnit {
    pub hit: Hit,
    /// Empty while it waits to be encoded.
    pub model: String,
    pub embedding: Embedding,
}

/// What ranking needs to know of a unit.
#[derive(Clone, Debug, FromRow)]
pub struct Standing {
    pub id: UnitId,
    pub source: String,
    pub topic: Option<String>,
    #[sqlx(rename = "created_ms")]
    pub at: Millis,
    pub trust: f32,
}

impl FromRow<'_, PgRow> for StoredUnit {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let embedding = Embedding { bytes: row.try_get("embedding")? };
        Ok(Self { hit: hit(row)?, model: row.try_get("model")?, embedding })
    }
}

fn hit(row: &PgRow) -> sqlx::Result<Hit> {
    let json = |column| row.try_get::<Option<String>, _>(column).map(|json| json.map(Payload));
    Ok(Hit {
        id: row.try_get("id")?,
        text: row.try_get("text")?,
        tags: row.try_get("tags")?,
        question: row.try_get("question")?,
        input: json("input")?,
        payload: json("payload")?,
        summary: row.try_get("summary")?,
        topic: row.try_get("topic")?,
        visible_to: row.try_get("visible_to")?,
        source: crate::parsed(row.try_get("source")?)?,
        at: row.try_get("created_ms")?,
        affirmed_at: row.try_get("affirmed_ms")?,
        expires_at: row.try_get("expires_ms")?,
        provenance: Provenance {
            origin: crate::parsed(row.try_get("origin")?)?,
            origin_id: row.try_get("origin_id")?,
            based_on: row.try_get("based_on")?,
            supersedes: row.try_get("supersedes")?,
            superseded_by: row.try_get("superseded_by")?,
        },
        trust: row.try_get("trust")?,
        score: 0.0,
    })
}
