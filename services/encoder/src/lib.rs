//! The encoder: adds vectors to what is to be remembered or searched, and passes it on to the indexer.
//!
//! Jobs run side by side and finish in any order, so that a search overtakes bulk work. Positions move in order.

mod jobs;
mod model;
mod sharing;

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::Result;
use bus::{Bus, Directory, ListedTeam, MemberInput, MemberInputs, TRIM_INTERVAL, Writer};
pub use model::{Device, Model, Options, Pooling, Role};
use protocol::{Asked, Encoded, Job, Position, Refresh, Remember, Source};
use store::{Store, StoredUnit};
use tokio::{
    sync::{mpsc, watch},
    time::{MissedTickBehavior, interval, sleep},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{jobs::Encoder, sharing::Share};

/// One team's jobs that may be under way.
const MOST_JOBS: usize = 512;
const SAVE_INTERVAL: Duration = Duration::from_secs(1);
const REFRESH_INTERVAL: Duration = Duration::from_secs(60);

/// Encodes this replica's share for every team until `stop`.
pub async fn run(bus: Bus, store: Store, model: Model, stop: CancellationToken) -> Result<()> {
    tracing::info!(device = %model.device, model = model.space.model, "encoding");
    let (encoder, (sender, shares)) = (Arc::new(Encoder::new(model)), watch::channel(Share::newcomer()));
    let attend = sharing::attend(&store, format!("{}.encoders", bus.settings().prefix), &sender);
    let store = store.clone();
    let each = move |team| follow_share(team, store.clone(), encoder.clone(), shares.clone());
    tokio::select! {
        outcome = Directory::open(&bus).await?.serve("encoder", stop, each) => outcome,
        never = attend => never,
    }
}

async fn follow_share(
    team: ListedTeam,
    store: Store,
    encoder: Arc<Encoder>,
    mut shares: watch::Receiver<Share>,
) -> Result<()> {
    let work = Arc::new(Work { writer: team.bus.writer()?, team, store, encoder });
    while !work.team.stop.is_cancelled() {
        let (share, mut finished) = (shares.borrow_and_update().clone(), HashMap::new());
        tokio::select! {
            outcome = work.serve(share, &mut finished) => outcome?,
            Ok(()) = shares.changed() => {}
            () = work.team.stop.cancelled() => {}
        }
        work.save(&mut finished).await?;
    }
    Ok(())
}

/// One team's encoding.
struct Work {
    team: ListedTeam,
    store: Store,
    encoder: Arc<Encoder>,
    writer: Writer,
}

type Positions = HashMap<String, Position>;

/// A job under way, and the position that its topic reaches when it and all before it are done.
type Started = (String, Position, AbortOnDropHandle<Result<()>>);

impl Work {
    async fn serve(self: &Arc<Self>, share: Share, finished: &mut Positions) -> Result<()> {
        let (mut positions, (started, queue)) =
            (self.store.positions(&self.team.topics).await?, mpsc::channel(MOST_JOBS));
        let captured = self.team.topics.captured();
        let untrimmed =
            positions.clone().into_iter().filter(|(topic, _)| share.has(topic) && self.is_input(topic)).collect();
        let (keeps_house, position) = (share.has(&captured), positions.remove(&captured).unwrap_or_default());
        tokio::select! {
            outcome = self.read_requests(share, positions, &started) => outcome,
            outcome = self.read_captured(position, &started), if keeps_house => outcome,
            outcome = self.refresh(), if keeps_house => outcome,
            outcome = self.finish(queue, finished, untrimmed) => outcome,
        }
    }

    fn is_input(&self, topic: &str) -> bool {
        topic == self.team.topics.captured() || self.team.topics.writer_of(topic).is_some()
    }

    fn start(self: &Arc<Self>, job: Option<Job>) -> AbortOnDropHandle<Result<()>> {
        let work = self.clone();
        AbortOnDropHandle::new(tokio::spawn(async move {
            let Some(job) = job else { return Ok(()) };
            work.pass_on(&work.encoder.encode(&work.team.name, job).await).await
        }))
    }

    async fn pass_on(&self, encoded: &Encoded) -> Result<()> {
        self.writer.send(&self.team.topics.encoded(), encoded)?.offset().await.map(drop)
    }

    async fn read_requests(
        self: &Arc<Self>,
        share: Share,
        positions: Positions,
        started: &mpsc::Sender<Started>,
    ) -> Result<()> {
        let mut requests = MemberInputs::new(&self.team, Source::Memory, positions).part(move |topic| share.has(topic));
        while let Some(inputs) = requests.next(&self.writer).await? {
            for MemberInput { member, position, record } in inputs {
                let (topic, at) = (self.team.topics.source(&member, Source::Memory), position.stored_at);
                let job = record.map(|request| Job::Asked(Asked { member, at, request, refusal: None }));
                started.reserve().await?.send((topic, position, self.start(job)));
            }
        }
        Ok(())
    }

    async fn read_captured(self: &Arc<Self>, mut position: Position, started: &mpsc::Sender<Started>) -> Result<()> {
        let mut captured = self.team.bus.reader();
        captured.resume([(self.team.topics.captured(), position)]).await?;
        // Nobody waits for these, so they leave room for those who do.
        let room = MOST_JOBS / 2;
        loop {
            for read in captured.next().await? {
                while started.capacity() < room {
                    sleep(SAVE_INTERVAL / 10).await;
                }
                position.pass(read.offset, read.timestamp);
                let (topic, job) = (read.topic.clone(), Job::Capture(read.trusted()?));
                started.reserve().await?.send((topic, position, self.start(Some(job))));
            }
        }
    }

    /// Encodes, a little at a time, the units whose vectors are another model's or are missing.
    async fn refresh(&self) -> Result<()> {
        let (space, mut after) = (&self.encoder.model.space, 0);
        loop {
            let (mut ids, mut items, mut bytes) = (Vec::new(), Vec::new(), 0);
            for StoredUnit { hit, .. } in self.store.units_after(&self.team.topics, after, Some(&space.model)).await? {
                if bytes < Remember::LARGEST {
                    let prose = Vec::from_iter(hit.question.into_iter().chain(hit.summary).chain([hit.text]));
                    bytes += prose.iter().map(String::len).sum::<usize>();
                    ids.push(hit.id);
                    items.push(prose);
                }
            }
            after = ids.last().copied().unwrap_or(0);
            if ids.is_empty() {
                sleep(REFRESH_INTERVAL).await;
            } else {
                let embeddings = self.encoder.texts(items).await;
                self.pass_on(&Encoded { job: Job::Refresh(Refresh { ids }), space: space.clone(), embeddings }).await?;
            }
        }
    }

    async fn finish(
        &self,
        mut queue: mpsc::Receiver<Started>,
        finished: &mut Positions,
        mut untrimmed: Positions,
    ) -> Result<()> {
        let (mut saves, mut trims) = (interval(SAVE_INTERVAL), interval(TRIM_INTERVAL));
        saves.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                Some((topic, position, job)) = queue.recv() => {
                    job.await??;
                    untrimmed.insert(topic.clone(), position);
                    finished.insert(topic, position);
                }
                _ = saves.tick(), if !finished.is_empty() => self.save(finished).await?,
                _ = trims.tick() => self.team.bus.trim(untrimmed.clone()),
            }
        }
    }

    async fn save(&self, finished: &mut Positions) -> Result<()> {
        for (topic, position) in &*finished {
            self.store.save_position(topic, *position).await?;
        }
        finished.clear();
        Ok(())
    }
}
