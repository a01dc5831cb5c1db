use std::{fs, path::PathBuf, sync::Arc};

use anyhow::Result;
use qdrant_edge::{
    CountRequest, DEFAULT_VECTOR_NAME, Distance, EdgeConfigBuilder, EdgeShard, EdgeVectorParamsBuilder, NamedQuery,
    OperationResult, PointId, PointInsertOperations, PointOperations, PointStruct, QueryEnum, QueryRequest,
    ScoringQuery, UpdateOperation, WithPayloadInterface, WithVector,
};
use tokio::task::spawn_blocking;

use super::Point;

/// There only while the shard is closed and flushed. A shard found without it may be torn, and is made anew.
const CLOSED_MARK: &str = "closed";

pub struct Shard {
    shard: Arc<EdgeShard>,
    dimension: usize,
}

impl Shard {
    pub async fn open(folder: PathBuf, dimension: usize) -> Result<Self> {
        let open = move || {
            if fs::remove_file(folder.join(CLOSED_MARK)).is_err() && folder.exists() {
                fs::remove_dir_all(&folder)?;
            }
            fs::create_dir_all(&folder)?;
            let vectors = EdgeVectorParamsBuilder::new(dimension, Distance::Cosine).build();
            let config = EdgeConfigBuilder::new().vector(DEFAULT_VECTOR_NAME, vectors).build();
            Ok(Self { shard: Arc::new(EdgeShard::load(&folder, Some(config))?), dimension })
        };
        spawn_blocking(open).await?
    }

    pub async fn emptied(self) -> Result<Self> {
        let dimension = self.dimension;
        Self::open(self.flush().await?, dimension).await
    }

    pub async fn close(self) -> Result<()> {
        Ok(fs::write(self.flush().await?.join(CLOSED_MARK), "")?)
    }

    /// Dropping a shard flushes it.
    async fn flush(self) -> Result<PathBuf> {
        let folder = self.shard.path().to_owned();
        spawn_blocking(move || drop(self)).await?;
        Ok(folder)
    }

    async fn with<T: Send + 'static>(
        &self,
        call: impl FnOnce(&EdgeShard) -> OperationResult<T> + Send + 'static,
    ) -> Result<T> {
        let shard = self.shard.clone();
        Ok(spawn_blocking(move || call(&shard)).await??)
    }

    pub async fn count(&self) -> Result<usize> {
        self.with(|shard| shard.count(CountRequest { filter: None, exact: true })).await
    }

    pub async fn upsert(&self, points: Vec<Point>) -> Result<()> {
        let points = points.into_iter().map(|(id, vector)| PointStruct::new(id, vector, serde_json::json!({})).into());
        let upsert = PointOperations::UpsertPoints(PointInsertOperations::PointsList(points.collect()));
        self.with(|shard| shard.update(UpdateOperation::PointOperation(upsert))).await
    }

    pub async fn search(&self, vector: Vec<f32>, limit: usize) -> Result<Vec<(u64, f32)>> {
        let request = QueryRequest {
            prefetches: Vec::new(),
            query: Some(ScoringQuery::Vector(QueryEnum::Nearest(NamedQuery::default_dense(vector)))),
            filter: None,
            score_threshold: None,
            limit,
            offset: 0,
            params: None,
            with_vector: WithVector::Bool(false),
            with_payload: WithPayloadInterface::Bool(false),
        };
        let nearest = self.with(|shard| shard.query(request)).await?;
        let numbered = nearest.into_iter().filter_map(|point| match point.id {
            PointId::NumId(id) => Some((id, point.score)),
            PointId::Uuid(_) => None,
        });
        Ok(numbered.collect())
    }
}
