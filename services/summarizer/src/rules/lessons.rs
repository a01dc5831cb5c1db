//! What in a status is worth remembering.

use protocol::{Origin, StatusField, Step, Summary, TodoState, text::is_chatter};

pub type Lessons = Vec<(Origin, String)>;

/// Most steps are tool calls, which are spared the comparison.
pub fn may_teach(step: &Step) -> bool {
    !matches!(step, Step::ToolCall(_) | Step::Heartbeat(_) | Step::Silence(_) | Step::Permission(_))
}

/// Findings, finished steps, and progress that its member put in words.
pub fn lessons(Summary { status, work, .. }: &Summary) -> Lessons {
    let findings = status.key_findings.iter().map(|finding| (Origin::Finding, finding.clone()));
    let done =
        work.todos.iter().filter(|todo| todo.state == TodoState::Completed).map(|todo| format!("Done: {}", todo.text));
    let is_worded = status.stated.contains(&StatusField::Progress) && status.completion.is_none();
    let milestones = done.chain(is_worded.then(|| status.progress.clone())).map(|text| (Origin::Milestone, text));
    findings.chain(milestones).filter(|(_, text)| !is_chatter(text)).collect()
}
