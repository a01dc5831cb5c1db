//! Fetching embedding models from the Hugging Face hub.

use std::{
    env,
    fs::{self, File},
    io::Write,
    path::Path,
    time::Duration,
};

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::StatusCode;

use crate::cache::Pins;

pub const NAME: &str = "Xenova/all-MiniLM-L6-v2";
pub const PINS: Pins = Pins(include_str!("../pins/model.sha256"));

/// What the encoder reads of a sentence-transformers model, if it is there.
const SETTINGS: [&str; 5] = [
    "tokenizer.json",
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
];
const NETWORK: [&str; 3] = ["model.onnx", "model.onnx_data", "model_quantized.onnx"];

pub async fn fetch_default(folder: &Path) -> Result<()> {
    for (_, file) in PINS.files() {
        fetch_file(NAME, file, folder).await?;
    }
    Ok(())
}

pub async fn fetch(model: &str, folder: &Path) -> Result<()> {
    let mut has_network = false;
    for place in ["onnx/", ""] {
        for file in NETWORK.iter().take(if has_network { 0 } else { NETWORK.len() }) {
            has_network |= fetch_file(model, &[place, file].concat(), folder).await?;
        }
    }
    ensure!(has_network, "the hub has no model.onnx or onnx/model.onnx for it; export one, and give its folder");
    for file in SETTINGS {
        fetch_file(model, file, folder).await?;
    }
    Ok(())
}

/// Says whether the model has that file.
async fn fetch_file(model: &str, name: &str, folder: &Path) -> Result<bool> {
    let hub = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    let http = reqwest::Client::builder().read_timeout(Duration::from_secs(300)).build()?;
    let request = http.get(format!("{}/{model}/resolve/main/{name}", hub.trim_end_matches('/')));
    let response =
        env::var("HF_TOKEN").into_iter().fold(request, |request, token| request.bearer_auth(token)).send().await?;
    if response.status() == StatusCode::NOT_FOUND {
        return Ok(false);
    }
    let (mut response, path) = (response.error_for_status()?, folder.join(name));
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")?;
    let bar = ProgressBar::new(response.content_length().unwrap_or(0)).with_style(style).with_message(name.to_owned());
    fs::create_dir_all(path.parent().unwrap_or(folder))?;
    let mut file = bar.wrap_write(File::create(path)?);
    while let Some(chunk) = response.chunk().await? {
        file.write_all(&chunk)?;
    }
    bar.finish_and_clear();
    Ok(true)
}
