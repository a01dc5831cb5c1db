//! Reading a recorded session of Claude Code, Codex or Gemini CLI as activity.

mod claude;
mod codex;
mod gemini;

use std::collections::HashMap;

use protocol::{Cause, Finish, Step, text::within_line};
use serde_json::Value;

use crate::{
    Result,
    tools::{Outcome, ToolUse, own_words, parse_json},
};

/// The steps of a transcript. The format is told from its records.
pub fn parse(transcript: &str) -> Result<Vec<Step>> {
    let (mut session, mut chat) = (Session::default(), gemini::Chat::default());
    for_each_record(transcript.trim_start_matches('\u{feff}').trim_end(), |record| {
        claude::read(&record, &mut session);
        codex::read(&record, &mut session);
        chat.add(record);
    })?;
    chat.read(&mut session);
    session.end_turn();
    if session.steps.is_empty() {
        let cause = "found no prompts, replies or tool calls; is it a transcript of Claude Code, Codex or Gemini CLI?";
        return Err(Cause::Invalid.because(cause));
    }
    Ok(session.steps)
}

/// JSON Lines, or one document. A last line cut short, as in a session still running, is left out.
fn for_each_record(text: &str, mut handle: impl FnMut(Value)) -> Result<()> {
    let invalid =
        |number, error: String| Cause::Invalid.because(format!("line {number} is not a transcript's JSON: {error}"));
    if text.trim_start().lines().next().is_some_and(|first| first.trim() == "{") {
        return parse_json(text).map(handle).map_err(|error| invalid(error.line(), error.to_string()));
    }
    let mut lines = (1..).zip(text.lines()).peekable();
    while let Some((number, line)) = lines.next() {
        match parse_json(line) {
            Ok(record) => handle(record),
            Err(_) if line.trim().is_empty() => {}
            Err(error) if error.is_eof() && lines.peek().is_none() => {}
            Err(error) => return Err(invalid(number, within_line(&error))),
        }
    }
    Ok(())
}

/// What the three formats have in common.
#[derive(Default)]
struct Session {
    steps: Vec<Step>,
    folder: String,
    /// The tool and input of each call without a result, by its id.
    calls: HashMap<String, (String, Value)>,
}

impl Session {
    fn work_in(&mut self, folder: &Value) {
        if let Some(folder) = folder.as_str().filter(|_| self.folder.is_empty()) {
            self.folder = folder.into();
        }
    }

    fn prompt(&mut self, content: &Value) {
        let blocks = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
        let texts = blocks.iter().filter_map(|block| block.as_str().or(block["text"].as_str()));
        let words: Vec<_> = texts.map(own_words).filter(|words| !words.is_empty()).collect();
        if !words.is_empty() {
            self.end_turn();
            self.steps.push(Step::prompt(words.join("\n")));
        }
    }

    fn say(&mut self, content: &Value) {
        let text = crate::tools::text_of(content);
        self.steps.extend((!text.trim().is_empty()).then(|| Step::thought(text.trim())));
    }

    /// Words that no tool call follows were the turn's last.
    fn end_turn(&mut self) {
        if let Some(Step::Thought(last)) = self.steps.pop_if(|step| matches!(step, Step::Thought(_))) {
            self.steps.push(Step::Finish(Finish { summary: last.thought, failed: false }));
        }
    }

    fn call(&mut self, id: &Value, tool: &str, input: Value) {
        self.steps.extend(ToolUse { tool, input: &input, folder: &self.folder }.started());
        self.calls.insert(id.to_string(), (tool.into(), input));
    }

    fn result(&mut self, id: &Value, outcome: impl FnOnce(&ToolUse) -> Outcome) {
        if let Some((tool, input)) = self.calls.remove(&id.to_string()) {
            let call = ToolUse { tool: &tool, input: &input, folder: &self.folder };
            self.steps.extend(call.ended(&outcome(&call)));
        }
    }
}

#[cfg(test)]
mod tests;
