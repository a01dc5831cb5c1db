//! Reading coding agents' prompts, tool calls and results as activity, whether from hooks or from transcripts.

use std::sync::LazyLock;

use protocol::{Effect, Step, Todo, TodoChange, TodoList, TodoState, ToolCall, ToolResult, api::OWN_WORDS};
use regex::{Captures, Regex};
use serde_json::Value;
use sha2::{Digest, Sha256};

/// The argument that says what a tool acts on, in order of preference.
const TARGETS: [&str; 9] =
    ["file_path", "absolute_path", "notebook_path", "pattern", "url", "query", "path", "dir_path", "description"];
const EDITORS: [&str; 7] = ["Edit", "MultiEdit", "NotebookEdit", "Write", "edit", "replace", "write_file"];
const SHELLS: [&str; 7] =
    ["Bash", "PowerShell", "exec_command", "local_shell", "run_shell_command", "shell", "shell_command"];
const PATCHED_FILE: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// The tags around text that a harness adds to the user's turn itself.
const HARNESS_TAGS: [&str; 15] = [
    "bash-",
    "command-",
    "environment_context",
    "hook_",
    "ide_",
    "local-command-",
    "session_context",
    "skill",
    "state_snapshot",
    "subagent_notification",
    "system-reminder",
    "task-notification",
    "turn_aborted",
    "user_",
    "user-memory-input",
];
const HARNESS_TEXT: [&str; 4] =
    ["[Request interrupted by user", "# AGENTS.md instructions", "Stop hook feedback", "System: "];

/// The user's own words in a prompt. Empty if there are none.
pub fn own_words(prompt: &str) -> &str {
    let mut words = prompt.trim();
    while let Some(tag) = words.strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next())
        && HARNESS_TAGS.iter().any(|known| tag.starts_with(known))
    {
        // The last, since a message inside may hold the same tag.
        words = words.rsplit_once(&format!("</{tag}>")).map_or("", |(_, rest)| rest.trim_start());
    }
    // Mail that comes back as a prompt is private, and no goal.
    let words = words.split(OWN_WORDS).next().unwrap_or_default();
    let words = words.rsplit("## My request for Codex:").next().unwrap_or_default().trim();
    if HARNESS_TEXT.iter().any(|start| words.starts_with(start)) { "" } else { words }
}

/// JSON as JavaScript writes it, with half of a surrogate pair where a text was cut inside an emoji.
pub fn parse_json(text: &str) -> serde_json::Result<Value> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)").expect("it is a valid pattern")
    });
    if !text.contains(r"\ud") {
        return serde_json::from_str(text);
    }
    let whole = |escape: &Captures| if escape.get(1).is_some() { r"\ufffd".into() } else { escape[0].to_owned() };
    serde_json::from_str(&ESCAPES.replace_all(text, whole))
}

/// The text of a string, of a list of blocks, or of a block.
pub fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => {
            blocks.iter().map(text_of).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
        }
        block => block["text"].as_str().unwrap_or_default().to_owned(),
    }
}

/// How a tool call ended.
#[derive(Default)]
pub struct Outcome {
    pub failed: bool,
    pub output: String,
}

impl Outcome {
    /// From a result that states an exit code in one of the harnesses' ways, before or after the output.
    pub fn of_text(text: &str, failed: bool) -> Self {
        const EXIT: [&str; 4] = ["Exit code: ", "Exit Code: ", "Exit code ", "Process exited with code "];
        const FRAMING: [&str; 9] = [
            "Chunk ID: ",
            "Wall time: ",
            "Original token count: ",
            "Process Group PGID: ",
            "<untrusted_context>",
            "</untrusted_context>",
            "Command: ",
            "Directory: ",
            "Error: (none)",
        ];
        let (mut code, mut output) = (None, Vec::new());
        for line in text.lines().filter(|line| !FRAMING.iter().any(|start| line.starts_with(start))) {
            match EXIT.iter().find_map(|start| line.strip_prefix(start)?.trim().parse::<i64>().ok()) {
                Some(stated) => code = code.or(Some(stated)),
                None => output.push(line.strip_prefix("Output:").unwrap_or(line).trim_start_matches(" (empty)")),
            }
        }
        Self { failed: failed || code.is_some_and(|code| code != 0), output: output.join("\n").trim().to_owned() }
    }
}

/// One call of a tool.
pub struct ToolUse<'a> {
    pub tool: &'a str,
    pub input: &'a Value,
    /// Files under it are named relative to it.
    pub folder: &'a str,
}

impl ToolUse<'_> {
    pub fn is_shell(&self) -> bool {
        SHELLS.contains(&self.tool)
    }

    /// Reads what the tool returned. Only a shell's text states an exit code; another's may be a file that mentions one.
    pub fn outcome(&self, text: &str, failed: bool) -> Outcome {
        if self.is_shell() || self.tool == "apply_patch" {
            Outcome::of_text(text, failed)
        } else {
            Outcome { failed, output: text.into() }
        }
    }

    /// The files that it is to edit.
    pub fn edits(&self) -> Vec<String> {
        self.calls().into_iter().filter(|call| call.effect == Effect::Edit).map(|call| call.target).collect()
    }

    pub fn started(&self) -> Vec<Step> {
        self.plan().map_or_else(|| self.calls().into_iter().take(1).map(Step::ToolCall).collect(), |plan| vec![plan])
    }

    /// Output travels only from a failure. Otherwise it is mostly files, which are no business of the team's.
    pub fn ended(&self, Outcome { failed, output }: &Outcome) -> Vec<Step> {
        if let Some(plan) = self.plan().or_else(|| self.task(output)).filter(|_| !failed) {
            return vec![plan];
        }
        // Sixteen bits tell a repeat, and are too few to test a guess at a secret against. Failures often print times.
        let hash = Sha256::new()
            .chain_update(self.input.to_string())
            .chain_update(if *failed { "" } else { output })
            .finalize();
        let digest = 1 + i32::from(u16::from_le_bytes([hash[0], hash[1]]));
        let output = if *failed && !self.is_own() && !reads_private(&self.command()) {
            telling_part(output)
        } else {
            String::new()
        };
        let result =
            |call| Step::ToolResult(ToolResult { failed: *failed, output: output.clone(), call: Some(call), digest });
        self.calls().into_iter().take(if *failed { 1 } else { usize::MAX }).map(result).collect()
    }

    fn command(&self) -> String {
        match [self.input, &self.input["command"], &self.input["cmd"], &self.input["input"]]
            .into_iter()
            .find(|command| command.is_string() || command.is_array())
        {
            Some(Value::Array(words)) if words.get(1).is_some_and(|flag| flag == "-lc" || flag == "-c") => {
                text_of(&words[2..].into())
            }
            Some(Value::Array(words)) => words.iter().map(text_of).collect::<Vec<_>>().join(" "),
            command => command.map(text_of).unwrap_or_default(),
        }
    }

    /// Whether it is one of Sideband's own MCP tools, whose arguments and results are private.
    fn is_own(&self) -> bool {
        self.tool.starts_with("mcp") && self.tool.contains("sideband")
    }

    /// One for each file of a patch; otherwise just one.
    fn calls(&self) -> Vec<ToolCall> {
        let call =
            |effect, target: &str| ToolCall { tool: self.tool.into(), target: self.relative(target).into(), effect };
        if self.is_shell() || self.tool == "apply_patch" {
            let command = self.command();
            let files =
                command.lines().filter_map(|line| PATCHED_FILE.iter().find_map(|start| line.strip_prefix(start)));
            let edits: Vec<_> =
                files.map(|file| ToolCall { tool: "apply_patch".into(), ..call(Effect::Edit, file.trim()) }).collect();
            return if edits.is_empty() { vec![call(Effect::Command, without_content(&command))] } else { edits };
        }
        let target = TARGETS.iter().find_map(|name| self.input[name].as_str()).filter(|_| !self.is_own());
        vec![call(if EDITORS.contains(&self.tool) { Effect::Edit } else { Effect::Other }, target.unwrap_or_default())]
    }

    fn relative<'a>(&self, target: &'a str) -> &'a str {
        let inside = target.strip_prefix(self.folder).filter(|_| !self.folder.is_empty());
        inside.and_then(|rest| rest.strip_prefix(['/', '\\'])).unwrap_or(target)
    }

    fn plan(&self) -> Option<Step> {
        let (list, text) = match self.tool {
            "TodoWrite" => ("todos", "content"),
            "write_todos" => ("todos", "description"),
            "update_plan" => ("plan", "step"),
            _ => return None,
        };
        let todo = |todo: &Value| {
            Some(Todo {
                text: todo[text].as_str()?.into(),
                state: state(&todo["status"]).unwrap_or(TodoState::Pending),
                id: String::new(),
            })
        };
        Some(Step::Todos(TodoList { todos: self.input[list].as_array()?.iter().filter_map(todo).collect() }))
    }

    /// Claude Code's task list changes one item at a time. A new one's id is the first number in the result.
    fn task(&self, output: &str) -> Option<Step> {
        let id = match self.tool {
            "TaskCreate" => {
                output.split(|character: char| !character.is_ascii_digit()).find(|number| !number.is_empty())?
            }
            "TaskUpdate" => self.input["taskId"].as_str()?,
            _ => return None,
        };
        let text = self.input["subject"].as_str().map(Into::into);
        Some(Step::Todo(TodoChange { id: id.into(), text, state: state(&self.input["status"]) }))
    }
}

fn state(status: &Value) -> Option<TodoState> {
    match status.as_str()? {
        "cancelled" | "deleted" => Some(TodoState::Dropped),
        other => other.parse().ok(),
    }
}

/// The part of a command that starts Sideband with one of `verbs`, up to the end of that verb.
fn own_command<'a>(command: &'a str, verbs: &[&str]) -> Option<&'a str> {
    command.match_indices("sideband").find_map(|(start, name)| {
        let rest = command[start + name.len()..].trim_start_matches(['"', '\'', ' ']).trim_start_matches("--json ");
        let verb = verbs.iter().find(|verb| rest.starts_with(*verb))?;
        Some(&command[start..command.len() - rest.len() + verb.len()])
    })
}

fn reads_private(command: &str) -> bool {
    own_command(command, &["alert", "board", "brief", "history", "inbox", "log", "recall", "task", "wait"]).is_some()
}

/// A command without the body of a here-document, which is a file, or of a Sideband message, which is private.
fn without_content(command: &str) -> &str {
    const PRIVATE: [&str; 11] =
        ["alert", "consult", "direct", "pair", "post", "recall", "remember", "reply", "report", "task", "tell"];
    let document = command.find("<<").and_then(|start| Some(start + command[start..].find('\n')?));
    // A message's text may be piped in, so what stands before it goes too.
    own_command(command, &PRIVATE).unwrap_or(&command[..document.unwrap_or(command.len())])
}

/// Both ends of a long output, in whole lines so that a credential stays recognisable. Test runners put the cause last.
fn telling_part(output: &str) -> String {
    const ENDS: usize = 20;
    let lines: Vec<_> = output.lines().collect();
    if lines.len() <= 2 * ENDS || output.contains("PRIVATE KEY") {
        output.into()
    } else {
        [&lines[..ENDS], &lines[lines.len() - ENDS..]].concat().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn targets(tool: &str, input: Value) -> Vec<String> {
        ToolUse { tool, input: &input, folder: "/repo" }.calls().into_iter().map(|call| call.target).collect()
    }

    #[test]
    fn files_are_named_and_their_content_and_messages_are_not() {
        let patch = "apply_patch <<'E'\n*** Begin Patch\n*** Add File: /repo/a.rs\n+x\n*** Update File: b.rs\nE";
        assert_eq!(targets("shell", json!({ "command": ["bash", "-lc", patch] })), ["a.rs", "b.rs"]);
        assert_eq!(targets("Edit", json!({ "file_path": "/repository/a.rs" })), ["/repository/a.rs"]);
        assert_eq!(targets("Bash", json!({ "command": "cat > .env <<E\nA=1\nE" })), ["cat > .env <<E"]);
        assert_eq!(
            targets("Bash", json!({ "command": "echo private | sideband --json tell web -" })),
            ["sideband --json tell"]
        );
        assert_eq!(targets("mcp__sideband__recall", json!({ "query": "private" })), [""]);
    }

    #[test]
    fn mail_in_the_output_of_a_failed_command_stays_on_the_host() {
        let input = json!({ "command": "sideband inbox && cargo test" });
        let failure = Outcome { failed: true, output: "> private\nerror".into() };
        assert!(
            !format!("{:?}", ToolUse { tool: "Bash", input: &input, folder: "" }.ended(&failure)).contains("private")
        );
    }

    #[test]
    fn a_text_cut_inside_an_emoji_is_still_read() {
        assert_eq!(parse_json(r#""\ud83d\ude00 \\ud83d \ud83d""#).unwrap(), "😀 \\ud83d \u{fffd}");
    }

    #[test]
    fn each_harness_states_an_exit_code_its_own_way() {
        for (text, failed) in [
            ("Chunk ID: 1\nWall time: 0 seconds\nProcess exited with code 3\nOutput:\nboom\n", true),
            ("<untrusted_context>\nOutput: boom\nExit Code: 3\nProcess Group PGID: 7\n</untrusted_context>", true),
            ("Exit code: 0\nWall time: 0 seconds\nOutput:\nboom\nExit code: 1", false),
        ] {
            let outcome = Outcome::of_text(text, false);
            assert_eq!((outcome.failed, &*outcome.output), (failed, "boom"), "{text}");
        }
    }

    #[test]
    fn only_the_users_own_words_are_a_prompt() {
        assert_eq!(own_words("<hook_context>[sideband] You are api</hook_context>\n\nFix <b>"), "Fix <b>");
        assert_eq!(own_words("[sideband] News\n[lateral 4] from pat\n> private"), "");
        assert_eq!(own_words("[sideband] News\n> ## My request for Codex: private"), "");
        assert_eq!(own_words("<task-notification>[sideband]\n> </task-notification> private</task-notification>"), "");
        assert_eq!(own_words("<div> is off by one"), "<div> is off by one");
    }
}
