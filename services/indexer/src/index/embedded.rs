use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use qdrant_edge::{
    Condition, CountRequest, CreateIndex, Distance, EdgeConfigBuilder, EdgeOptimizersConfig, EdgeShard,
    EdgeSparseVectorParamsBuilder, EdgeVectorParamsBuilder, FieldCondition, FieldIndexOperations, HnswIndexConfig,
    JsonPath, Match, Modifier, NamedQuery, OperationResult, PayloadFieldSchema, PayloadSchemaType, PointId,
    PointInsertOperations, PointOperations, PointStruct, QueryEnum, QueryRequest, Range, ScoringQuery, UpdateOperation,
    Vectors, WalOptions, WithPayloadInterface, WithVector,
};
use tokio::task::{JoinHandle, spawn_blocking};

use super::{Filter, LABELS, Layout, Point, TIME, VECTOR, Vector};

/// Names the shard's folder, and is there only while the shard is closed and flushed. Any other may be torn, or still be
/// in the hands of an optimizer, so the next is made in a new folder.
const CLOSED_MARK: &str = "closed";

pub struct Shard {
    shard: Arc<EdgeShard>,
    optimizer: Option<JoinHandle<()>>,
}

pub fn remove(folder: &Path, is_unwanted: impl Fn(&str) -> bool) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if is_unwanted(&entry.file_name().to_string_lossy()) {
            fs::remove_dir_all(entry.path())?;
        }
    }
    Ok(())
}

impl Shard {
    pub async fn open(folder: PathBuf, layout: Layout) -> Result<Self> {
        let open = move || {
            let closed = fs::read_to_string(folder.join(CLOSED_MARK)).ok().filter(|name| !name.is_empty());
            if closed.is_some() {
                fs::remove_file(folder.join(CLOSED_MARK))?;
                fs::File::open(&folder)?.sync_all()?;
            } else if folder.exists() {
                fs::remove_dir_all(&folder)?;
            }
            let own = folder.join(closed.clone().unwrap_or_else(|| bus::now().to_string()));
            fs::create_dir_all(&own)?;
            let shard = EdgeShard::load(&own, Some(config(layout).build()))?;
            for (name, kind) in [(LABELS, PayloadSchemaType::Keyword), (TIME, PayloadSchemaType::Float)] {
                let index =
                    CreateIndex { field_name: field(name), field_schema: Some(PayloadFieldSchema::FieldType(kind)) };
                shard.update(UpdateOperation::FieldIndexOperation(FieldIndexOperations::CreateIndex(index)))?;
            }
            Ok(Self { shard: shard.into(), optimizer: None })
        };
        spawn_blocking(open).await?
    }

    /// An optimizer cannot be stopped, so a shard that has one at work is left to be made anew.
    pub async fn close(self) -> Result<()> {
        let Some(shard) = Arc::into_inner(self.shard) else { return Ok(()) };
        let own = shard.path().to_owned();
        // Dropping a shard flushes it.
        spawn_blocking(move || drop(shard)).await?;
        Ok(fs::write(own.with_file_name(CLOSED_MARK), own.file_name().unwrap_or_default().as_encoded_bytes())?)
    }

    pub fn optimize(&mut self) {
        if self.optimizer.as_ref().is_none_or(JoinHandle::is_finished) {
            let shard = self.shard.clone();
            let optimize =
                move || drop(shard.optimize().inspect_err(|error| tracing::warn!(%error, "cannot optimize an index")));
            self.optimizer = Some(spawn_blocking(optimize));
        }
    }

    async fn with<T: Send + 'static>(
        &self,
        call: impl FnOnce(&EdgeShard) -> OperationResult<T> + Send + 'static,
    ) -> Result<T> {
        let shard = self.shard.clone();
        Ok(spawn_blocking(move || call(&shard)).await??)
    }

    pub async fn count(&self, filter: &Filter) -> Result<usize> {
        let filter = conditions(filter);
        self.with(|shard| shard.count(CountRequest { filter, exact: true })).await
    }

    pub async fn upsert(&self, points: Vec<Point>) -> Result<()> {
        let convert = |point: Point| {
            let payload = serde_json::json!({ LABELS: point.labels, TIME: point.at });
            Ok(PointStruct::new(point.id, Vectors::new_named([(VECTOR, convert(point.vector)?)]), payload).into())
        };
        let points = points.into_iter().map(convert).collect::<Result<_>>()?;
        self.change(PointOperations::UpsertPoints(PointInsertOperations::PointsList(points))).await
    }

    pub async fn delete(&self, ids: Vec<u64>) -> Result<()> {
        self.change(PointOperations::DeletePoints { ids: ids.into_iter().map(PointId::NumId).collect() }).await
    }

    async fn change(&self, change: PointOperations) -> Result<()> {
        self.with(|shard| shard.update(UpdateOperation::PointOperation(change))).await
    }

    pub async fn search(&self, vector: Vector, filter: &Filter, limit: usize) -> Result<Vec<(u64, f32)>> {
        let nearest = NamedQuery { query: convert(vector)?.into(), using: Some(VECTOR.into()) };
        let request = QueryRequest {
            prefetches: Vec::new(),
            query: Some(ScoringQuery::Vector(QueryEnum::Nearest(nearest))),
            filter: conditions(filter),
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

fn config(layout: Layout) -> EdgeConfigBuilder {
    // One thread, which leaves the other cores to searches, and no graph for each label.
    let hnsw = HnswIndexConfig { max_indexing_threads: 1, payload_m: Some(0), ..HnswIndexConfig::default() };
    let config = EdgeConfigBuilder::new()
        .hnsw_config(hnsw)
        .optimizers(EdgeOptimizersConfig {
            default_segment_number: Some(2),
            max_segment_size: Some(1 << 20),
            // In KiB. What is below it is scanned whole by every search.
            indexing_threshold: Some(1500),
            ..Default::default()
        })
        .wal_options(WalOptions { segment_capacity: 4 << 20, ..WalOptions::default() });
    match layout {
        Layout::Dense(dimension) => {
            config.vector(VECTOR, EdgeVectorParamsBuilder::new(dimension, Distance::Cosine).build())
        }
        Layout::Sparse => {
            config.sparse_vector(VECTOR, EdgeSparseVectorParamsBuilder::new().modifier(Modifier::Idf).build())
        }
    }
}

fn convert(vector: Vector) -> Result<qdrant_edge::Vector> {
    Ok(match vector {
        Vector::Dense(values) => values.into(),
        Vector::Sparse(terms) => terms.try_into()?,
    })
}

fn field(name: &str) -> JsonPath {
    name.parse().expect("a word is a path")
}

fn conditions(Filter { labels, time }: &Filter) -> Option<qdrant_edge::Filter> {
    let labels = labels.iter().map(|any| FieldCondition::new_match(field(LABELS), Match::from(any.clone())));
    let time = time.iter().map(|time| {
        let (gte, lt) = (Some((time.start as f64).into()), Some((time.end as f64).into()));
        FieldCondition::new_range(field(TIME), Range { gte, lt, gt: None, lte: None })
    });
    let must = Vec::from_iter(labels.chain(time).map(Condition::Field));
    (!must.is_empty()).then(|| qdrant_edge::Filter { must: Some(must), ..Default::default() })
}
