//! A file's place in its git repository, on which all hosts and worktrees agree.

use std::{
    path::{Component, Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Result, ensure};
use protocol::api::Behind;
use team::paths;

pub struct Checkout {
    root: PathBuf,
}

/// Without `.` and `..`, and through links as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            name => resolved.push(name),
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    resolved
}

impl Checkout {
    /// The one around `folder`. Outside any, the folder itself stands in for one.
    pub fn around(folder: &Path) -> Self {
        let folder = resolved(folder);
        Self { root: folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&folder).into() }
    }

    /// The checkout that holds a path given from `folder`, and the path within it.
    pub fn locate(folder: &Path, path: &str) -> Option<(Self, String)> {
        let path = resolved(&folder.join(path));
        let root = path
            .ancestors()
            .find(|above| above.join(".git").exists())
            .map_or_else(|| Self::around(folder).root, Into::into);
        let within = path.strip_prefix(&root).ok()?.to_str()?.to_owned();
        Some((Self { root }, within))
    }

    /// What a user typed in `folder`, as paths to claim: a folder stands for all in it, and a resource for itself.
    pub fn claimed(folder: &Path, typed: &[String]) -> Result<(Self, Vec<String>)> {
        let (mut own, mut claimed) = (None::<Self>, Vec::new());
        for typed in typed {
            if paths::is_resource(typed) || typed.trim().is_empty() {
                claimed.push(typed.clone());
                continue;
            }
            let outside =
                || anyhow::anyhow!("{typed} is in no repository; name a resource with a colon, as in db:staging");
            let (checkout, within) = Self::locate(folder, typed).ok_or_else(outside)?;
            let is_folder = typed.ends_with('/') || checkout.root.join(&within).is_dir();
            claimed.push(if is_folder { format!("./{within}/") } else { within });
            ensure!(
                own.as_ref().is_none_or(|own| own.root == checkout.root),
                "claim the paths of each repository by themselves"
            );
            own = Some(checkout);
        }
        Ok((own.unwrap_or_else(|| Self::around(folder)), claimed))
    }

    fn git(&self, arguments: &[&str]) -> Option<String> {
        let mut git = Command::new("git");
        let output = git.arg("-C").arg(&self.root).args(arguments).stdin(Stdio::null()).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    /// The last name in its origin's URL, which its forks share. Empty, which matches any, if that is no network address.
    pub fn repository(&self) -> String {
        let url =
            self.git(&["config", "remote.origin.url"]).filter(|url| url.contains(':') && !url.starts_with("file:"));
        let name = |url: String| {
            url.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']).next().map(str::to_lowercase)
        };
        url.and_then(name).unwrap_or_default()
    }

    /// Its branch and commit; empty where it has none.
    pub fn head(&self) -> (String, String) {
        (
            self.git(&["branch", "--show-current"]).unwrap_or_default(),
            self.git(&["rev-parse", "--verify", "HEAD"]).unwrap_or_default(),
        )
    }

    pub fn lacks(&self, Behind { commit, .. }: &Behind) -> bool {
        self.root.join(".git").exists()
            && self.git(&["merge-base", "--is-ancestor", "--end-of-options", commit, "HEAD"]).is_none()
    }
}
