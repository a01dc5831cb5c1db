//! Running a program to its end.

use std::{path::Path, process::Stdio};

use anyhow::{Context, Result, bail};
use folder::cannot_run;
use tokio::{io::AsyncWriteExt, process::Command};

/// A program of the cached Java's, with a locale in which it can read any path.
pub(crate) fn java_command(programs: &Path, program: &str, folder: &Path) -> Command {
    let mut command = Command::new(programs.join(program));
    command.current_dir(folder).env("JAVA_HOME", programs.join("lib/jvm")).env("LC_ALL", "C.UTF-8");
    command
}

/// Runs a command to its end. Its output is shown only if it fails, since it may hold a secret.
pub(crate) async fn run(command: &mut Command, input: &str) -> Result<()> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().with_context(|| cannot_run(command))?;
    child.stdin.take().context("stdin is piped")?.write_all(input.as_bytes()).await?;
    let output = child.wait_with_output().await?;
    if !output.status.success() {
        let said = [output.stdout, output.stderr].concat();
        bail!("{}: {}\n{}", cannot_run(command), output.status, String::from_utf8_lossy(&said).trim());
    }
    Ok(())
}
