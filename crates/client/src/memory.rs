//! The team's memory.

use protocol::{
    Encode, Hit, Recall, Remember, Reuse, Unit, UnitId,
    api::{Feedback, Forgotten, Handle, Remembered, Reused},
};

use crate::{Client, Result, member::MEMORY_PATIENCE};

impl Client {
    /// Stores units and gives their ids, once they can be found. If any is invalid, none is stored; after any other
    /// failure it is safe to store them all again.
    pub async fn remember(&self, units: Vec<Unit>) -> Result<Vec<UnitId>> {
        units.iter().try_for_each(Unit::check)?;
        // One at a time, since the order of units says which are neighbours and which answer is the newer.
        let mut ids = Vec::with_capacity(units.len());
        for batch in Remember::batches(units) {
            ids.extend(self.post::<Remembered>("/v1/memory", &batch, MEMORY_PATIENCE).await?.ids);
        }
        Ok(ids)
    }

    /// The units that fit `query` best, by keywords, tags and meaning together.
    pub async fn recall(&self, query: &str, limit: i32) -> Result<Vec<Hit>> {
        self.search(&Recall::new(query, limit)).await
    }

    /// Like [`Self::recall`], with a mode, filters or a handle.
    pub async fn search(&self, recall: &Recall) -> Result<Vec<Hit>> {
        self.post("/v1/memory/search", recall, MEMORY_PATIENCE).await
    }

    /// The stored answer to a question that means the same, or else what came near.
    pub async fn reuse(&self, reuse: &Reuse) -> Result<Reused> {
        self.post("/v1/memory/reuse", reuse, MEMORY_PATIENCE).await
    }

    /// Has a text encoded. Whoever is sent the handle's reference can search with it.
    pub async fn encode(&self, text: impl Into<String>) -> Result<Handle> {
        self.post("/v1/memory/encode", &Encode { text: text.into() }, MEMORY_PATIENCE).await
    }

    pub async fn unit(&self, id: UnitId) -> Result<Hit> {
        self.get(&format!("/v1/memory/{id}"), &()).await
    }

    pub async fn rate(&self, id: UnitId, helpful: bool) -> Result<Hit> {
        self.post(&format!("/v1/memory/{id}/feedback"), &Feedback { helpful }, MEMORY_PATIENCE).await
    }

    pub async fn forget(&self, id: UnitId) -> Result<Forgotten> {
        self.post(&format!("/v1/memory/{id}/forget"), &(), MEMORY_PATIENCE).await
    }
}
