//! A sentence-transformers model that turns texts into unit vectors.

mod chunks;
mod layers;
mod network;
mod patience;
mod recipe;

use std::{cmp::Reverse, fs, path::Path, sync::Arc};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use protocol::{Embedding, Space, words};
use tokio::task::spawn_blocking;

use self::{
    chunks::Chunker,
    network::{Lane, Network, combine, unit},
    recipe::Recipe,
};

/// Padded tokens in one run. On a CPU, larger batches only add padding and waiting.
const CPU_BATCH_TOKENS: usize = 256;
const GPU_BATCH_TOKENS: usize = 16_384;
/// Sessions side by side beat threads within one, but each holds a copy of the weights.
const MOST_SESSIONS: usize = 8;
const SESSIONS_BYTES: u64 = 512 << 20;
/// Sentences about nothing in particular, whose mean is what all vectors have in common.
const EVERYDAY: &str = include_str!("everyday.txt");

words! {
    #[derive(Default)]
    Device {
        /// CUDA if it works, and otherwise the CPU.
        #[default]
        Auto = "auto",
        Cpu = "cpu",
        Cuda = "cuda",
    }
}

words! {
    Pooling {
        Mean = "mean",
        First = "cls",
        Max = "max",
        Last = "last",
    }
}

/// What is absent comes from the model's own files.
#[derive(Clone, Default)]
pub struct Options {
    pub device: Device,
    pub pooling: Option<Pooling>,
    pub query_prefix: Option<String>,
    pub text_prefix: Option<String>,
    /// Averages the pooled states of all layers.
    pub fuse_layers: bool,
    /// Subtracts what all vectors have in common.
    pub centre: bool,
}

/// A query has a session of its own, and so never waits behind texts.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Query,
    Text,
}

pub struct Model {
    chunker: Arc<Chunker>,
    queries: Arc<Lane>,
    texts: Arc<Lane>,
    centre: Vec<f32>,
    pub device: Device,
    pub space: Space,
}

impl Model {
    /// Loads the model in `folder`, with ONNX Runtime's `library`.
    pub async fn load(folder: &Path, library: &Path, options: &Options) -> Result<Self> {
        let recipe = Recipe::read(folder, options)?;
        let network = Network::new(&recipe, library, options, options.device)?;
        let may_fall_back = options.device == Device::Auto && network.device == Device::Cuda;
        match Self::start(&recipe, network, options).await {
            Err(error) if may_fall_back => {
                tracing::warn!(error = format!("{error:#}"), "CUDA does not work, so the model runs on the CPU");
                Self::start(&recipe, Network::new(&recipe, library, options, Device::Cpu)?, options).await
            }
            started => started,
        }
    }

    async fn start(recipe: &Recipe, network: Network, options: &Options) -> Result<Self> {
        let (device, cores) = (network.device, std::thread::available_parallelism()?.get());
        let affordable = (SESSIONS_BYTES / fs::metadata(&network.file)?.len().max(1)).max(1) as usize;
        let (sessions, network) =
            (cores.min(affordable).min(if device == Device::Cuda { 2 } else { MOST_SESSIONS }), network.into());
        let mut model = Self {
            chunker: Chunker::load(recipe)?.into(),
            queries: Lane::new(&network, Role::Query, 1, (cores / 2).clamp(1, 4)),
            texts: Lane::new(&network, Role::Text, sessions, cores / sessions),
            centre: Vec::new(),
            device,
            space: Space { model: recipe.fingerprint(options)?, dimension: 0 },
        };
        let mut vectors = Vec::new();
        for sentence in EVERYDAY.lines().take(if options.centre { usize::MAX } else { 1 }) {
            vectors.extend(model.queries.clone().run(model.chunker.rows(sentence, Role::Text)?).await?);
        }
        model.space.dimension = vectors[0].len() as i32;
        if options.centre {
            let sum = combine(vectors.iter().map(Vec::as_slice), |a, b| a + b);
            model.centre = sum.into_iter().map(|value| value / vectors.len() as f32).collect();
        }
        Ok(model)
    }

    /// For each item, one vector for each chunk of each of its parts.
    pub async fn embed(&self, items: Vec<Vec<String>>, role: Role) -> Result<Vec<Embedding>> {
        let (chunker, mut embeddings) = (self.chunker.clone(), vec![Embedding::default(); items.len()]);
        let chunk = move || {
            let mut rows = Vec::new();
            for (item, part) in
                items.iter().enumerate().flat_map(|(item, parts)| parts.iter().map(move |part| (item, part)))
            {
                rows.extend(chunker.rows(part, role)?.into_iter().map(|row| (item, row)));
            }
            anyhow::Ok(rows)
        };
        let mut rows = spawn_blocking(chunk).await??;
        rows.sort_by_key(|(_, row)| Reverse(row.len()));
        let (owners, rows): (Vec<usize>, Vec<_>) = rows.into_iter().unzip();

        // A request has only as many batches in the queue as can run, so requests take turns.
        let lane = if role == Role::Query { &self.queries } else { &self.texts };
        let batches = batches(rows, if self.device == Device::Cuda { GPU_BATCH_TOKENS } else { CPU_BATCH_TOKENS });
        let runs = Vec::from_iter(batches.into_iter().map(|batch| lane.clone().run(batch)));
        let vectors: Vec<_> = stream::iter(runs).buffered(lane.width + 1).try_concat().await?;
        for (owner, vector) in owners.into_iter().zip(vectors) {
            embeddings[owner]
                .push(&unit(combine([&vector[..], &self.centre].into_iter(), |value, common| value - common)));
        }
        Ok(embeddings)
    }

    /// Like [`Self::embed`], but an item on which the model fails does not take the others with it.
    pub async fn embed_each(&self, items: Vec<Vec<String>>, role: Role) -> Vec<Option<Embedding>> {
        if let Ok(embeddings) = self.embed(items.clone(), role).await {
            return embeddings.into_iter().map(Some).collect();
        }
        let mut embeddings = Vec::new();
        for item in items {
            let failed =
                |error: &anyhow::Error| tracing::warn!(error = format!("{error:#}"), "the model failed on a text");
            embeddings.push(self.embed(vec![item], role).await.inspect_err(failed).ok().and_then(|mut one| one.pop()));
        }
        embeddings
    }
}

/// Groups rows, longest first, so that no batch has more than `budget` tokens with its padding.
fn batches(rows: Vec<Vec<u32>>, budget: usize) -> Vec<Vec<Vec<u32>>> {
    let mut batches: Vec<Vec<Vec<u32>>> = Vec::new();
    for row in rows {
        match batches.last_mut() {
            Some(batch) if (batch.len() + 1) * batch[0].len() <= budget => batch.push(row),
            _ => batches.push(vec![row]),
        }
    }
    batches
}
