//! What tool calls and their results say.

use protocol::{Edit, Effect, StatusField as Field, ToolCall, ToolResult, text::line};

use super::{Fold, LINE_CHARS, keep_last};

/// Failures in a row after which a member counts as blocked.
pub const BLOCKING_FAILURES: i32 = 3;
const TARGET_CHARS: usize = 500;
const HELD_FILES: usize = 20;
/// A loop is a cycle of so many calls, made so many times with the same results.
const LOOPS: [(usize, usize); 4] = [(1, 4), (2, 3), (3, 3), (4, 3)];
const ATTEMPTS: usize = 12;
/// The weight of the latest result in the derived confidence.
const RECENCY: f32 = 0.3;

fn describe(call: &ToolCall, limit: usize) -> String {
    let is_plain = call.effect == Effect::Command && !call.target.is_empty();
    line(&if is_plain { format!("$ {}", call.target) } else { format!("{} {}", call.tool, call.target) }, limit)
}

impl Fold<'_> {
    pub(super) fn call(&mut self, call: &ToolCall) {
        self.derive(Field::CurrentAction, &describe(call, LINE_CHARS));
        let (tool, target) = (line(&call.tool, LINE_CHARS), line(&call.target, TARGET_CHARS));
        self.work.open_call = Some(ToolCall { tool, target, effect: call.effect });
        self.note_edit(call);
    }

    fn note_edit(&mut self, call: &ToolCall) {
        if call.effect == Effect::Edit && call.target.len() <= TARGET_CHARS {
            self.work.edits.retain(|edit| edit.file != call.target);
            self.work.edits.push(Edit { file: call.target.clone(), at: self.now });
            keep_last(&mut self.work.edits, HELD_FILES);
        }
    }

    pub(super) fn result(&mut self, result: &ToolResult) {
        let open_call = self.work.open_call.take();
        let call = result.call.clone().or(open_call).unwrap_or_default();
        if !call.tool.is_empty() {
            self.derive(Field::CurrentAction, &describe(&call, LINE_CHARS));
        }
        self.work.attempts.push(attempt(&call, result, &self.work.attempts));
        keep_last(&mut self.work.attempts, ATTEMPTS);
        if result.failed {
            self.fail(&call, &result.output)
        } else {
            self.succeed(&call)
        }
        if self.is_looping() {
            self.change.push(format!("repeats {}", describe(&call, LINE_CHARS)));
        }
        let outcome = if result.failed { 0.0 } else { 1.0 };
        self.derive_confidence(self.status.confidence.unwrap_or(0.5) * (1.0 - RECENCY) + outcome * RECENCY);
    }

    fn succeed(&mut self, call: &ToolCall) {
        // Reading and editing are how a failed command is mended, and do not show that it has been.
        if call.effect == Effect::Command || self.work.failures_in_a_row >= BLOCKING_FAILURES {
            self.derive(Field::Blockers, "");
        }
        self.work.failures_in_a_row = 0;
        self.note_edit(call);
        if call.effect == Effect::Edit && !call.target.is_empty() {
            let (file, mut held) = (line(&call.target, TARGET_CHARS), self.status.resources_held.clone());
            self.change.push(format!("edited {file}"));
            self.derive(Field::ArtifactPointer, &file);
            held.extend((!held.contains(&file)).then_some(file));
            keep_last(&mut held, HELD_FILES);
            self.derive_all(Field::ResourcesHeld, held);
        }
    }

    fn fail(&mut self, call: &ToolCall, output: &str) {
        let cause = super::words::cause(output);
        let failure = |limit| format!("{} failed: {cause}", describe(call, limit)).trim_matches([' ', ':']).to_owned();
        self.change.push(failure(TARGET_CHARS));
        // A command that fails in silence, as `grep` and `test` do, has only answered no.
        if call.effect == Effect::Command && cause.is_empty() {
            return;
        }
        self.work.failures_in_a_row = self.work.failures_in_a_row.saturating_add(1);
        if call.effect == Effect::Command || self.work.failures_in_a_row >= BLOCKING_FAILURES {
            self.derive(Field::Blockers, &failure(LINE_CHARS));
        }
    }

    pub(super) fn is_looping(&self) -> bool {
        LOOPS.iter().any(|(length, times)| {
            let start = self.work.attempts.len().checked_sub(length * times);
            start.is_some_and(|start| {
                self.work.attempts[start + length..] == self.work.attempts[start..][..length * (times - 1)]
            })
        })
    }
}

/// FNV-1a, since it is stored and must be the same in every build. A success without a digest may have been different
/// work on the same target, so it is made unlike the attempts before it.
fn attempt(call: &ToolCall, result: &ToolResult, earlier: &[i32]) -> i32 {
    let unlike = || earlier.iter().fold(0_i32, |salt, attempt| salt.rotate_left(1) ^ attempt);
    let salt = if result.digest == 0 && !result.failed { unlike() } else { result.digest };
    let bytes = call.tool.bytes().chain(call.target.bytes()).chain(salt.to_le_bytes()).chain([result.failed.into()]);
    bytes.fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)).cast_signed()
}
