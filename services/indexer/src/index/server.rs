use anyhow::{Context, Result};
use qdrant_client::{
    Payload, Qdrant,
    qdrant::{
        self, Condition, CountPointsBuilder, CreateCollectionBuilder, CreateFieldIndexCollectionBuilder,
        DeletePointsBuilder, Distance, FieldType, HnswConfigDiffBuilder, Modifier, NamedVectors, PointStruct,
        QueryPointsBuilder, Range, SparseVectorParamsBuilder, SparseVectorsConfigBuilder, UpsertPointsBuilder,
        VectorInput, VectorParamsBuilder, VectorsConfigBuilder, point_id::PointIdOptions,
    },
};

use super::{Filter, LABELS, Layout, Point, TIME, VECTOR, Vector};

const POINTS_PER_REQUEST: usize = 1000;

pub struct Collection {
    client: Qdrant,
    name: String,
}

fn connect(url: &str, api_key: Option<&str>) -> Result<Qdrant> {
    // The version check blocks, and prints to stdout.
    Ok(Qdrant::from_url(url).api_key(api_key.map(str::to_owned)).skip_compatibility_check().build()?)
}

pub async fn names(url: &str, api_key: Option<&str>) -> Result<Vec<String>> {
    let listed = connect(url, api_key)?.list_collections().await;
    let listed = listed.with_context(|| format!("cannot use Qdrant at {url}, which must be its gRPC port"))?;
    Ok(listed.collections.into_iter().map(|collection| collection.name).collect())
}

pub async fn remove(url: &str, api_key: Option<&str>, is_unwanted: impl Fn(&str) -> bool) -> Result<()> {
    let mut names = names(url, api_key).await?;
    names.retain(|name| is_unwanted(name));
    for name in names {
        connect(url, api_key)?.delete_collection(name).await?;
    }
    Ok(())
}

impl Collection {
    pub async fn open(url: &str, api_key: Option<&str>, name: &str, layout: Layout) -> Result<Self> {
        let client = connect(url, api_key)?;
        if !client.collection_exists(name).await? {
            client.create_collection(config(name, layout)).await?;
        }
        for (field, kind) in [(LABELS, FieldType::Keyword), (TIME, FieldType::Float)] {
            client.create_field_index(CreateFieldIndexCollectionBuilder::new(name, field, kind).wait(true)).await?;
        }
        Ok(Self { client, name: name.into() })
    }

    pub async fn count(&self, filter: &Filter) -> Result<usize> {
        let counted =
            self.client.count(CountPointsBuilder::new(&self.name).filter(conditions(filter)).exact(true)).await?;
        Ok(counted.result.context("Qdrant gave no count")?.count as usize)
    }

    pub async fn upsert(&self, points: Vec<Point>) -> Result<()> {
        let convert = |point: Point| {
            let payload = Payload::from([(LABELS, point.labels.into()), (TIME, point.at.into())]);
            let vector: qdrant::Vector = match point.vector {
                Vector::Dense(values) => values.into(),
                Vector::Sparse(terms) => terms.into(),
            };
            PointStruct::new(point.id, NamedVectors::default().add_vector(VECTOR, vector), payload)
        };
        let points = Vec::from_iter(points.into_iter().map(convert));
        self.client
            .upsert_points_chunked(UpsertPointsBuilder::new(&self.name, points).wait(true), POINTS_PER_REQUEST)
            .await?;
        Ok(())
    }

    pub async fn delete(&self, ids: Vec<u64>) -> Result<()> {
        self.client.delete_points(DeletePointsBuilder::new(&self.name).points(ids).wait(true)).await?;
        Ok(())
    }

    pub async fn search(&self, vector: Vector, filter: &Filter, limit: usize) -> Result<Vec<(u64, f32)>> {
        let vector: VectorInput = match vector {
            Vector::Dense(values) => values.into(),
            Vector::Sparse(terms) => terms.as_slice().into(),
        };
        let query = QueryPointsBuilder::new(&self.name).query(qdrant::Query::new_nearest(vector)).using(VECTOR);
        let nearest = self.client.query(query.filter(conditions(filter)).limit(limit as u64)).await?;
        let numbered = nearest.result.into_iter().filter_map(|point| match point.id?.point_id_options? {
            PointIdOptions::Num(id) => Some((id, point.score)),
            PointIdOptions::Uuid(_) => None,
        });
        Ok(numbered.collect())
    }
}

fn config(name: &str, layout: Layout) -> CreateCollectionBuilder {
    let collection = CreateCollectionBuilder::new(name).hnsw_config(HnswConfigDiffBuilder::default().payload_m(0));
    match layout {
        Layout::Dense(dimension) => {
            let mut vectors = VectorsConfigBuilder::default();
            vectors.add_named_vector_params(VECTOR, VectorParamsBuilder::new(dimension as u64, Distance::Cosine));
            collection.vectors_config(vectors)
        }
        Layout::Sparse => {
            let mut vectors = SparseVectorsConfigBuilder::default();
            vectors.add_named_vector_params(VECTOR, SparseVectorParamsBuilder::default().modifier(Modifier::Idf));
            collection.sparse_vectors_config(vectors)
        }
    }
}

fn conditions(Filter { labels, time }: &Filter) -> qdrant::Filter {
    let within = |time: &std::ops::Range<i64>| Range {
        gte: Some(time.start as f64),
        lt: Some(time.end as f64),
        ..Range::default()
    };
    let labels = labels.iter().map(|any| Condition::matches(LABELS, any.clone()));
    qdrant::Filter::must(labels.chain(time.iter().map(|time| Condition::range(TIME, within(time)))))
}
