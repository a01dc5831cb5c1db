use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::{Context, Result};

pub type Figures = BTreeMap<String, f64>;

pub fn save(figures: &Figures, file: Option<PathBuf>) -> Result<()> {
    file.map_or(Ok(()), |file| Ok(fs::write(file, serde_json::to_string_pretty(figures)? + "\n")?))
}

/// Prints a figure as it is taken.
pub fn record(figures: &mut Figures, name: impl Into<String>, figure: f64) {
    let name = name.into();
    println!("{name}: {figure:.2}");
    figures.insert(name, figure);
}

/// A process's memory, without the files that it maps.
pub fn private_megabytes(pid: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
    Ok(kilobytes.context("no RssAnon")? / 1024.0)
}
