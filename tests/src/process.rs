use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::eventually;

/// The `sideband` that was built with this program.
pub fn binary() -> PathBuf {
    let this = env::current_exe().unwrap();
    // Cargo tags its target folder, above which a `sideband` would be some other one.
    let found = this
        .ancestors()
        .skip(1)
        .take_while(|folder| !folder.join("CACHEDIR.TAG").exists())
        .map(|folder| folder.join("sideband"))
        .find(|path| path.is_file());
    found.expect("build the workspace first")
}

/// A program that `make test` installs beside the build, such as `venv/bin/python`.
pub fn installed(program: &str) -> PathBuf {
    let path = binary().parent().unwrap().with_file_name(program);
    assert!(path.exists(), "`make test` installs {}", path.display());
    path
}

/// A command that has none of the caller's Sideband settings, except where the cache is.
pub fn sideband(binary: &Path) -> Command {
    let mut command = Command::new(binary);
    for (name, _) in env::vars().filter(|(name, _)| name.starts_with("SIDEBAND_") && name != "SIDEBAND_CACHE") {
        command.env_remove(name);
    }
    command
}

/// Running a command to its end.
pub trait Run {
    fn fed(&mut self, stdin: &[u8]) -> Output;

    /// Its stdout. It must succeed.
    #[track_caller]
    fn ok(&mut self) -> String {
        let output = self.fed(b"");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Its stdout under `--json`. It must succeed.
    fn json(&mut self) -> Value;

    /// Checks that it fails, with `cause` on stderr.
    #[track_caller]
    fn refused(&mut self, cause: &str) {
        let output = self.fed(b"");
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && stderr.contains(cause),
            "expected {cause:?}, got {}: {stderr}",
            output.status
        );
    }
}

impl Run for Command {
    fn fed(&mut self, stdin: &[u8]) -> Output {
        let mut child = self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(stdin).unwrap();
        child.wait_with_output().unwrap()
    }

    #[track_caller]
    fn json(&mut self) -> Value {
        serde_json::from_str(&self.arg("--json").ok()).unwrap()
    }
}

/// A process in the background, killed when dropped.
pub struct Process {
    pub child: Child,
    output: NamedTempFile,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        Self::reading(command, Stdio::null())
    }

    fn reading(command: &mut Command, stdin: Stdio) -> Self {
        let output = NamedTempFile::new().unwrap();
        let file = || output.as_file().try_clone().unwrap();
        Self { child: command.stdin(stdin).stdout(file()).stderr(file()).spawn().unwrap(), output }
    }

    /// Only its stderr is kept.
    pub fn in_terminal(command: &mut Command, terminal: fs::File) -> Self {
        let output = NamedTempFile::new().unwrap();
        command.stdin(terminal.try_clone().unwrap()).stdout(terminal).stderr(output.as_file().try_clone().unwrap());
        Self { child: command.spawn().unwrap(), output }
    }

    pub fn feeding(command: &mut Command, stdin: &[u8]) -> Self {
        let mut process = Self::reading(command, Stdio::piped());
        process.child.stdin.take().unwrap().write_all(stdin).unwrap();
        process
    }

    pub async fn exit_code(&mut self) -> Option<i32> {
        eventually("a process to end", async || self.child.try_wait().unwrap()).await.code()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }

    /// Its stdout and stderr so far.
    pub fn output(&self) -> String {
        fs::read_to_string(self.output.path()).unwrap()
    }

    pub async fn says(&self, text: &str) {
        eventually(text, async || self.output().contains(text).then_some(())).await;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("process {} said:\n{}", self.child.id(), self.output());
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
