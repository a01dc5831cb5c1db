//! A member's way to the encoder and the indexer.

use std::time::Duration;

use protocol::{
    Care, Cause, Encode, Hit, KnownResult, MemoryAnswer, MemoryRequest, MemoryTask, NewTask, Recall, Reuse, Source,
    Tend, Tensor, UnitId, Vectors,
    api::{Forgotten, Handle},
};

use crate::{
    auth::Session,
    error::{ApiResult, unavailable},
    extract::Key,
};

/// A full request takes seconds on a CPU, and may wait behind others.
const PATIENCE: Duration = Duration::from_secs(60);
/// Dispatch would sooner spend an agent than wait.
const DISPATCH_PATIENCE: Duration = Duration::from_secs(5);
const LARGEST_HANDLE: u64 = 768 << 10;

impl Session {
    pub async fn ask(&self, task: MemoryTask) -> ApiResult<MemoryAnswer> {
        self.ask_with(task, None).await
    }

    async fn ask_with(&self, task: MemoryTask, vectors: Option<Vectors>) -> ApiResult<MemoryAnswer> {
        if !matches!(
            task,
            MemoryTask::Recall(_) | MemoryTask::Reuse(_) | MemoryTask::Tend(Tend { care: Care::Show, .. })
        ) {
            self.check_may_write()?;
        }
        let (Self { view, member, .. }, request) =
            (self, MemoryRequest { key: Key::fresh(), task, via_gateway: true, vectors });
        request.check()?;
        let answer = view.answers.expect(Some(member), &request.key);
        view.write(member, Source::Memory, &view.encode(&request)?)?;
        let mut answer = view.hear_from("encoder and indexer", PATIENCE, answer.answer()).await?;
        answer.refusal.take().map_or(Ok(answer), |refusal| Err(refusal.into()))
    }

    pub async fn recall(&self, mut recall: Recall) -> ApiResult<Vec<Hit>> {
        if let Some(source) = &recall.source {
            let team = &self.view.replica().team;
            (!team.is_retired(source)).then(|| team.member(source)).transpose()?;
        }
        let mut vectors = None;
        if let Some(handle) = recall.handle.take() {
            let (file, bytes) = self.read(handle.parse()?, 0..LARGEST_HANDLE).await?;
            if bytes > LARGEST_HANDLE {
                return Err(Cause::TooLarge
                    .because(format!("a handle to search with holds at most {LARGEST_HANDLE} bytes"))
                    .into());
            }
            vectors = Some(Tensor::from_file(&file)?.try_into()?);
        }
        Ok(self.ask_with(MemoryTask::Recall(recall), vectors).await?.hits)
    }

    /// Shows a unit, or votes on it.
    pub async fn tend(&self, unit: UnitId, care: Care) -> ApiResult<Hit> {
        self.ask(MemoryTask::Tend(Tend { unit, care }))
            .await?
            .hits
            .pop()
            .ok_or_else(|| unavailable("the indexer gave no unit"))
    }

    pub async fn forget(&self, id: UnitId) -> ApiResult<Forgotten> {
        Ok(Forgotten { id, notice: self.ask(MemoryTask::Tend(Tend { unit: id, care: Care::Forget })).await?.notice })
    }

    pub async fn encode(&self, text: String) -> ApiResult<Handle> {
        let vectors = self.ask(MemoryTask::Encode(Encode { text })).await?.vectors;
        let tensor = Tensor::from(vectors.ok_or_else(|| unavailable("the encoder gave no vectors"))?);
        Ok(tensor.handle(self.put_bytes(tensor.to_file()?).await?.reference))
    }

    /// Keeps a rejected result from being reused again. The task goes on whether or not memory hears of it.
    pub async fn distrust(&self, unit: UnitId) {
        drop(tokio::time::timeout(DISPATCH_PATIENCE, self.tend(unit, Care::Wrong)).await);
    }

    /// The result of the same task before. If memory does not answer, there is none.
    pub async fn known_result(&self, task: &NewTask) -> Option<KnownResult> {
        let reuse = Reuse {
            question: task.goal.clone(),
            input: task.input.clone(),
            topic: task.capability.clone(),
            for_task: true,
        };
        let Hit { id, text, payload, .. } =
            tokio::time::timeout(DISPATCH_PATIENCE, self.ask(MemoryTask::Reuse(reuse))).await.ok()?.ok()?.hits.pop()?;
        Some(KnownResult { unit: id, note: text, output: payload })
    }
}
