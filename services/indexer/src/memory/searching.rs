//! Recall and reuse. An index only proposes; what is answered comes from Postgres.

use anyhow::{Context, Result};
use protocol::{Embedding, Evidence, Hit, Mode, Recall, Reuse};
use store::Scope;

use super::{Memory, Reader, readable};
use crate::{
    ranking::{Fused, Ranked},
    sameness::{Asking, gist},
};

const CANDIDATES: i32 = 12;
const MOST_EVIDENCE: usize = 3;
/// Below this score a unit has little to do with a question.
const NEAR: f32 = 0.5;

impl Memory {
    /// By the `given` vectors if there are any, and otherwise by the query and its own.
    pub(super) async fn recall(
        &mut self,
        reader: Reader,
        mut recall: Recall,
        given: Option<Embedding>,
        own: Embedding,
    ) -> Result<Vec<Hit>> {
        if let Some(given) = given {
            recall.mode = Mode::Meaning;
            let scope = self.scope(&reader, &recall);
            return self.fetch(&scope, &self.rank(&scope, &given, false).await?).await;
        }
        if recall.mode == Mode::Tag && !recall.query.is_empty() {
            recall.tags.push(std::mem::take(&mut recall.query));
        }
        if recall.query.trim().is_empty() {
            return self.store.newest(&self.scope(&reader, &recall)).await;
        }
        let (own, key) = (if recall.mode == Mode::Meaning { readable(own)? } else { own }, (reader, recall));
        let (cached, scope) = (self.searches.get(&key).cloned(), self.scope(&key.0, &key.1));
        if let Some(ranked) = cached {
            let hits = self.fetch(&scope, &ranked).await?;
            // Fewer means that one has expired.
            if hits.len() == ranked.len() {
                metrics::counter!("sideband_memory_cache_hits_total").increment(1);
                return Ok(hits);
            }
        }
        let ranked = self.rank(&scope, &own, key.1.mode == Mode::All).await?;
        let hits = self.fetch(&scope, &ranked).await?;
        self.searches.insert(key, ranked);
        Ok(hits)
    }

    /// The latest answer to the same question, or else what came near.
    pub(super) async fn reuse(
        &self,
        reader: &Reader,
        reuse: &Reuse,
        embedding: &Embedding,
    ) -> Result<(Vec<Hit>, Vec<Evidence>)> {
        let search = Recall { topic: reuse.topic.clone(), ..Recall::new(&reuse.question, CANDIDATES) };
        let (scope, gist) = (self.scope(reader, &search), gist(&reuse.question, reuse.input.as_ref()));
        // A search is approximate, and could lose a plain repeat among thousands of questions like it.
        let near = async { self.fetch(&scope, &self.rank(&scope, embedding, false).await?).await };
        let (mut candidates, near) = tokio::try_join!(self.store.answers_to(&scope, &gist), near)?;
        candidates.retain(|repeat| near.iter().all(|unit| unit.id != repeat.id));
        candidates.extend(near);

        let asking = Asking::new(reuse, &reader.name);
        let judged = Vec::from_iter(candidates.iter().map(|unit| (unit, asking.objection(unit))));
        let answers = || judged.iter().filter(|(_, objection)| objection.is_none()).map(|(unit, _)| *unit);
        let is_undisputed =
            |latest: &&Hit| answers().all(|other| other.topic == latest.topic || other.text == latest.text);
        let answer = answers().max_by_key(|unit| (unit.affirmed_at, unit.id)).filter(is_undisputed);
        metrics::counter!("sideband_reuse_total", "outcome" => if answer.is_some() { "hit" } else { "miss" })
            .increment(1);
        if let Some(answer) = answer {
            return Ok((vec![answer.clone()], Vec::new()));
        }
        let evidence =
            judged.into_iter().filter(|(unit, _)| unit.score >= NEAR).take(MOST_EVIDENCE).map(|(unit, objection)| {
                let not_an_answer = objection.unwrap_or_else(|| "another topic has another answer".into());
                Evidence { id: unit.id, preview: unit.preview(), score: unit.score, not_an_answer }
            });
        Ok((Vec::new(), evidence.collect()))
    }

    async fn rank(&self, scope: &Scope<'_>, embedding: &Embedding, with_neighbours: bool) -> Result<Ranked> {
        let (catalog, Recall { query, limit, .. }) =
            (self.catalog.as_ref().context("the catalog is not open")?, scope.filters);
        let words = if scope.filters.mode == Mode::Meaning { "" } else { query };
        let searches = tokio::try_join!(catalog.by_meaning(embedding, scope), catalog.by_keywords(words, scope))?;
        let fused = Fused::of(&<[_; 2]>::from(searches));
        let (mut wanted, limit) = (*limit as usize, *limit as usize);
        loop {
            let contenders = fused.contenders(wanted, with_neighbours);
            let mut ranked = fused.rank(&self.store.standings(scope, &contenders).await?, with_neighbours);
            // Expired units stay in the index until they are swept.
            if ranked.len() >= limit || contenders.len() < wanted {
                ranked.truncate(limit);
                return Ok(ranked);
            }
            wanted *= 8;
        }
    }

    async fn fetch(&self, scope: &Scope<'_>, ranked: &Ranked) -> Result<Vec<Hit>> {
        let mut hits = self.store.hits(scope, &Vec::from_iter(ranked.iter().map(|(id, _)| *id))).await?;
        hits.retain(|hit| hit.provenance.superseded_by.is_none());
        let scored = |(id, score): &(_, f32)| {
            Some(Hit { score: *score, ..hits.swap_remove(hits.iter().position(|hit| hit.id == *id)?) })
        };
        Ok(ranked.iter().filter_map(scored).collect())
    }
}
