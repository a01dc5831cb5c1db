use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::Result;

pub type Figures = BTreeMap<String, f64>;

pub fn save(figures: &Figures, file: Option<PathBuf>) -> Result<()> {
    file.map_or(Ok(()), |file| Ok(fs::write(file, serde_json::to_string_pretty(figures)? + "\n")?))
}
