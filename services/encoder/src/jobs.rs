//! Which texts each job has, and their vectors.

use hashlink::LruCache;
use parking_lot::Mutex;
use protocol::{Asked, Cause, Embedding, Encoded, Job, MemoryTask, Mode, Unit};

use crate::{Model, Role};

const CACHED_QUERIES: usize = 1024;
const LONGEST_CACHED: usize = 1024;

pub struct Encoder {
    pub model: Model,
    /// By team and text, so that how quick an answer is tells nothing of another team.
    queries: Mutex<LruCache<(String, String), Embedding>>,
}

impl Encoder {
    pub fn new(model: Model) -> Self {
        Self { model, queries: LruCache::new(CACHED_QUERIES).into() }
    }

    pub async fn encode(&self, team: &str, mut job: Job) -> Encoded {
        let embeddings = match &mut job {
            Job::Asked(asked) => self.answer(team, asked).await,
            Job::Capture(capture) => self.units([&capture.unit]).await,
            Job::Refresh(_) | Job::Rebuild(_) => Vec::new(),
        };
        Encoded { job, space: self.model.space.clone(), embeddings }
    }

    async fn answer(&self, team: &str, Asked { request, refusal, .. }: &mut Asked) -> Vec<Option<Embedding>> {
        *refusal = request.check().err();
        let embeddings = match &request.task {
            _ if refusal.is_some() => Vec::new(),
            // A unit on which the model fails is stored all the same, and tried again later.
            MemoryTask::Remember(remember) => return self.units(&remember.units).await,
            MemoryTask::Recall(recall) if matches!(recall.mode, Mode::Keyword | Mode::Tag) => Vec::new(),
            MemoryTask::Recall(recall) => vec![self.query(team, &recall.query).await],
            MemoryTask::Reuse(reuse) => vec![self.query(team, &reuse.question).await],
            MemoryTask::Encode(encode) => vec![self.query(team, &encode.text).await],
            MemoryTask::Compare(compare) => {
                let candidates = self.texts(compare.candidates.iter().map(|text| vec![text.clone()]).collect()).await;
                [vec![self.query(team, &compare.wanted).await], candidates].concat()
            }
            MemoryTask::Tend(_) => Vec::new(),
        };
        if embeddings.contains(&None) {
            *refusal = Some(Cause::Invalid.because("the model failed on this text; the encoder's log has the cause"));
        }
        embeddings
    }

    async fn units(&self, units: impl IntoIterator<Item = &Unit>) -> Vec<Option<Embedding>> {
        self.texts(units.into_iter().map(|unit| unit.prose().cloned().collect()).collect()).await
    }

    pub async fn texts(&self, items: Vec<Vec<String>>) -> Vec<Option<Embedding>> {
        metrics::counter!("sideband_texts_encoded_total").increment(items.len() as u64);
        self.model.embed_each(items, Role::Text).await
    }

    async fn query(&self, team: &str, text: &str) -> Option<Embedding> {
        let key = (team.to_owned(), text.to_owned());
        if let Some(known) = self.queries.lock().get(&key) {
            return Some(known.clone());
        }
        metrics::counter!("sideband_texts_encoded_total").increment(1);
        let embedding = self.model.embed_each(vec![vec![key.1.clone()]], Role::Query).await.pop()??;
        if text.len() <= LONGEST_CACHED {
            self.queries.lock().insert(key, embedding.clone());
        }
        Some(embedding)
    }
}
