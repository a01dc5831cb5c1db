//! What a harness's JSON means: where the agent is in its work, and what it has just done.

use std::path::Path;

use anyhow::{Context, Result};
use client::tools::{ToolUse, own_words};
use protocol::{Effect, Finish, Heartbeat, Permission, Sign, Step, ToolResult, api::Moment};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Notes, outcome};
use crate::{checkout::Checkout, harness::Harness, profile::Login};

pub struct Event<'a> {
    pub harness: Harness,
    pub name: &'a str,
    pub payload: &'a Value,
    /// The id of the `run` that started the agent, if one did.
    pub run: Option<String>,
}

impl<'a> Event<'a> {
    pub fn new(harness: Harness, payload: &'a Value, run: Option<String>) -> Result<Self> {
        let name = payload["hook_event_name"].as_str().context("the hook's JSON has no hook_event_name")?;
        Ok(Self { harness, name, payload, run })
    }

    /// Empty if there is none.
    pub fn text(&self, key: &str) -> &'a str {
        self.payload[key].as_str().unwrap_or_default()
    }

    pub fn notes(&self, login: &Login) -> Result<Notes> {
        let of_session = || hex::encode(&Sha256::digest([&login.token, self.text("session_id")].concat())[..16]);
        Notes::named(&self.run.clone().unwrap_or_else(of_session))
    }

    pub fn tool(&self) -> ToolUse<'a> {
        ToolUse { tool: self.text("tool_name"), input: &self.payload["tool_input"], folder: self.text("cwd") }
    }

    /// Each file that the tool is to edit, by its place in its checkout.
    pub fn edits(&self) -> Vec<(Checkout, String)> {
        self.tool().edits().iter().filter_map(|file| self.locate(file)).collect()
    }

    fn locate(&self, file: &str) -> Option<(Checkout, String)> {
        Checkout::locate(&std::path::absolute(Path::new(".").join(self.text("cwd"))).ok()?, file)
            .filter(|(_, within)| !within.is_empty())
    }

    /// Names edited files as every host does.
    fn placed(&self, mut steps: Vec<Step>) -> Vec<Step> {
        for step in &mut steps {
            if let Step::ToolCall(call) | Step::ToolResult(ToolResult { call: Some(call), .. }) = step
                && let Some((_, within)) = (call.effect == Effect::Edit).then(|| self.locate(&call.target)).flatten()
            {
                call.target = within;
            }
        }
        steps
    }

    /// As the agent's own event; a subagent's is seen to by the caller.
    pub fn meaning(&self) -> (Moment, Vec<Step>) {
        let sign = |sign| Heartbeat::once(sign, self.run.as_deref().unwrap_or(self.text("session_id")));
        let finish = |summary: &str, failed| Step::Finish(Finish { summary: summary.into(), failed });
        let awaits = |request: &str| Step::Permission(Permission { request: request.into() });
        match (self.name, self.text("notification_type")) {
            ("SessionStart", _) if self.text("source") == "compact" => (Moment::Compacted, Vec::new()),
            ("SessionStart", _) => (Moment::Start, vec![sign(Sign::Alive)]),
            ("UserPromptSubmit" | "BeforeAgent", _) => {
                let is_users = self.text("source") != "system";
                (Moment::Boundary, vec![Step::prompt(if is_users { own_words(self.text("prompt")) } else { "" })])
            }
            ("PreToolUse" | "BeforeTool", _) => (Moment::BeforeTool, self.placed(self.tool().started())),
            ("PostToolUse" | "PostToolUseFailure" | "AfterTool", _) => {
                // After an interruption there is no model call to hear anything.
                let moment = if self.payload["is_interrupt"] == true { Moment::Busy } else { Moment::Boundary };
                (moment, self.placed(self.tool().ended(&outcome::of(self))))
            }
            ("Stop" | "AfterAgent", _) => {
                let moment = if self.payload["stop_hook_active"] == true { Moment::Idle } else { Moment::Stop };
                let words = [self.text("last_assistant_message"), self.text("prompt_response")].concat();
                (moment, vec![finish(&words, false)])
            }
            ("StopFailure", _) => (Moment::Busy, vec![finish(self.text("error"), true)]),
            ("Interrupt", _) | ("Notification", "idle_prompt") => (Moment::Busy, vec![finish("", false)]),
            ("PermissionRequest", _) => (Moment::Busy, vec![awaits(self.text("tool_name"))]),
            ("Notification", "permission_prompt" | "ToolPermission") => {
                (Moment::Busy, vec![awaits(self.text("message"))])
            }
            // `run` knows better when its agent has ended.
            ("SessionEnd", _) if self.run.is_none() && self.text("reason") != "clear" => {
                (Moment::Busy, vec![sign(Sign::Ended)])
            }
            _ => (Moment::Busy, Vec::new()),
        }
    }
}
