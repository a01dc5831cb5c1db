//! Fetching the default embedding model from the Hugging Face hub.

use std::{
    env,
    fs::{self, File},
    io::Write,
    path::Path,
    time::Duration,
};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use crate::cache::Pins;

pub const NAME: &str = "Xenova/all-MiniLM-L6-v2";
pub const PINS: Pins = Pins(include_str!("../pins/model.sha256"));

pub async fn fetch(folder: &Path) -> Result<()> {
    let hub = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    let http = reqwest::Client::builder().read_timeout(Duration::from_secs(300)).build()?;
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")?;
    for (_, name) in PINS.files() {
        let url = format!("{}/{NAME}/resolve/main/{name}", hub.trim_end_matches('/'));
        let mut response = http.get(url).send().await?.error_for_status()?;
        let bar = ProgressBar::new(response.content_length().unwrap_or(0)).with_style(style.clone()).with_message(name);
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let mut file = bar.wrap_write(File::create(path)?);
        while let Some(chunk) = response.chunk().await? {
            file.write_all(&chunk)?;
        }
        bar.finish_and_clear();
    }
    Ok(())
}
