//! Programs and the model, fetched once and checked against pinned hashes.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use nix::unistd::geteuid;
use sha2::{Digest, Sha256};

use crate::{conda, jars, model};

#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
}

/// Files with their SHA-256, as `sha256sum` prints them.
#[derive(Clone, Copy)]
pub(crate) struct Pins(pub &'static str);

impl Pins {
    /// Each file's hash and name.
    pub fn files(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.0.lines().filter_map(|line| line.split_once("  "))
    }

    fn verify(self, folder: &Path) -> Result<()> {
        for (pinned, name) in self.files() {
            let bytes = fs::read(folder.join(name)).with_context(|| format!("{name} was not fetched"))?;
            let actual = hex::encode(Sha256::digest(bytes));
            ensure!(actual == pinned, "{name} has SHA-256 {actual}, not the pinned {pinned}");
        }
        Ok(())
    }
}

impl Cache {
    /// At `root`, or else in the user's cache folder. Root's is under `/var/cache`, because its Postgres runs as
    /// another user, who cannot enter root's home.
    pub fn new(root: Option<&Path>) -> Result<Self> {
        let root = match root {
            Some(root) => std::path::absolute(root)?,
            None if geteuid().is_root() => "/var/cache/sideband".into(),
            None => dirs::cache_dir().context("there is no home folder; set SIDEBAND_CACHE")?.join("sideband"),
        };
        Ok(Self { root })
    }

    /// The prefix that holds Java, Maven, Postgres and ONNX Runtime.
    pub async fn programs(&self) -> Result<PathBuf> {
        self.part("programs", conda::PINS.0, "Java, Maven, Postgres and ONNX Runtime", conda::install).await
    }

    pub async fn kafka_jars(&self) -> Result<PathBuf> {
        let programs = self.programs().await?;
        let fetch = async |folder: &Path| jars::fetch(&programs, folder).await.and_then(|()| jars::PINS.verify(folder));
        self.part("kafka", jars::PINS.0, "Kafka", fetch).await
    }

    pub async fn onnx_runtime(&self) -> Result<PathBuf> {
        Ok(self.programs().await?.join("lib/libonnxruntime.so"))
    }

    /// The folder of all-MiniLM-L6-v2.
    pub async fn model(&self) -> Result<PathBuf> {
        let fetch = async |folder: &Path| model::fetch_default(folder).await.and_then(|()| model::PINS.verify(folder));
        self.part("model", model::PINS.0, model::NAME, fetch).await
    }

    /// The folder of a model on the hub, as it was when first fetched.
    pub async fn named_model(&self, name: &str) -> Result<PathBuf> {
        if name == model::NAME {
            return self.model().await;
        }
        self.part("hub", name, name, async |folder: &Path| model::fetch(name, folder).await).await
    }

    /// The folder of one part, fetched unless it is complete. Its name comes from its pins, so releases can share a cache.
    async fn part(
        &self,
        name: &str,
        pins: &str,
        what: &str,
        fetch: impl AsyncFnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let folder = self.root.join(format!("{name}-{}", hex::encode(&Sha256::digest(pins)[..6])));
        let complete = folder.join(".complete");
        if complete.exists() {
            return Ok(folder);
        }
        let lock = fs::create_dir_all(&self.root).and_then(|()| File::create(folder.with_extension("lock")));
        let lock = lock.with_context(|| format!("cannot write to {}; set SIDEBAND_CACHE", self.root.display()))?;
        let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
        if !complete.exists() {
            eprintln!("Fetching {what} into {}", self.root.display());
            if folder.exists() {
                fs::remove_dir_all(&folder)?;
            }
            fs::create_dir(&folder)?;
            fetch(&folder).await.with_context(|| format!("cannot fetch {what}"))?;
            fs::write(complete, "")?;
        }
        Ok(folder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_part_that_fails_its_hash_is_not_kept() {
        const PINS: Pins = Pins("2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824  greeting\n");
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::new(Some(root.path())).unwrap();
        let get = async |served: &str| {
            let fetch =
                async |folder: &Path| fs::write(folder.join("greeting"), served).map(|()| PINS.verify(folder))?;
            cache.part("test", PINS.0, "a greeting", fetch).await
        };
        assert!(format!("{:#}", get("tampered").await.unwrap_err()).contains("not the pinned"));
        get("hello").await.unwrap();
        assert_eq!(fs::read_to_string(get("never fetched").await.unwrap().join("greeting")).unwrap(), "hello");
    }
}
