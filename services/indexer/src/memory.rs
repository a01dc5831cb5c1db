//! One team's memory.

use std::collections::HashMap;

use anyhow::Result;
use protocol::{Cause, Embedding, Encoded, Hit, MemoryAnswer, MemoryTask, Recall, Topics, Unit, text::clip};
use store::Store;

use crate::index::{Index, Point, Qdrant};

/// A point's id is its unit's, followed by this many bits for the chunk.
const CHUNK_BITS: u32 = 12;

pub struct Memory {
    team: Topics,
    store: Store,
    qdrant: Qdrant,
    /// With the model of its vectors. It is opened on first use, so a team that remembers nothing costs nothing.
    index: Option<(String, Index)>,
}

impl Memory {
    pub fn new(team: Topics, store: Store, qdrant: Qdrant) -> Self {
        Self { team, store, qdrant, index: None }
    }

    /// An error is an outage, after which the request is handled again.
    pub async fn answer(&mut self, mut encoded: Encoded) -> Result<MemoryAnswer> {
        let (member, key, refusal) = (encoded.member.clone(), clip(&encoded.request.key, 128), encoded.refusal.take());
        let mut answer = MemoryAnswer { member, key, ids: Vec::new(), hits: Vec::new(), refusal };
        if answer.refusal.is_some() {
            return Ok(answer);
        }
        if matches!(encoded.request.task, MemoryTask::Compare(_)) {
            return Ok(MemoryAnswer { hits: compare(&encoded), ..answer });
        }
        self.open_for(&encoded).await?;
        match (&self.index, &encoded.request.task) {
            (Some((_, index)), MemoryTask::Remember(task)) => {
                answer.ids = self.remember(index, &encoded, &task.units).await?
            }
            (Some((_, index)), MemoryTask::Recall(task)) => answer.hits = self.recall(index, &encoded, task).await?,
            _ => {
                let cause = "this team's memory was encoded with another model; start the encoder with that one";
                answer.refusal = Some(Cause::Invalid.because(cause));
            }
        }
        Ok(answer)
    }

    pub async fn close(&mut self) -> Result<()> {
        match self.index.take() {
            Some((_, index)) => index.close().await,
            None => Ok(()),
        }
    }

    /// Leaves an index open that matches Postgres, or none if the stored vectors are another model's.
    async fn open_for(&mut self, encoded: &Encoded) -> Result<()> {
        if self.index.as_ref().is_some_and(|(model, _)| *model == encoded.model) {
            return Ok(());
        }
        self.close().await?;
        let inventory = self.store.inventory(&self.team).await?;
        if inventory.model.is_some_and(|model| model != encoded.model) {
            return Ok(());
        }
        let (name, dimension) = (format!("{}{}", self.team.root(), encoded.model), encoded.dimension as usize);
        let mut index = Index::open(&self.qdrant, &name, dimension).await?;
        let stored = inventory.embedding_bytes as usize / (dimension * size_of::<f32>());
        if index.count().await? != stored {
            tracing::info!(vectors = stored, "rebuilding the index from Postgres");
            index = index.emptied().await?;
            let mut page = self.store.vectors_after(&self.team, 0).await?;
            while let Some(last) = page.last() {
                index.upsert(points(page.iter().map(|unit| (unit.id, &unit.embedding)), dimension)).await?;
                page = self.store.vectors_after(&self.team, last.id).await?;
            }
        }
        self.index = Some((encoded.model.clone(), index));
        Ok(())
    }

    async fn remember(&self, index: &Index, encoded: &Encoded, units: &[Unit]) -> Result<Vec<i64>> {
        let ids = self.store.remember(&self.team, encoded, units).await?;
        index.upsert(points(ids.iter().copied().zip(&encoded.embeddings), encoded.dimension as usize)).await?;
        Ok(ids)
    }

    /// A unit scores as its chunk nearest to any chunk of the query.
    async fn recall(&self, index: &Index, encoded: &Encoded, recall: &Recall) -> Result<Vec<Hit>> {
        let (limit, mut best) = (recall.limit as usize, HashMap::new());
        for vector in encoded.embeddings.iter().flat_map(|query| query.vectors(encoded.dimension as usize)) {
            for (unit, score) in nearest_units(index, &vector, limit).await? {
                let known = best.entry(unit).or_insert(score);
                *known = score.max(*known);
            }
        }
        let mut scored = Vec::from_iter(best);
        scored.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        scored.truncate(limit);
        self.store.hits(&self.team, &scored).await
    }
}

/// The first text's nearness to each of the others, nearest first.
fn compare(encoded: &Encoded) -> Vec<Hit> {
    let mut vectors = encoded.embeddings.iter().filter_map(|text| text.vectors(encoded.dimension as usize).next());
    let wanted = vectors.next().unwrap_or_default();
    let hit = |(id, vector): (i64, Vec<f32>)| {
        let ((text, tags, question), score) = (Default::default(), wanted.iter().zip(vector).map(|(a, b)| a * b).sum());
        Hit { id, text, tags, question, source: encoded.member.clone(), at: encoded.at, score }
    };
    let mut hits: Vec<_> = (0..).zip(vectors).map(hit).collect();
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    hits
}

/// At least `limit` units, if there are as many: the nearest points may all be chunks of one.
async fn nearest_units(index: &Index, vector: &[f32], limit: usize) -> Result<HashMap<i64, f32>> {
    let mut wanted = limit * 2;
    loop {
        let nearest = index.search(vector.to_vec(), wanted).await?;
        // In reverse, so that a unit's best chunk is written last.
        let units: HashMap<_, _> =
            nearest.iter().rev().map(|(id, score)| ((id >> CHUNK_BITS) as i64, *score)).collect();
        if units.len() >= limit || nearest.len() < wanted {
            return Ok(units);
        }
        wanted *= 4;
    }
}

fn points<'a>(units: impl Iterator<Item = (i64, &'a Embedding)>, dimension: usize) -> Vec<Point> {
    let chunks =
        |(unit, embedding): (i64, &'a Embedding)| ((unit as u64) << CHUNK_BITS..).zip(embedding.vectors(dimension));
    units.flat_map(chunks).collect()
}
