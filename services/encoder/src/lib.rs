//! The encoder: adds vectors to members' memory requests and passes them on to the indexer.

mod model;

use std::{collections::HashMap, sync::Arc};

use anyhow::Result;
use bus::{Bus, Directory, ListedTeam, MemberInput, MemberInputs};
pub use model::{Device, Model};
use protocol::{Cause, Encoded, MemoryRequest, MemoryTask, Source};
use store::Store;
use tokio_util::sync::CancellationToken;

/// Encodes for every team until `stop`.
pub async fn run(bus: Bus, store: Store, model: Model, stop: CancellationToken) -> Result<()> {
    let model = Arc::new(model);
    Directory::open(&bus).await?.serve("encoder", stop, move |team| encode(team, store.clone(), model.clone())).await
}

async fn encode(team: ListedTeam, store: Store, model: Arc<Model>) -> Result<()> {
    let (topics, writer) = (&team.topics, team.bus.writer()?);
    let mut requests = MemberInputs::new(&team, Source::Memory, store.positions(topics).await?);
    while let Some(inputs) = requests.next(&writer).await? {
        let mut positions = HashMap::new();
        for MemberInput { member, position, record } in inputs {
            positions.insert(topics.source(&member, Source::Memory), position);
            let Some(request): Option<MemoryRequest> = record else { continue };
            let model = model.clone();
            let embed = move || {
                // The model would fail on the same text again, so its writer is told instead.
                let failed = |error| Cause::Invalid.because(format!("the model could not encode this: {error:#}"));
                let outcome = request.task.check().and_then(|()| model.embed(&texts(&request.task)).map_err(failed));
                let (embeddings, refusal) = outcome.map_or_else(|refusal| (vec![], Some(refusal)), |all| (all, None));
                let (dimension, model) = (model.dimension() as i32, model.fingerprint().to_owned());
                Encoded { member, at: position.stored_at, request, model, dimension, embeddings, refusal }
            };
            let encoded = tokio::task::spawn_blocking(embed).await?;
            metrics::counter!("sideband_texts_encoded_total").increment(encoded.embeddings.len() as u64);
            writer.send(&topics.encoded(), &encoded)?.offset().await?;
        }
        for (topic, position) in positions {
            store.save_position(&topic, position).await?;
        }
    }
    Ok(())
}

fn texts(task: &MemoryTask) -> Vec<String> {
    match task {
        MemoryTask::Recall(recall) => vec![recall.query.clone()],
        MemoryTask::Compare(compare) => [&compare.wanted].into_iter().chain(&compare.candidates).cloned().collect(),
        MemoryTask::Remember(remember) => {
            let parts = remember.units.iter().map(|unit| unit.question.iter().chain([&unit.text]));
            parts.map(|parts| parts.map(String::as_str).collect::<Vec<_>>().join("\n")).collect()
        }
    }
}
