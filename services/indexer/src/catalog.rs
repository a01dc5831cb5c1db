//! A team's two indexes, of keywords and of one model's vectors, as copies of what Postgres holds.

use std::collections::HashMap;

use anyhow::Result;
use protocol::{Embedding, Hit, Millis, Name, Space, Topics, UnitId};
use store::{Scope, Store, StoredUnit};

use crate::{
    index::{Filter, Index, Layout, Point, Qdrant, Vector},
    keywords,
    ranking::{DEPTH, Ranked, best_first, scale_keywords},
};

/// A point's id is its unit's, followed by this many bits for the chunk.
const CHUNK_BITS: u32 = 12;
/// Its number changes with how words become terms, which makes a new index.
const KEYWORDS: &str = "keywords-1";
/// The labels of a unit's first point, and of a unit for the whole team.
const FIRST: &str = "first";
const TEAM: &str = "team";
/// Of a long query, only so many chunks are looked for.
const MOST_QUERY_CHUNKS: usize = 16;
const MOST_POINTS: usize = DEPTH << 6;

pub struct Catalog {
    pub space: Space,
    keywords: Index,
    vectors: Index,
    /// About how many there are.
    pub units: usize,
    /// Something was forgotten, which the embedded Qdrant's log and segments still hold.
    pub has_remains: bool,
}

impl Catalog {
    /// Rebuilds an index that does not match Postgres, and removes those of other models.
    pub async fn open(qdrant: &Qdrant, store: &Store, team: &Topics, space: &Space) -> Result<Self> {
        let names = [KEYWORDS, &space.model].map(|name| [team.root(), name].concat());
        qdrant.remove(|name| name.starts_with(team.root()) && !names.iter().any(|own| own == name)).await?;
        let (units, encoded) = store.inventory(team, &space.model).await?;
        let (keywords, lacks_keywords) = open_if_whole(qdrant, &names[0], Layout::Sparse, units).await?;
        let (vectors, lacks_vectors) =
            open_if_whole(qdrant, &names[1], Layout::Dense(space.dimension as usize), encoded).await?;
        let (catalog, mut after) = (Self { space: space.clone(), keywords, vectors, units, has_remains: false }, 0);
        if lacks_keywords || lacks_vectors {
            tracing::info!(units, "rebuilding the index from Postgres");
            while let page @ [.., last] = &store.units_after(team, after, None).await?[..] {
                let page_if = |is_lacking| if is_lacking { page } else { &[] };
                catalog.add_to(page_if(lacks_keywords), page_if(lacks_vectors)).await?;
                after = last.hit.id;
            }
        }
        Ok(catalog)
    }

    pub async fn add(&self, units: &[StoredUnit]) -> Result<()> {
        self.add_to(units, units).await
    }

    async fn add_to(&self, keywords: &[StoredUnit], vectors: &[StoredUnit]) -> Result<()> {
        tokio::try_join!(
            self.keywords.upsert(keyword_points(keywords)),
            self.vectors.upsert(self.vector_points(vectors))
        )
        .map(drop)
    }

    pub async fn remove(&self, units: &[StoredUnit]) -> Result<()> {
        let ids = |points: Vec<Point>| points.into_iter().map(|point| point.id).collect();
        tokio::try_join!(
            self.keywords.delete(ids(keyword_points(units))),
            self.vectors.delete(ids(self.vector_points(units)))
        )
        .map(drop)
    }

    fn vector_points(&self, units: &[StoredUnit]) -> Vec<Point> {
        let own = units.iter().filter(|unit| unit.model == self.space.model);
        own.flat_map(|unit| points(&unit.hit, unit.embedding.vectors(self.space.dimension as usize).map(Vector::Dense)))
            .collect()
    }

    pub async fn by_keywords(&self, query: &str, scope: &Scope<'_>) -> Result<Ranked> {
        let terms = keywords::of_query(query);
        let count = terms.len();
        let mut ranked =
            best_units(&self.keywords, (count > 0).then_some(Vector::Sparse(terms)), &filter(scope)).await?;
        scale_keywords(&mut ranked, count, self.units);
        Ok(ranked)
    }

    pub async fn by_meaning(&self, query: &Embedding, scope: &Scope<'_>) -> Result<Ranked> {
        let chunks =
            Vec::from_iter(query.vectors(self.space.dimension as usize).take(MOST_QUERY_CHUNKS).map(Vector::Dense));
        best_units(&self.vectors, chunks, &filter(scope)).await
    }

    pub fn optimize(&mut self) {
        self.keywords.optimize();
        self.vectors.optimize();
    }

    pub async fn close(self, qdrant: &Qdrant, team: &Topics) -> Result<()> {
        tokio::try_join!(self.keywords.close(), self.vectors.close())?;
        if self.has_remains && matches!(qdrant, Qdrant::Embedded { .. }) {
            qdrant.remove(|name| name.starts_with(team.root())).await?;
        }
        Ok(())
    }
}

/// The index if it has `units` units, or else an empty one, and whether that is to be filled.
async fn open_if_whole(qdrant: &Qdrant, name: &str, layout: Layout, units: usize) -> Result<(Index, bool)> {
    let found = async {
        let index = qdrant.open(name, layout).await?;
        anyhow::Ok((index.count(&Filter { labels: vec![vec![FIRST.into()]], time: None }).await?, index))
    };
    match found.await {
        Ok((count, index)) if count == units || count == 0 => return Ok((index, count != units)),
        Ok((_, index)) => index.close().await?,
        // Damaged files must not keep memory down, but a server that does not answer has lost nothing.
        Err(error) if matches!(qdrant, Qdrant::Embedded { .. }) => {
            tracing::warn!(error = format!("{error:#}"), "the index is damaged")
        }
        Err(error) => return Err(error),
    }
    qdrant.remove(|other| other == name).await?;
    Ok((qdrant.open(name, layout).await?, true))
}

fn keyword_points(units: &[StoredUnit]) -> Vec<Point> {
    let of_unit = |StoredUnit { hit, .. }: &StoredUnit| {
        // Tags come last: they only ever grow, and so then does the number of passages.
        let parts = hit.question.iter().chain(&hit.summary).chain([&hit.text]).chain(&hit.topic).chain(&hit.tags);
        let passages = keywords::of_text(&Vec::from_iter(parts.map(String::as_str)).join("\n"));
        points(hit, passages.into_iter().map(Vector::Sparse))
    };
    units.iter().flat_map(of_unit).collect()
}

fn points(hit: &Hit, chunks: impl Iterator<Item = Vector>) -> Vec<Point> {
    let mut labels = labels(&hit.tags, hit.topic.as_ref(), Some(&hit.source));
    match &hit.visible_to {
        Some(readers) => labels.extend(readers.iter().map(String::as_str).chain([&*hit.source]).map(reader)),
        None => labels.push(TEAM.into()),
    }
    let point = |(chunk, vector)| {
        let labels = labels.iter().cloned().chain((chunk == 0).then(|| FIRST.into())).collect();
        Point { id: (hit.id as u64) << CHUNK_BITS | chunk, vector, labels, at: hit.at }
    };
    (0..1 << CHUNK_BITS).zip(chunks).map(point).collect()
}

fn labels(tags: &[String], topic: Option<&String>, source: Option<&Name>) -> Vec<String> {
    let tags = tags.iter().map(|tag| format!("tag:{tag}"));
    tags.chain(topic.map(|topic| format!("topic:{topic}")))
        .chain(source.map(|source| format!("source:{source}")))
        .collect()
}

fn reader(name: &str) -> String {
    format!("reader:{name}")
}

fn filter(Scope { names, filters, .. }: &Scope) -> Filter {
    let visible = names.iter().map(|name| reader(name)).chain([TEAM.into()]).collect();
    let wanted =
        labels(&filters.tags, filters.topic.as_ref(), filters.source.as_ref()).into_iter().map(|label| vec![label]);
    let time =
        filters.since.or(filters.until).map(|_| filters.since.unwrap_or(0)..filters.until.unwrap_or(Millis::MAX));
    Filter { labels: wanted.chain([visible]).collect(), time }
}

/// A unit scores as its best chunk for any chunk of the query.
async fn best_units(index: &Index, query: impl IntoIterator<Item = Vector>, filter: &Filter) -> Result<Ranked> {
    let mut best = HashMap::<UnitId, f32>::new();
    for vector in query {
        // The best points may all be chunks of a few long units.
        for wanted in
            std::iter::successors(Some(DEPTH + DEPTH / 4), |wanted| (*wanted < MOST_POINTS).then_some(wanted * 4))
        {
            let points = index.search(vector.clone(), filter, wanted).await?;
            for (point, score) in &points {
                best.entry((point >> CHUNK_BITS) as UnitId)
                    .and_modify(|known| *known = score.max(*known))
                    .or_insert(*score);
            }
            if best.len() >= DEPTH || points.len() < wanted {
                break;
            }
        }
    }
    Ok(best_first(best))
}
