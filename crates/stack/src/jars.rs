//! Fetching Kafka with Maven, which follows the user's own settings for mirrors and proxies.

use std::{fs, path::Path, time::Duration};

use anyhow::Result;
use indicatif::ProgressBar;

use crate::{
    cache::Pins,
    process::{java_command, run},
};

pub const PINS: Pins = Pins(include_str!("../pins/kafka.sha256"));
const COPY_DEPENDENCIES: &str = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies";

pub async fn fetch(programs: &Path, folder: &Path) -> Result<()> {
    let spinner = ProgressBar::new_spinner().with_message("resolving Kafka's jars");
    spinner.enable_steady_tick(Duration::from_millis(100));
    let work = tempfile::tempdir_in(folder)?;
    let work = work.path();
    fs::write(work.join("pom.xml"), include_str!("../pins/pom.xml"))?;

    // This Java has a trust store of its own, which lacks any private certificate authority.
    let certificates = rustls_native_certs::load_native_certs().certs;
    fs::write(work.join("system.der"), certificates.iter().flat_map(|der| der.to_vec()).collect::<Vec<_>>())?;
    fs::write(work.join("TrustStore.java"), include_str!("TrustStore.java"))?;
    run(java_command(programs, "lib/jvm/bin/java", work).args(["TrustStore.java", "system.der", "system.jks"]), "")
        .await?;

    let mut maven = java_command(programs, "bin/mvn", work);
    maven.env("MAVEN_OPTS", "-Djavax.net.ssl.trustStore=system.jks -Djavax.net.ssl.trustStoreType=JKS");
    maven.args([
        "-B",
        "-q",
        COPY_DEPENDENCIES,
        "-DincludeScope=runtime",
        "-DoutputDirectory=jars",
        "-Dmaven.repo.local=repo",
    ]);
    run(&mut maven, "").await?;
    // Only pinned jars reach the class path.
    for (_, jar) in PINS.files() {
        fs::rename(work.join("jars").join(jar), folder.join(jar))?;
    }
    spinner.finish_and_clear();
    Ok(())
}
