use anyhow::{Context, Result};
use qdrant_client::{
    Payload, Qdrant,
    qdrant::{
        CountPointsBuilder, CreateCollectionBuilder, Distance, PointStruct, QueryPointsBuilder, UpsertPointsBuilder,
        VectorParamsBuilder, point_id::PointIdOptions,
    },
};

use super::Point;

const POINTS_PER_REQUEST: usize = 1000;

pub struct Collection {
    client: Qdrant,
    name: String,
    dimension: usize,
}

fn connect(url: &str, api_key: Option<&str>) -> Result<Qdrant> {
    // The version check blocks, and prints to stdout.
    Ok(Qdrant::from_url(url).api_key(api_key.map(str::to_owned)).skip_compatibility_check().build()?)
}

pub async fn check(url: &str, api_key: Option<&str>) -> Result<()> {
    let collections = connect(url, api_key)?.list_collections().await;
    collections.map(drop).with_context(|| format!("cannot use Qdrant at {url}, which must be its gRPC port"))
}

impl Collection {
    pub async fn open(url: &str, api_key: Option<&str>, name: &str, dimension: usize) -> Result<Self> {
        let collection = Self { client: connect(url, api_key)?, name: name.to_owned(), dimension };
        if !collection.client.collection_exists(name).await? {
            collection.create().await?;
        }
        Ok(collection)
    }

    async fn create(&self) -> Result<()> {
        let vectors = VectorParamsBuilder::new(self.dimension as u64, Distance::Cosine);
        self.client.create_collection(CreateCollectionBuilder::new(&self.name).vectors_config(vectors)).await?;
        Ok(())
    }

    pub async fn emptied(self) -> Result<Self> {
        self.client.delete_collection(&self.name).await?;
        self.create().await?;
        Ok(self)
    }

    pub async fn count(&self) -> Result<usize> {
        let counted = self.client.count(CountPointsBuilder::new(&self.name).exact(true)).await?;
        Ok(counted.result.context("Qdrant gave no count")?.count as usize)
    }

    pub async fn upsert(&self, points: Vec<Point>) -> Result<()> {
        let points: Vec<_> =
            points.into_iter().map(|(id, vector)| PointStruct::new(id, vector, Payload::new())).collect();
        self.client
            .upsert_points_chunked(UpsertPointsBuilder::new(&self.name, points).wait(true), POINTS_PER_REQUEST)
            .await?;
        Ok(())
    }

    pub async fn search(&self, vector: Vec<f32>, limit: usize) -> Result<Vec<(u64, f32)>> {
        let nearest = self.client.query(QueryPointsBuilder::new(&self.name).query(vector).limit(limit as u64)).await?;
        let numbered = nearest.result.into_iter().filter_map(|point| match point.id?.point_id_options? {
            PointIdOptions::Num(id) => Some((id, point.score)),
            PointIdOptions::Uuid(_) => None,
        });
        Ok(numbered.collect())
    }
}
