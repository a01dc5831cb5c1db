//! The model in ONNX Runtime: rows of tokens in, one vector for each out.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use ort::{
    environment::Environment,
    ep::{self, ExecutionProvider},
    session::Session,
    value::Tensor,
};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::{Device, Options, Pooling, Role, layers, patience::patiently, recipe::Recipe};

/// The output of an export that includes the pooling and all after it.
const POOLED: &str = "sentence_embedding";

pub struct Network {
    environment: Environment,
    pub file: PathBuf,
    pub device: Device,
    pooling: Pooling,
    fuses_layers: bool,
    has_head: bool,
}

struct Runner {
    session: Session,
    /// Their pooled states are averaged.
    outputs: Vec<String>,
}

impl Network {
    /// On a CPU the quantized file is faster; CUDA has kernels only for the full one.
    pub fn new(recipe: &Recipe, library: &Path, options: &Options, device: Device) -> Result<Self> {
        let runtime = ort::init_from(library).map_err(|error| anyhow!("cannot load ONNX Runtime: {error}"))?;
        let environment = runtime.with_telemetry(false).build()?;
        let device = match (device, ep::CUDA::is_available()?) {
            (Device::Cuda, false) => {
                bail!(
                    "ONNX Runtime at {} cannot use the device: it has no CUDA; give --onnx-runtime a CUDA build",
                    library.display()
                )
            }
            (Device::Cuda | Device::Auto, true) => Device::Cuda,
            _ => Device::Cpu,
        };
        let (full, quantized) = (recipe.full.clone(), recipe.quantized.clone());
        let file =
            if device == Device::Cuda { full.or(quantized) } else { quantized.or(full) }.context("no model file")?;
        Ok(Self {
            environment,
            file,
            device,
            pooling: recipe.usage.pooling,
            fuses_layers: options.fuse_layers,
            has_head: recipe.usage.has_head,
        })
    }

    fn runner(&self, threads: usize) -> Result<Runner> {
        let unusable = |error| anyhow!("cannot set up ONNX Runtime: {error}");
        let providers =
            Vec::from_iter((self.device == Device::Cuda).then(|| ep::CUDA::default().build().error_on_failure()));
        let mut builder = Session::builder(&self.environment)?
            // Spinning threads would take the cores from messaging.
            .with_config_entry("session.intra_op.allow_spinning", "0")
            .map_err(unusable)?
            .with_intra_threads(threads)
            .map_err(unusable)?
            .with_execution_providers(providers)
            .map_err(|error| anyhow!("ONNX Runtime cannot use the device: {error}"))?;
        let (session, mut outputs) = if self.fuses_layers {
            let mut onnx = fs::read(&self.file)?;
            let inner = layers::expose(&mut onnx)?;
            (builder.commit_from_memory(&onnx), inner)
        } else {
            (builder.commit_from_file(&self.file), Vec::new())
        };
        let session = session.with_context(|| format!("cannot load {}", self.file.display()))?;
        let names = Vec::from_iter(session.outputs().iter().map(|output| output.name()));
        if self.has_head {
            ensure!(
                names.contains(&POOLED) && !self.fuses_layers,
                "the model has a Dense layer, so it needs an export with the output {POOLED}, and cannot be fused"
            );
        }
        outputs.push(if self.has_head { POOLED } else { names[0] }.into());
        Ok(Runner { session, outputs })
    }

    fn run(&self, Runner { session, outputs }: &mut Runner, rows: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        let width = rows.iter().map(Vec::len).max().unwrap_or(0);
        let tensor = |cell: fn(Option<&u32>) -> i64| {
            let cells: Vec<_> = rows.iter().flat_map(|row| (0..width).map(move |at| cell(row.get(at)))).collect();
            Tensor::from_array(([rows.len(), width], cells))
        };
        let mut inputs = vec![
            ("input_ids", tensor(|token| token.map_or(0, |token| i64::from(*token)))?),
            ("attention_mask", tensor(|token| i64::from(token.is_some()))?),
        ];
        if session.inputs().iter().any(|input| input.name() == "token_type_ids") {
            inputs.push(("token_type_ids", tensor(|_| 0)?));
        }
        let (results, mut sums) = (session.run(inputs)?, vec![Vec::new(); rows.len()]);
        for name in outputs {
            let (shape, states) = results[name.as_str()].try_extract_tensor::<f32>()?;
            let (&[_, dimension] | &[_, _, dimension]) = &shape[..] else {
                bail!("the model's output is no hidden state")
            };
            for ((row, states), sum) in rows.iter().zip(states.chunks_exact(states.len() / rows.len())).zip(&mut sums) {
                let tokens = states.chunks_exact(dimension as usize).take(row.len());
                *sum =
                    combine([std::mem::take(sum), unit(self.pooling.of(tokens))].iter().map(Vec::as_slice), |a, b| {
                        a + b
                    });
            }
        }
        ensure!(sums.iter().flatten().all(|value| value.is_finite()), "the model gave a number that is not finite");
        Ok(sums.into_iter().map(unit).collect())
    }
}

impl Pooling {
    /// Only its direction counts.
    fn of<'a>(self, mut tokens: impl Iterator<Item = &'a [f32]>) -> Vec<f32> {
        match self {
            Self::Mean => combine(tokens, |a, b| a + b),
            Self::Max => combine(tokens, f32::max),
            Self::First => tokens.next().unwrap_or_default().into(),
            Self::Last => tokens.last().unwrap_or_default().into(),
        }
    }
}

pub fn combine<'a>(vectors: impl Iterator<Item = &'a [f32]>, with: impl Fn(f32, f32) -> f32) -> Vec<f32> {
    let mut vectors = vectors.filter(|vector| !vector.is_empty());
    let mut all = Vec::from(vectors.next().unwrap_or_default());
    vectors.for_each(|vector| all.iter_mut().zip(vector).for_each(|(sum, value)| *sum = with(*sum, *value)));
    all
}

pub fn unit(mut vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::EPSILON);
    vector.iter_mut().for_each(|value| *value /= length);
    vector
}

/// A few sessions that take batches in turn. Each is loaded when first needed.
pub struct Lane {
    network: Arc<Network>,
    pub width: usize,
    threads_each: usize,
    role: Role,
    turns: Arc<Semaphore>,
    idle: Mutex<Vec<Runner>>,
}

impl Lane {
    pub fn new(network: &Arc<Network>, role: Role, width: usize, threads_each: usize) -> Arc<Self> {
        Arc::new(Self {
            network: network.clone(),
            width,
            threads_each,
            role,
            turns: Semaphore::new(width).into(),
            idle: Mutex::default(),
        })
    }

    pub async fn run(self: Arc<Self>, rows: Vec<Vec<u32>>) -> Result<Vec<Vec<f32>>> {
        let turn = self.turns.clone().acquire_owned().await?;
        let is_bulk = self.role == Role::Text;
        let run = move || {
            let idle = self.idle.lock().pop();
            let mut runner = idle.map_or_else(|| self.network.runner(self.threads_each), Ok)?;
            let vectors = self.network.run(&mut runner, &rows);
            self.idle.lock().push(runner);
            drop(turn);
            vectors
        };
        tokio::task::spawn_blocking(move || if is_bulk { patiently(run) } else { run() }).await?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pooling_takes_its_own_part_of_the_tokens() {
        let pooled = Pooling::ALL.iter().map(|pooling| pooling.of([1.0, 4.0, 3.0, 0.0, 2.0, 2.0].chunks(2)));
        assert_eq!(Vec::from_iter(pooled), [[6.0, 6.0], [1.0, 4.0], [3.0, 4.0], [2.0, 2.0]]);
    }
}
