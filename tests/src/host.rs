use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use crate::{Run, Team, binary};

/// A user's home on some host, with an empty project in it.
pub struct Host {
    pub home: PathBuf,
    pub project: PathBuf,
}

impl Team<'_> {
    /// A host that has not joined.
    pub fn host(&self) -> Host {
        let home = tempfile::Builder::new().prefix("my home's ").tempdir_in(&self.stack.scratch).unwrap().keep();
        let project = home.join("project");
        fs::create_dir(&project).unwrap();
        Host { home, project }
    }

    pub fn invitation(&self, member: &str) -> String {
        self.admin(&["invite", member]).ok().trim().into()
    }

    pub fn joined(&self, member: &str) -> Host {
        let host = self.host();
        host.cli(&["join", &self.invitation(member)]).ok();
        host
    }

    /// The hook of a harness that has `member`'s token.
    pub fn hook(&self, member: &str, harness: &str) -> Command {
        let mut command = self.cli(member, &["hook", harness]);
        command.env("XDG_STATE_HOME", self.stack.scratch.join("state")).env("SIDEBAND_HOOK_MS", PATIENT_MS);
        command
    }
}

/// A machine that runs tests is too busy for a hook's usual deadline.
const PATIENT_MS: &str = "60000";

impl Host {
    /// A program with an empty environment, apart from this home and where programs are.
    pub fn command(&self, program: &Path) -> Command {
        let usual = env::var_os("PATH").unwrap();
        let path = env::join_paths([binary().parent().unwrap().into()].into_iter().chain(env::split_paths(&usual)));
        let mut command = Command::new(program);
        command.env_clear().env("HOME", &self.home).env("PATH", path.unwrap()).env("SIDEBAND_HOOK_MS", PATIENT_MS);
        command.current_dir(&self.project);
        command
    }

    pub fn cli(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&binary());
        command.args(arguments);
        command
    }

    pub fn write(&self, file: &str, text: &str) -> PathBuf {
        let path = self.home.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.home.join(file)).unwrap()
    }
}

/// What a harness gives a hook: the fields of every event, and `own`.
pub fn payload(event: &str, own: Value) -> Vec<u8> {
    let mut all = json!({
        "session_id": "3f6c1a52", "transcript_path": "/nowhere.jsonl", "cwd": "/repo", "permission_mode": "default",
        "hook_event_name": event,
    });
    all.as_object_mut().unwrap().extend(own.as_object().cloned().unwrap());
    all.to_string().into()
}

/// By the tokenizer of OpenAI's current models.
pub fn tokens(text: &str) -> usize {
    tiktoken_rs::o200k_base_singleton().encode_ordinary(text).len()
}
