//! Installing pinned packages from conda-forge, with no solver and no conda.

use std::{env, path::Path};

use anyhow::{Context, Result, ensure};
use rattler::{
    install::{IndicatifReporter, Installer},
    package_cache::PackageCache,
};
use rattler_conda_types::{Channel, ChannelConfig, RepoDataRecord};

use crate::cache::Pins;

pub const PINS: Pins = Pins(include_str!("../pins/conda-linux-64.sha256"));

pub async fn install(prefix: &Path) -> Result<()> {
    ensure!(
        cfg!(all(target_os = "linux", target_arch = "x86_64")),
        "they are pinned only for Linux on x86-64; elsewhere, give --kafka, --postgres-url and --onnx-runtime"
    );
    let channel = env::var("SIDEBAND_CONDA_CHANNEL").unwrap_or_else(|_| "conda-forge".into());
    let channel = Channel::from_str(channel, &ChannelConfig::default_with_root_dir(env::current_dir()?))?;
    let records = PINS.files().map(|(sha256, path)| record(&channel, sha256, path)).collect::<Result<Vec<_>>>()?;
    let downloads = tempfile::tempdir_in(prefix.parent().context("the cache is a folder")?)?;
    let installer = Installer::new().with_package_cache(PackageCache::new(downloads.path()));
    installer.with_reporter(IndicatifReporter::builder().finish()).install(prefix, records).await?;
    Ok(())
}

/// `path` is `subdir/name-version-build.conda`. The installer refuses a download with another hash.
fn record(channel: &Channel, sha256: &str, path: &str) -> Result<RepoDataRecord> {
    let (subdir, file) = path.split_once('/').context("a pin has a subdir")?;
    let mut parts = file.trim_end_matches(".conda").trim_end_matches(".tar.bz2").rsplitn(3, '-');
    let (build, version, name) = (parts.next(), parts.next(), parts.next());
    Ok(serde_json::from_value(serde_json::json!({
        "name": name, "version": version, "build": build, "build_number": 0, "subdir": subdir, "sha256": sha256,
        "fn": file, "url": channel.base_url.url().join(path)?,
    }))?)
}
