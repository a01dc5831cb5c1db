//! A sentence-transformers model in ONNX Runtime, with mean pooling.

use std::{fs, path::Path, str::FromStr};

use anyhow::{Context, Result, anyhow, ensure};
use ort::{ep, session::Session, value::Tensor};
use parking_lot::Mutex;
use protocol::Embedding;
use sha2::{Digest, Sha256};
use tokenizers::{EncodeOptions, Override, Tokenizer};

/// What all-MiniLM-L6-v2 was trained on, with the marks at either end.
const CHUNK_TOKENS: usize = 256;
/// Shared by neighbouring chunks, so that a sentence on the border is whole in one.
const OVERLAP_TOKENS: usize = 32;
/// Padded tokens in one run. On a CPU, larger batches only add padding and waiting.
const BATCH_TOKENS: usize = 512;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Device {
    /// CUDA if ONNX Runtime has it, and otherwise the CPU.
    #[default]
    Auto,
    Cpu,
    Cuda,
}

impl FromStr for Device {
    type Err = anyhow::Error;

    fn from_str(typed: &str) -> Result<Self> {
        match typed {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda),
            _ => Err(anyhow!("the device must be auto, cpu or cuda, not {typed:?}")),
        }
    }
}

pub struct Model {
    session: Mutex<Session>,
    tokenizer: Tokenizer,
    fingerprint: String,
    dimension: usize,
}

/// Part of one text, as tokens with the marks at either end.
struct Chunk {
    text: usize,
    tokens: Vec<u32>,
}

impl Model {
    /// Loads `tokenizer.json` and `model.onnx` or `onnx/model.onnx` from `folder`, with ONNX Runtime's `library`.
    pub fn load(folder: &Path, library: &Path, device: Device) -> Result<Self> {
        let file =
            ["model.onnx", "onnx/model.onnx"].map(|name| folder.join(name)).into_iter().find(|file| file.exists());
        let file = file.with_context(|| format!("{} has neither model.onnx nor onnx/model.onnx", folder.display()))?;
        let tokenizer = tokenizers::from_file(folder.join("tokenizer.json"))
            .map_err(|error| anyhow!("cannot load tokenizer.json from {}: {error}", folder.display()))?;
        let fingerprint = hex::encode(&Sha256::digest(fs::read(&file)?)[..8]);

        let runtime = ort::init_from(library).map_err(|error| anyhow!("cannot load ONNX Runtime: {error}"))?;
        let environment = runtime.with_telemetry(false).build()?;
        let providers = match device {
            Device::Auto => vec![ep::CUDA::default().build()],
            Device::Cpu => vec![],
            Device::Cuda => vec![ep::CUDA::default().build().error_on_failure()],
        };
        let session = Session::builder(&environment)?
            // Spinning threads would take the cores from messaging.
            .with_config_entry("session.intra_op.allow_spinning", "0")
            .map_err(|error| anyhow!("cannot set up ONNX Runtime: {error}"))?
            .with_execution_providers(providers)
            .map_err(|error| anyhow!("ONNX Runtime at {} cannot use the device: {error}", library.display()))?
            .commit_from_file(&file)
            .with_context(|| format!("cannot load {}", file.display()))?;

        let mut model = Self { session: Mutex::new(session), tokenizer, fingerprint, dimension: 0 };
        model.dimension = model.embed(&["ready".into()])?[0].bytes.len() / size_of::<f32>();
        Ok(model)
    }

    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// One unit vector for each chunk of each text.
    pub fn embed(&self, texts: &[String]) -> Result<Vec<Embedding>> {
        let chunks = self.chunks(texts)?;
        let mut longest_first: Vec<_> = (0..chunks.len()).collect();
        longest_first.sort_by_key(|index| std::cmp::Reverse(chunks[*index].tokens.len()));

        let mut vectors = vec![Vec::new(); chunks.len()];
        let mut rest = &longest_first[..];
        while let Some(longest) = rest.first() {
            let batch;
            (batch, rest) = rest.split_at((BATCH_TOKENS / chunks[*longest].tokens.len()).min(rest.len()));
            let rows: Vec<_> = batch.iter().map(|index| &chunks[*index].tokens[..]).collect();
            for (index, vector) in batch.iter().zip(self.run(&rows)?) {
                vectors[*index] = vector;
            }
        }
        let mut embeddings = vec![Embedding::default(); texts.len()];
        chunks.iter().zip(vectors).for_each(|(chunk, vector)| embeddings[chunk.text].push(&vector));
        Ok(embeddings)
    }

    fn chunks(&self, texts: &[String]) -> Result<Vec<Chunk>> {
        // The tokenizer's own file pads and cuts to 128 tokens.
        let options = EncodeOptions::default().with_padding(Override::Off).with_truncation(Override::Off);
        let mut chunks = Vec::new();
        for (text, words) in texts.iter().enumerate() {
            let encodings = self.tokenizer.encode(words, &options).wait().map_err(|error| anyhow!("{error}"))?;
            let [open, body @ .., close] = encodings[0].ids() else {
                return Err(anyhow!("the tokenizer adds no marks"));
            };
            let mut rest = body;
            loop {
                let taken = rest.len().min(CHUNK_TOKENS - 2);
                chunks.push(Chunk { text, tokens: [&[*open], &rest[..taken], &[*close]].concat() });
                if taken == rest.len() {
                    break;
                }
                rest = &rest[taken - OVERLAP_TOKENS..];
            }
        }
        Ok(chunks)
    }

    /// Runs rows of which the first is the longest.
    fn run(&self, rows: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
        let width = rows[0].len();
        let tensor = |cell: fn(Option<&u32>) -> i64| {
            let cells: Vec<_> = rows.iter().flat_map(|row| (0..width).map(move |at| cell(row.get(at)))).collect();
            Tensor::from_array(([rows.len(), width], cells))
        };
        let mut session = self.session.lock();
        let mut inputs = vec![
            ("input_ids", tensor(|token| token.map_or(0, |token| i64::from(*token)))?),
            ("attention_mask", tensor(|token| i64::from(token.is_some()))?),
        ];
        if session.inputs().iter().any(|input| input.name() == "token_type_ids") {
            inputs.push(("token_type_ids", tensor(|_| 0)?));
        }
        let outputs = session.run(inputs)?;
        let (shape, states) = outputs[0].try_extract_tensor::<f32>()?;
        ensure!(shape.len() == 3, "the model's first output must be each token's hidden state");
        let dimension = shape[2] as usize;
        let by_row = rows.iter().zip(states.chunks_exact(width * dimension));
        Ok(by_row.map(|(row, states)| pool(&states[..row.len() * dimension], dimension)).collect())
    }
}

/// The direction of the tokens' mean.
fn pool(states: &[f32], dimension: usize) -> Vec<f32> {
    let mut sum = vec![0.0; dimension];
    for state in states.chunks_exact(dimension) {
        sum.iter_mut().zip(state).for_each(|(total, value)| *total += value);
    }
    let length = sum.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::EPSILON);
    sum.into_iter().map(|value| value / length).collect()
}
