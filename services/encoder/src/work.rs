//! One team's encoding: members' requests, what services capture, and stored units that lack this model's vectors.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use bus::{ListedTeam, MemberInput, MemberInputs, TRIM_INTERVAL, Writer, trace};
use parking_lot::Mutex;
use protocol::{Asked, Capture, Encoded, Job, MemoryRequest, MemoryTask, Position, Refresh, Remember, Service, Source};
use store::{Store, StoredUnit};
use tokio::{
    sync::{Semaphore, watch},
    time::sleep,
};

use crate::{jobs::Encoder, progress::Progress, sharing::Share};

/// How far reading may run ahead, so that a search is seen behind a long backlog of writes.
const REQUESTS_AHEAD_BYTES: usize = 256 << 20;
const CAPTURES_AHEAD_BYTES: usize = 8 << 20;
/// What a job takes besides its text.
const JOB_BYTES: usize = 4096;
const SAVE_INTERVAL: Duration = Duration::from_secs(1);
const REFRESH_INTERVAL: Duration = Duration::from_secs(60);

type Positions = HashMap<String, Position>;

struct Work {
    team: ListedTeam,
    store: Store,
    encoder: Arc<Encoder>,
    writer: Writer,
}

pub async fn run(
    team: ListedTeam,
    store: Store,
    encoder: Arc<Encoder>,
    mut shares: watch::Receiver<Share>,
) -> Result<()> {
    let work = Arc::new(Work { writer: team.bus.writer()?, team, store, encoder });
    while !work.team.stop.is_cancelled() {
        let (share, progress) = (shares.borrow_and_update().clone(), Mutex::default());
        tokio::select! {
            outcome = work.serve(share, &progress) => outcome?,
            Ok(()) = shares.changed() => {}
            () = work.team.stop.cancelled() => {}
        }
        work.save(&progress).await?;
    }
    Ok(())
}

impl Work {
    async fn serve(self: &Arc<Self>, share: Share, progress: &Mutex<Progress>) -> Result<()> {
        let (topics, captured) = (&self.team.topics, self.team.topics.captured());
        let mut positions = self.store.positions(topics).await?;
        positions.retain(|topic, _| share.has(topic) && (*topic == captured || topics.writer_of(topic).is_some()));
        let (keeps_house, position) = (share.has(&captured), positions.get(&captured).copied().unwrap_or_default());
        tokio::select! {
            outcome = self.read_requests(share, positions.clone(), progress) => outcome,
            outcome = self.read_captured(position, progress), if keeps_house => outcome,
            outcome = self.refresh(), if keeps_house => outcome,
            outcome = self.keep_saving(progress, positions) => outcome,
        }
    }

    async fn read_requests(
        self: &Arc<Self>,
        share: Share,
        positions: Positions,
        progress: &Mutex<Progress>,
    ) -> Result<()> {
        let mut requests = MemberInputs::<MemoryRequest>::new(&self.team, Source::Memory, positions)
            .part(move |topic| share.has(topic));
        let room = Arc::new(Semaphore::new(REQUESTS_AHEAD_BYTES));
        while let Some(inputs) = requests.next(&self.writer).await? {
            for MemberInput { member, position, trace, record } in inputs {
                let (topic, at) = (self.team.topics.source(&member, Source::Memory), position.stored_at);
                let bytes =
                    record.as_ref().map_or(Ok(0), |request| self.writer.encode(request).map(|value| value.len()))?;
                let is_write = record.as_ref().is_some_and(|request| matches!(request.task, MemoryTask::Remember(_)));
                let job = record.map(|request| Job::Asked(Asked { member, at, request, refusal: None }));
                let job = trace::during(trace::step(Service::Encoder, trace), self.admit(job, bytes, &room).await?);
                progress.lock().start(topic, position, is_write, job);
            }
        }
        Ok(())
    }

    async fn read_captured(self: &Arc<Self>, mut position: Position, progress: &Mutex<Progress>) -> Result<()> {
        let (mut captured, topic) = (self.team.bus.reader::<Capture>(), self.team.topics.captured());
        captured.resume([(topic.clone(), position)]).await?;
        let room = Arc::new(Semaphore::new(CAPTURES_AHEAD_BYTES));
        loop {
            for read in captured.next().await? {
                position.pass(read.offset, read.timestamp);
                let capture = read.trusted()?;
                let bytes = capture.unit.bytes();
                let job = self.admit(Some(Job::Capture(capture)), bytes, &room).await?;
                progress.lock().start(topic.clone(), position, true, job);
            }
        }
    }

    /// Waits for room, which the job keeps until it is done. A record that could not be read has no job.
    async fn admit(
        self: &Arc<Self>,
        job: Option<Job>,
        bytes: usize,
        room: &Arc<Semaphore>,
    ) -> Result<impl Future<Output = Result<()>> + use<>> {
        let (work, taken) = (self.clone(), room.clone().acquire_many_owned((bytes + JOB_BYTES) as u32).await?);
        Ok(async move {
            let (Some(job), _taken) = (job, taken) else { return Ok(()) };
            work.pass_on(&work.encoder.encode(&work.team.name, job).await).await.map(drop)
        })
    }

    async fn pass_on(&self, encoded: &Encoded) -> Result<i64> {
        self.writer.send(&self.team.topics.encoded(), encoded)?.offset().await
    }

    /// Encodes, a little at a time, the units whose vectors are another model's or are missing.
    async fn refresh(&self) -> Result<()> {
        let (topics, space, mut after, mut last_sent) = (&self.team.topics, &self.encoder.model.space, 0, None);
        loop {
            let (mut ids, mut items, mut bytes) = (Vec::new(), Vec::new(), 0);
            for StoredUnit { hit, .. } in self.store.units_after(topics, after, Some(&space.model)).await? {
                if bytes < Remember::LARGEST {
                    bytes += hit.bytes();
                    ids.push(hit.id);
                    items.push(hit.question.into_iter().chain(hit.summary).chain([hit.text]).collect());
                }
            }
            after = ids.last().copied().unwrap_or(0);
            if !ids.is_empty() {
                let embeddings = self.encoder.texts(items).await;
                last_sent = Some(
                    self.pass_on(&Encoded { job: Job::Refresh(Refresh { ids }), space: space.clone(), embeddings })
                        .await?,
                );
                continue;
            }
            sleep(REFRESH_INTERVAL).await;
            // Until the indexer has had this round, the next would repeat it.
            while let Some(offset) = last_sent.take() {
                if self
                    .store
                    .positions(topics)
                    .await?
                    .get(&topics.encoded())
                    .is_none_or(|indexed| indexed.next_offset <= offset)
                {
                    last_sent = Some(offset);
                    sleep(REFRESH_INTERVAL).await;
                }
            }
        }
    }

    async fn keep_saving(&self, progress: &Mutex<Progress>, mut saved: Positions) -> Result<()> {
        let mut trimmed_at = Instant::now();
        loop {
            sleep(SAVE_INTERVAL).await;
            saved.extend(self.save(progress).await?);
            if trimmed_at.elapsed() >= TRIM_INTERVAL {
                self.team.bus.trim(saved.clone());
                trimmed_at = Instant::now();
            }
        }
    }

    async fn save(&self, progress: &Mutex<Progress>) -> Result<Vec<(String, Position)>> {
        let reached = progress.lock().reached()?;
        for (topic, position) in &reached {
            self.store.save_position(topic, *position).await?;
        }
        Ok(reached)
    }
}
