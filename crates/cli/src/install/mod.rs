//! Putting Sideband's hooks and MCP server into a harness's settings, and taking them out. The rest of each file stays
//! as its user wrote it. No entry holds a secret or a name: who is meant comes from the environment.

mod json;
mod toml;

use std::{
    collections::BTreeMap,
    env, fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::{harness::Harness, input};

const SERVER: &str = "sideband";
/// A human's token that happens to be in a shell must not give a model that human's authority.
const SERVER_ARGUMENTS: [&str; 2] = ["mcp", "--agents-only"];

/// The new text of each file that is to change. Working it out writes nothing.
pub struct Changes(BTreeMap<PathBuf, String>);

impl Changes {
    pub fn installing(harnesses: &[Harness]) -> Result<Self> {
        let program = env::current_exe()?;
        Self::new(harnesses, Some(program.to_str().context("the path of sideband is not UTF-8")?))
    }

    pub fn removing(harnesses: &[Harness]) -> Result<Self> {
        Self::new(harnesses, None)
    }

    /// `program` is what the entries are to run; with none, they go.
    fn new(harnesses: &[Harness], program: Option<&str>) -> Result<Self> {
        let mut changes = Self(BTreeMap::new());
        for &harness in harnesses {
            let (hooks, servers) = harness.files()?;
            changes.edit(hooks, |text| json::with_hooks(text, harness, program))?;
            changes.edit(servers, |text| match harness {
                Harness::Codex => toml::with_server(text, program),
                Harness::Claude | Harness::Gemini => json::with_server(text, program),
            })?;
        }
        Ok(changes)
    }

    fn edit(&mut self, file: PathBuf, change: impl FnOnce(&str) -> Result<String>) -> Result<()> {
        let before = match self.0.get(&file) {
            Some(edited) => edited.clone(),
            None if file.exists() => input::file(&file, input::SMALL)?,
            None => String::new(),
        };
        let after = change(&before).with_context(|| format!("cannot understand {}", file.display()))?;
        if after != before {
            self.0.insert(file, after);
        }
        Ok(())
    }

    pub fn files(&self) -> Vec<String> {
        self.0.keys().map(|file| file.display().to_string()).collect()
    }

    pub fn write(&self) -> Result<()> {
        self.0.iter().try_for_each(|(file, text)| {
            replace(file, text).with_context(|| format!("cannot write {}", file.display()))
        })
    }
}

/// Whether its settings are known to have none of Sideband's entries.
pub fn is_absent(harness: Harness) -> bool {
    Changes::removing(&[harness]).is_ok_and(|changes| changes.0.is_empty())
}

/// What keeps a harness from running any hook, if its settings do.
pub fn switched_off(harness: Harness) -> Option<String> {
    let file = harness.files().ok()?.0;
    let switch = json::hooks_switch(&input::file(&file, input::SMALL).ok()?)?;
    Some(format!("{} runs no hooks until you take {switch} out of {}", harness.title(), file.display()))
}

/// Replaces a file whole, through any link and with the permissions that it had. One left empty goes.
fn replace(file: &Path, text: &str) -> Result<()> {
    if text.is_empty() && !file.is_symlink() {
        return if file.exists() { Ok(fs::remove_file(file)?) } else { Ok(()) };
    }
    let is_json = file.extension().is_some_and(|kind| kind == "json");
    let file = fs::canonicalize(file).unwrap_or_else(|_| file.into());
    let folder = file.parent().context("a file has a folder")?;
    fs::create_dir_all(folder)?;
    let mut new = NamedTempFile::new_in(folder)?;
    new.write_all(if text.is_empty() && is_json { b"{}\n" } else { text.as_bytes() })?;
    if let Ok(old) = fs::metadata(&file) {
        new.as_file().set_permissions(old.permissions())?;
    }
    new.as_file().sync_all()?;
    Ok(new.persist(file).map(drop)?)
}
