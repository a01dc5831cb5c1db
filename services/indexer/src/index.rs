//! Nearest-vector search, by Qdrant in this process or on a server.

mod embedded;
mod server;

use std::path::PathBuf;

use anyhow::Result;

use self::{embedded::Shard, server::Collection};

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
            Self::Server { url, api_key } => server::check(url, api_key.as_deref()).await,
        }
    }
}

pub type Point = (u64, Vec<f32>);

pub enum Index {
    Embedded(Shard),
    Server(Collection),
}

impl Index {
    /// Opens the index of that name, or makes an empty one.
    pub async fn open(qdrant: &Qdrant, name: &str, dimension: usize) -> Result<Self> {
        match qdrant {
            Qdrant::Embedded { folder } => Shard::open(folder.join(name), dimension).await.map(Self::Embedded),
            Qdrant::Server { url, api_key } => {
                Collection::open(url, api_key.as_deref(), name, dimension).await.map(Self::Server)
            }
        }
    }

    pub async fn emptied(self) -> Result<Self> {
        match self {
            Self::Embedded(shard) => shard.emptied().await.map(Self::Embedded),
            Self::Server(collection) => collection.emptied().await.map(Self::Server),
        }
    }

    pub async fn count(&self) -> Result<usize> {
        match self {
            Self::Embedded(shard) => shard.count().await,
            Self::Server(collection) => collection.count().await,
        }
    }

    /// Returns once the points can be found.
    pub async fn upsert(&self, points: Vec<Point>) -> Result<()> {
        match self {
            _ if points.is_empty() => Ok(()),
            Self::Embedded(shard) => shard.upsert(points).await,
            Self::Server(collection) => collection.upsert(points).await,
        }
    }

    /// The nearest points' ids and cosines, nearest first.
    pub async fn search(&self, vector: Vec<f32>, limit: usize) -> Result<Vec<(u64, f32)>> {
        match self {
            Self::Embedded(shard) => shard.search(vector, limit).await,
            Self::Server(collection) => collection.search(vector, limit).await,
        }
    }

    pub async fn close(self) -> Result<()> {
        match self {
            Self::Embedded(shard) => shard.close().await,
            Self::Server(_) => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs on the embedded index, and also on the server at `QDRANT_URL` when that is set.
    #[tokio::test]
    async fn every_kind_of_index_keeps_the_same_contract() {
        let folder = tempfile::tempdir().unwrap();
        let server = std::env::var("QDRANT_URL").ok().map(|url| Qdrant::Server { url, api_key: None });
        for qdrant in [Qdrant::Embedded { folder: folder.path().into() }].into_iter().chain(server) {
            qdrant.check().await.unwrap();
            let open = async || Index::open(&qdrant, "sideband.contract-test", 2).await.unwrap();
            let index = open().await.emptied().await.unwrap();
            index.upsert(vec![(1, vec![1.0, 0.0]), (2, vec![1.0, 0.0]), (3, vec![0.0, 1.0])]).await.unwrap();
            index.upsert(vec![(2, vec![0.6, 0.8])]).await.unwrap();
            index.close().await.unwrap();

            let index = open().await;
            assert_eq!(index.count().await.unwrap(), 3);
            let nearest = index.search(vec![0.0, 1.0], 2).await.unwrap();
            assert_eq!(nearest.iter().map(|(id, _)| *id).collect::<Vec<_>>(), [3, 2]);
            assert!((nearest[1].1 - 0.8).abs() < 1e-4);
            assert_eq!(index.emptied().await.unwrap().count().await.unwrap(), 0);
        }
    }
}
