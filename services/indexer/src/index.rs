//! Search among vectors with labels, by Qdrant in this process or on a server.

mod embedded;
mod server;

use std::{ops::Range, path::PathBuf};

use anyhow::Result;
use protocol::Millis;

use self::{embedded::Shard, server::Collection};

/// The names of a point's vector and of its payload's two fields.
const VECTOR: &str = "vector";
const LABELS: &str = "labels";
const TIME: &str = "at";

/// Where vectors are indexed.
#[derive(Clone)]
pub enum Qdrant {
    Embedded { folder: PathBuf },
    Server { url: String, api_key: Option<String> },
}

impl Qdrant {
    /// Fails if the server does not answer or refuses the key.
    pub async fn check(&self) -> Result<()> {
        match self {
            Self::Embedded { folder } => Ok(std::fs::create_dir_all(folder)?),
            Self::Server { url, api_key } => server::names(url, api_key.as_deref()).await.map(drop),
        }
    }

    /// Opens the index of that name, or makes an empty one.
    pub(crate) async fn open(&self, name: &str, layout: Layout) -> Result<Index> {
        match self {
            Self::Embedded { folder } => Shard::open(folder.join(name), layout).await.map(Index::Embedded),
            Self::Server { url, api_key } => {
                Collection::open(url, api_key.as_deref(), name, layout).await.map(Index::Server)
            }
        }
    }

    pub(crate) async fn remove(&self, is_unwanted: impl Fn(&str) -> bool) -> Result<()> {
        match self {
            Self::Embedded { folder } => embedded::remove(folder, is_unwanted),
            Self::Server { url, api_key } => server::remove(url, api_key.as_deref(), is_unwanted).await,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Layout {
    /// Of this dimension, and scored by cosine.
    Dense(usize),
    /// Scored by the sum of the shared terms' weights, each times its inverse document frequency.
    Sparse,
}

#[derive(Clone)]
pub enum Vector {
    Dense(Vec<f32>),
    Sparse(Vec<(u32, f32)>),
}

pub struct Point {
    pub id: u64,
    pub vector: Vector,
    pub labels: Vec<String>,
    pub at: Millis,
}

#[derive(Clone, Default)]
pub struct Filter {
    /// A point must have one label of each list.
    pub labels: Vec<Vec<String>>,
    pub time: Option<Range<Millis>>,
}

pub enum Index {
    Embedded(Shard),
    Server(Collection),
}

macro_rules! either {
    ($index:expr, $method:ident($($argument:expr),*)) => {
        match $index {
            Index::Embedded(shard) => shard.$method($($argument),*).await,
            Index::Server(collection) => collection.$method($($argument),*).await,
        }
    };
}

impl Index {
    pub async fn count(&self, filter: &Filter) -> Result<usize> {
        either!(self, count(filter))
    }

    /// Returns once the points can be found.
    pub async fn upsert(&self, points: Vec<Point>) -> Result<()> {
        if points.is_empty() { Ok(()) } else { either!(self, upsert(points)) }
    }

    pub async fn delete(&self, ids: Vec<u64>) -> Result<()> {
        if ids.is_empty() { Ok(()) } else { either!(self, delete(ids)) }
    }

    /// The best points' ids and scores, best first.
    pub async fn search(&self, vector: Vector, filter: &Filter, limit: usize) -> Result<Vec<(u64, f32)>> {
        either!(self, search(vector, filter, limit))
    }

    /// Starts building what makes a large index quick, which a server does unasked.
    pub fn optimize(&mut self) {
        if let Self::Embedded(shard) = self {
            shard.optimize();
        }
    }

    pub async fn close(self) -> Result<()> {
        if let Self::Embedded(shard) = self { shard.close().await } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The embedded Qdrant, and also the server at `QDRANT_URL` when that is set.
    fn kinds(folder: &tempfile::TempDir) -> impl Iterator<Item = Qdrant> {
        let server = std::env::var("QDRANT_URL").ok().map(|url| Qdrant::Server { url, api_key: None });
        [Qdrant::Embedded { folder: folder.path().into() }].into_iter().chain(server)
    }

    fn point(id: u64, vector: Vector, labels: &str) -> Point {
        Point { id, vector, labels: labels.split(' ').map(Into::into).collect(), at: 1_800_000_000_000 + id as Millis }
    }

    fn labelled(lists: &[&[&str]]) -> Filter {
        Filter {
            labels: lists.iter().map(|list| list.iter().map(|label| label.to_string()).collect()).collect(),
            time: None,
        }
    }

    async fn ids(index: &Index, vector: Vector, filter: Filter) -> Vec<u64> {
        index.search(vector, &filter, 10).await.unwrap().into_iter().map(|(id, _)| id).collect()
    }

    #[tokio::test]
    async fn every_kind_keeps_replaces_filters_and_deletes_dense_points() {
        let (folder, name) = (tempfile::tempdir().unwrap(), "sideband.contract-test.dense");
        let dense = |x, y| Vector::Dense(vec![x, y]);
        for qdrant in kinds(&folder) {
            qdrant.remove(|other| other == name).await.unwrap();
            let index = qdrant.open(name, Layout::Dense(2)).await.unwrap();
            let points =
                vec![point(1, dense(1.0, 0.0), "a x"), point(2, dense(1.0, 0.0), "c"), point(3, dense(0.0, 1.0), "b")];
            index.upsert(points).await.unwrap();
            index.upsert(vec![point(2, dense(0.6, 0.8), "b x")]).await.unwrap();
            index.close().await.unwrap();

            let index = qdrant.open(name, Layout::Dense(2)).await.unwrap();
            assert_eq!(index.count(&labelled(&[&["x"]])).await.unwrap(), 2);
            let nearest = index.search(dense(0.0, 1.0), &Filter::default(), 2).await.unwrap();
            assert!(nearest.len() == 2 && nearest[1].0 == 2 && (nearest[1].1 - 0.8).abs() < 1e-4);
            assert_eq!(ids(&index, dense(0.0, 1.0), labelled(&[&["a", "b"], &["x"]])).await, [2, 1]);
            let moment = Filter { time: Some(1_800_000_000_002..1_800_000_000_003), ..Filter::default() };
            assert_eq!(ids(&index, dense(0.0, 1.0), moment).await, [2]);
            index.delete(vec![3, 99]).await.unwrap();
            assert_eq!(ids(&index, dense(0.0, 1.0), Filter::default()).await, [2, 1]);

            index.close().await.unwrap();
            qdrant.remove(|other| other == name).await.unwrap();
            assert_eq!(qdrant.open(name, Layout::Dense(2)).await.unwrap().count(&Filter::default()).await.unwrap(), 0);
        }
    }

    #[tokio::test]
    async fn every_kind_weighs_a_rare_term_above_a_common_one() {
        let (folder, name) = (tempfile::tempdir().unwrap(), "sideband.contract-test.sparse");
        for qdrant in kinds(&folder) {
            qdrant.remove(|other| other == name).await.unwrap();
            let index = qdrant.open(name, Layout::Sparse).await.unwrap();
            let terms = [(7, 1.2), (7, 1.1), (8, 1.0), (9, 1.0)];
            index
                .upsert((1..).zip(terms).map(|(id, term)| point(id, Vector::Sparse(vec![term]), "a")).collect())
                .await
                .unwrap();
            assert_eq!(ids(&index, Vector::Sparse(vec![(7, 1.0), (8, 1.0)]), labelled(&[&["a"]])).await, [3, 1, 2]);
        }
    }
}
