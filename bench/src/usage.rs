//! What a process takes of the machine.

use std::{fs, time::Duration};

use anyhow::{Context, Result};

/// Its memory, without the files that it maps.
pub fn private_megabytes(pid: u32) -> Result<f64> {
    Ok(status(pid, "RssAnon:")? / 1024.0)
}

/// Its memory, with the pages of its program and libraries.
pub fn resident_megabytes(pid: u32) -> Result<f64> {
    Ok(status(pid, "VmRSS:")? / 1024.0)
}

pub fn threads(pid: u32) -> Result<f64> {
    status(pid, "Threads:")
}

fn status(pid: u32, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok());
    value.with_context(|| format!("process {pid} has no {field}"))
}

/// The processor time that it has had.
pub fn cpu_seconds(pid: u32) -> Result<f64> {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let ticks = stat.rsplit_once(')').context("no name")?.1.split_whitespace().skip(11).take(2);
    Ok(ticks.map(str::parse::<f64>).sum::<Result<f64, _>>()? / TICKS_A_SECOND)
}

/// The percent of one core that each process uses over the same time.
pub async fn percent_of_a_core<const N: usize>(pids: [u32; N], time: Duration) -> Result<[f64; N]> {
    let before = pids.map(cpu_seconds);
    tokio::time::sleep(time).await;
    let mut percents = [0.0; N];
    for ((percent, pid), before) in percents.iter_mut().zip(pids).zip(before) {
        *percent = (cpu_seconds(pid)? - before?) / time.as_secs_f64() * 100.0;
    }
    Ok(percents)
}

/// Waits until it uses under a fifth of a core, as when its indexes have caught up.
pub async fn until_quiet(pid: u32) -> Result<()> {
    while percent_of_a_core([pid], Duration::from_secs(3)).await?[0] >= 20.0 {}
    Ok(())
}
