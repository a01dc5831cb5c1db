use anyhow::Result;
use protocol::{Embedding, Encoded, Hit, Millis, Topics, Unit};
use sha2::{Digest, Sha256};

use crate::Store;

/// What a team has remembered, in sum.
#[derive(sqlx::FromRow)]
pub struct Inventory {
    /// The model of its vectors; absent while there are none.
    pub model: Option<String>,
    pub embedding_bytes: i64,
}

pub struct StoredVectors {
    pub id: i64,
    pub embedding: Embedding,
}

impl Store {
    /// Stores a request's units and gives their ids. The same text and question are one unit, whose tags add up, so
    /// handling a request twice does no harm.
    pub async fn remember(&self, team: &Topics, encoded: &Encoded, units: &[Unit]) -> Result<Vec<i64>> {
        let mut transaction = self.pool.begin().await?;
        let mut ids = Vec::new();
        for (unit, embedding) in units.iter().zip(&encoded.embeddings) {
            let question = unit.question.as_deref().unwrap_or_default();
            let digest = Sha256::new().chain_update(question).chain_update([0]).chain_update(&unit.text).finalize();
            let query = sqlx::query_scalar(
                "insert into memory_units as unit (team, digest, source, created_ms, text, question, tags, model, embedding)
                 values ($1, $2, $3, $4, $5, $6, $7, $8, $9)
                 on conflict (team, digest) do update
                 set tags = unit.tags || array(select tag from unnest(excluded.tags) tag where tag <> all(unit.tags))
                 returning id",
            );
            let query = query.bind(team.root()).bind(&digest[..]).bind(&*encoded.member).bind(encoded.at);
            let query = query.bind(&unit.text).bind(&unit.question).bind(&unit.tags);
            ids.push(query.bind(&encoded.model).bind(&embedding.bytes).fetch_one(&mut *transaction).await?);
        }
        transaction.commit().await?;
        Ok(ids)
    }

    /// Those of the scored units that exist and are the team's, best first. The index is never believed on either.
    pub async fn hits(&self, team: &Topics, scored: &[(i64, f32)]) -> Result<Vec<Hit>> {
        let (ids, scores): (Vec<i64>, Vec<f32>) = scored.iter().copied().unzip();
        let query = sqlx::query_as(
            "select id, text, tags, question, source, created_ms, score
             from unnest($2::bigint[], $3::real[]) as scored (id, score) join memory_units using (id)
             where team = $1 order by score desc, id",
        );
        let rows: Vec<(_, _, _, _, String, Millis, _)> =
            query.bind(team.root()).bind(ids).bind(scores).fetch_all(&self.pool).await?;
        let hits = rows.into_iter().map(|(id, text, tags, question, source, at, score)| {
            Ok(Hit { id, text, tags, question, source: source.parse()?, at, score })
        });
        hits.collect()
    }

    pub async fn inventory(&self, team: &Topics) -> Result<Inventory> {
        let query = sqlx::query_as(
            "select min(model) as model, coalesce(sum(length(embedding)), 0)::bigint as embedding_bytes
             from memory_units where team = $1",
        );
        Ok(query.bind(team.root()).fetch_one(&self.pool).await?)
    }

    /// The next page of a team's vectors, in order of id.
    pub async fn vectors_after(&self, team: &Topics, id: i64) -> Result<Vec<StoredVectors>> {
        let query =
            sqlx::query_as("select id, embedding from memory_units where team = $1 and id > $2 order by id limit 1000");
        let rows: Vec<(i64, Vec<u8>)> = query.bind(team.root()).bind(id).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(id, bytes)| StoredVectors { id, embedding: Embedding { bytes } }).collect())
    }
}
