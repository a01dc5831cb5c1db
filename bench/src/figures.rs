use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::Path,
};

use anyhow::Result;

use crate::load::percentile;

pub type Figures = BTreeMap<String, f64>;

/// Adds to those that the file has. Benchmarks that run at the same time take turns.
pub fn save(figures: Figures, path: &Path) -> Result<()> {
    let turn = File::options().create(true).append(true).open(path)?;
    turn.lock()?;
    let before = fs::read(path)?;
    let mut all = if before.is_empty() { Figures::new() } else { serde_json::from_slice(&before)? };
    all.extend(figures);
    Ok(fs::write(path, serde_json::to_string_pretty(&all)? + "\n")?)
}

/// Prints a figure as it is taken.
pub fn record(figures: &mut Figures, name: impl Into<String>, figure: f64) {
    let name = name.into();
    println!("{name}: {figure:.2}");
    figures.insert(name, figure);
}

/// Records the median and the p99 of times in milliseconds.
pub fn record_times(figures: &mut Figures, name: &str, mut times: Vec<f64>) {
    record(figures, format!("{name}_median_ms"), percentile(&mut times, 50));
    record(figures, format!("{name}_p99_ms"), percentile(&mut times, 99));
}

/// Records one figure divided by another, if both were taken.
pub fn ratio(figures: &mut Figures, name: impl Into<String>, ours: &str, theirs: &str) {
    if let Some(ratio) = figures.get(ours).zip(figures.get(theirs)).map(|(ours, theirs)| ours / theirs) {
        record(figures, name, ratio);
    }
}
