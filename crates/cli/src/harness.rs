//! The coding agents that Sideband can reach without changing them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::connect::variable;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Harness {
    Claude,
    Codex,
    Gemini,
}

impl Harness {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    /// The name of its program, and its argument to `hook`.
    pub fn word(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        }
    }

    pub fn of_program(program: impl AsRef<Path>) -> Option<Self> {
        Self::ALL.into_iter().find(|harness| program.as_ref().ends_with(harness.word()))
    }

    /// The events that its hook is called for.
    pub fn events(self) -> Vec<&'static str> {
        const TURN: [&str; 4] = ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"];
        let (turn, more): (_, &[_]) = match self {
            Self::Claude => (TURN, &["PostToolUseFailure", "StopFailure", "Notification"]),
            Self::Codex => (TURN, &["PermissionRequest", "PostCompact", "Interrupt"]),
            Self::Gemini => (["BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"], &["Notification"]),
        };
        [&["SessionStart"], &turn[..], more, &["SessionEnd"]].concat()
    }

    /// The user's own files of its hooks and of its MCP servers. Those of a project would be committed.
    pub fn files(self) -> Result<(PathBuf, PathBuf)> {
        let home = dirs::home_dir().context("there is no home folder; set HOME")?;
        let folder = |name: &str, usual: &str| variable(name).map_or_else(|| home.join(usual), PathBuf::from);
        Ok(match self {
            Self::Claude => (
                folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json"),
                folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
            ),
            Self::Codex => {
                let folder = folder("CODEX_HOME", ".codex");
                (folder.join("hooks.json"), folder.join("config.toml"))
            }
            Self::Gemini => {
                let file = folder("GEMINI_CLI_HOME", "").join(".gemini/settings.json");
                (file.clone(), file)
            }
        })
    }
}
