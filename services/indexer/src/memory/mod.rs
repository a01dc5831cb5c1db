//! One team's memory.

mod searching;
mod writing;

use anyhow::Result;
use bus::ListedTeam;
use hashlink::LruCache;
use protocol::{
    Asked, Care, Cause, Embedding, Encoded, Hit, Job, MemoryAnswer, MemoryTask, Name, Origin, Recall, Refusal, Space,
    Tend, UnitId, Vectors, text::clip,
};
use store::{Scope, Store};

use self::writing::Occasion;
use crate::{catalog::Catalog, index::Qdrant, ranking::Ranked};

const CACHED_SEARCHES: usize = 256;
/// Well within a Kafka record.
const LARGEST_ANSWER: usize = 12 << 20;

pub struct Memory {
    team: ListedTeam,
    store: Store,
    qdrant: Qdrant,
    /// Opened on first use, so a team that remembers nothing costs nothing.
    catalog: Option<Catalog>,
    /// Each member's recent searches, until anything is written.
    searches: LruCache<(Reader, Recall), Ranked>,
    /// Units written since the indexes were last optimized.
    pub unoptimized: usize,
}

/// Who asks, as the team now lists it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Reader {
    name: Name,
    names: Vec<String>,
}

impl Memory {
    pub fn new(team: ListedTeam, store: Store, qdrant: Qdrant) -> Self {
        Self { team, store, qdrant, catalog: None, searches: LruCache::new(CACHED_SEARCHES), unoptimized: 0 }
    }

    /// Does a job, and gives the answer if a member asked. An error is an outage, after which it is done again.
    pub async fn handle(&mut self, Encoded { job, space, embeddings }: Encoded) -> Result<Option<MemoryAnswer>> {
        match job {
            Job::Capture(capture) => self.capture(&space, capture, &embeddings).await.map(|()| None),
            Job::Refresh(refresh) => self.refresh(&space, &refresh.ids, &embeddings).await.map(|()| None),
            Job::Rebuild(_) => self.rebuild().await.map(|()| None),
            Job::Asked(asked) => {
                let mut answer = MemoryAnswer::empty(asked.member.clone(), clip(&asked.request.key, 128));
                if let Err(error) = self.answer(asked, space, embeddings, &mut answer).await {
                    answer.refusal = Some(error.downcast::<Refusal>()?);
                }
                Ok(Some(answer))
            }
        }
    }

    async fn answer(
        &mut self,
        asked: Asked,
        space: Space,
        embeddings: Vec<Option<Embedding>>,
        answer: &mut MemoryAnswer,
    ) -> Result<()> {
        let Asked { member, at, request, refusal } = asked;
        refusal.map_or(Ok(()), Err)?;
        let (reader, first) = (self.reader(member), || embeddings.first().cloned().flatten().unwrap_or_default());
        match request.task {
            MemoryTask::Compare(_) => answer.nearness = nearness(&embeddings, space.dimension as usize),
            MemoryTask::Encode(_) => answer.vectors = Some(Vectors { embedding: readable(first())?, space }),
            MemoryTask::Remember(remember) => {
                self.check_units(&reader, &remember.units).await?;
                let occasion = Occasion { at, origin: Origin::Written, origin_id: None, supervisor: None };
                answer.ids = self.write(&space, &reader, occasion, &remember.units, &embeddings).await?;
            }
            MemoryTask::Recall(recall) => {
                let given = request.vectors.map(|vectors| of_space(vectors, &space)).transpose()?;
                self.open(&space).await?;
                let hits = self.recall(reader, recall, given, first()).await?;
                if hits.iter().map(Hit::bytes).sum::<usize>() > LARGEST_ANSWER {
                    Err(Cause::TooLarge
                        .because(format!("the hits hold more than {LARGEST_ANSWER} bytes; ask for fewer")))?;
                }
                answer.hits = hits;
            }
            MemoryTask::Reuse(reuse) => {
                self.open(&space).await?;
                (answer.hits, answer.evidence) = self.reuse(&reader, &reuse, &first()).await?;
            }
            MemoryTask::Tend(Tend { unit, care: Care::Forget }) => {
                answer.notice = self.forget(&space, &reader, unit, at).await?
            }
            MemoryTask::Tend(Tend { unit, care }) => {
                answer.hits = vec![self.find(&reader, unit).await?];
                if care != Care::Show {
                    self.searches.clear();
                    self.store.vote(&self.team.topics, unit, &reader.name, care == Care::Helpful).await?;
                    answer.hits = vec![self.find(&reader, unit).await?];
                }
            }
        }
        Ok(())
    }

    fn reader(&self, name: Name) -> Reader {
        Reader { names: self.team.listing.borrow().reader_names(&name), name }
    }

    fn scope<'a>(&'a self, reader: &'a Reader, filters: &'a Recall) -> Scope<'a> {
        Scope { team: &self.team.topics, member: &reader.name, names: &reader.names, filters, now: bus::now() }
    }

    async fn find(&self, reader: &Reader, id: UnitId) -> Result<Hit> {
        let found = self.store.hits(&self.scope(reader, &Recall::default()), &[id]).await?.pop();
        Ok(found.ok_or_else(|| Cause::NotFound.because(format!("there is no memory {id} that you may see")))?)
    }

    /// The catalog for this model. The units of another are found by keyword until the encoder has done them again.
    async fn open(&mut self, space: &Space) -> Result<&mut Catalog> {
        if self.catalog.as_ref().is_none_or(|catalog| catalog.space != *space) {
            self.close().await?;
            self.catalog = Some(Catalog::open(&self.qdrant, &self.store, &self.team.topics, space).await?);
            self.unoptimized += 1;
        }
        Ok(self.catalog.as_mut().expect("it was just opened"))
    }

    /// Indexes that are not open are made again when they are first used.
    async fn rebuild(&mut self) -> Result<()> {
        let space = self.catalog.as_ref().map(|catalog| catalog.space.clone());
        self.close().await?;
        self.qdrant.remove(|name| name.starts_with(self.team.topics.root())).await?;
        let Some(space) = space else { return Ok(()) };
        self.open(&space).await.map(drop)
    }

    pub fn optimize(&mut self) {
        self.unoptimized = 0;
        self.catalog.iter_mut().for_each(Catalog::optimize);
    }

    pub async fn close(&mut self) -> Result<()> {
        self.searches.clear();
        match self.catalog.take() {
            Some(catalog) => catalog.close(&self.qdrant, &self.team.topics).await,
            None => Ok(()),
        }
    }
}

fn readable(embedding: Embedding) -> Result<Embedding, Refusal> {
    let unread =
        || Cause::Invalid.because("the model cannot read this text; search by keyword, or use a multilingual model");
    Some(embedding).filter(|embedding| !embedding.bytes.is_empty()).ok_or_else(unread)
}

fn of_space(Vectors { space, embedding }: Vectors, own: &Space) -> Result<Embedding, Refusal> {
    let foreign = || {
        Cause::Conflict.because(format!(
            "the vectors are not of this team's model, which is {} with {} dimensions",
            own.model, own.dimension
        ))
    };
    (space == *own).then_some(embedding).ok_or_else(foreign)
}

/// The first text's cosine to each of the others; 0 for one that the model cannot read.
fn nearness(embeddings: &[Option<Embedding>], dimension: usize) -> Vec<f32> {
    let mut vectors = embeddings.iter().flatten().map(|text| text.vectors(dimension).next().unwrap_or_default());
    let wanted = vectors.next().unwrap_or_default();
    vectors.map(|vector| wanted.iter().zip(vector).map(|(a, b)| a * b).sum()).collect()
}
