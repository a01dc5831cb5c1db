//! How one step of activity changes a status. No clock and no model: the time is that at which Kafka stored the step.

mod lessons;
mod life;
mod plan;
mod stated;
#[cfg(test)]
mod tests;
mod tools;
mod words;

pub use lessons::{Lessons, lessons, may_teach};
pub use life::{next_timeout, sighting};
use protocol::{
    Finish, Gist, Life, Millis, Position, Presence, Status, StatusField as Field, Step, Summary, Tier, Work,
    text::{clip, line},
};

const GOAL_CHARS: usize = 300;
const LINE_CHARS: usize = 160;
const CHANGE_CHARS: usize = 4000;
const DERIVED_FINDINGS: usize = 3;
const REMEMBERED_CONFLICTS: usize = 64;

/// Folds the record before `position` into a summary, and says whether that made a new version of the status.
/// A record that could not be read has no step.
pub fn absorb(summary: &mut Summary, step: Option<&Step>, position: Position) -> bool {
    let Summary { status, life, work, conflicts, .. } = summary;
    summary.position = position;
    let Some(step) = step else { return false };
    if matches!(step, Step::Status(update) if update.if_version.is_some_and(|version| version != status.version)) {
        conflicts.push(position.next_offset - 1);
        keep_last(conflicts, REMEMBERED_CONFLICTS);
        return false;
    }

    let before = status.clone();
    let mut fold = Fold { status, life, work, now: position.stored_at, change: Vec::new() };
    fold.live(step);
    fold.take(step);
    fold.pace(&before);
    fold.settle_presence();
    let mut change = fold.change;
    if change.is_empty() && *status == before {
        return false;
    }
    change.extend((status.presence != before.presence).then(|| format!("now {}", status.presence)));
    status.tier = tier(&before, status, step);
    (status.version, status.updated_at) = (before.version + 1, position.stored_at);
    status.change = clip(&change.join("; "), CHANGE_CHARS);
    if status.tier >= Tier::Milestone {
        summary.last_milestone = status.version;
    }
    if status.tier == Tier::Blocker {
        summary.last_blocker = status.version;
    }
    true
}

/// The end of a blocker is as much news as its start.
fn tier(before: &Status, after: &Status, step: &Step) -> Tier {
    fn obstacles(status: &Status) -> impl PartialEq {
        (&status.blockers, &status.resources_awaited, matches!(status.presence, Presence::Blocked | Presence::Stuck))
    }
    fn landmarks(status: &Status) -> impl PartialEq {
        (&status.current_goal, &status.progress, &status.key_findings, status.presence)
    }
    let died = before.presence == Presence::Working && after.presence == Presence::Offline;
    if died || obstacles(before) != obstacles(after) {
        Tier::Blocker
    } else if landmarks(before) != landmarks(after) || matches!(step, Step::Status(_)) {
        Tier::Milestone
    } else {
        Tier::Heartbeat
    }
}

fn keep_last<T>(items: &mut Vec<T>, count: usize) {
    items.drain(..items.len().saturating_sub(count));
}

/// One step on its way into a summary.
struct Fold<'a> {
    status: &'a mut Status,
    life: &'a mut Life,
    work: &'a mut Work,
    now: Millis,
    /// What happened, for the history. It is said even where a stated field hides it from the status.
    change: Vec<String>,
}

impl Fold<'_> {
    fn take(&mut self, step: &Step) {
        match step {
            Step::Status(update) => self.state(update),
            Step::Prompt(prompt) => self.prompt(&prompt.prompt),
            Step::Thought(thought) => {
                words::opening(&thought.thought)
                    .into_iter()
                    .for_each(|opening| self.derive(Field::CurrentAction, &opening));
                self.find(words::finding(&thought.thought));
            }
            Step::ToolCall(call) => self.call(call),
            Step::ToolResult(result) => self.result(result),
            Step::Todos(list) => self.plan(list.todos.clone()),
            Step::Todo(change) => self.change_plan(change),
            Step::Permission(permission) => {
                self.derive(Field::ResourcesAwaited, &format!("permission: {}", line(&permission.request, LINE_CHARS)));
            }
            Step::Finish(finish) => self.finish(finish),
            Step::Gist(gist) => self.reword(gist),
            Step::Heartbeat(_) | Step::Silence(_) => {}
        }
    }

    fn prompt(&mut self, prompt: &str) {
        (self.work.attempts, self.work.failures_in_a_row) = Default::default();
        if words::is_go_ahead(prompt) {
            return;
        }
        let goal = line(prompt, GOAL_CHARS);
        self.derive(Field::CurrentGoal, &goal);
        self.change.push(format!("goal: {goal}"));
        for field in [Field::Progress, Field::CurrentAction, Field::NextIntent, Field::Blockers] {
            self.derive(field, "");
        }
        self.start_goal();
    }

    fn finish(&mut self, Finish { summary, failed }: &Finish) {
        let gist = words::finding(summary).or_else(|| words::opening(summary)).unwrap_or_default();
        self.work.attempts.clear();
        self.derive(Field::CurrentAction, "");
        if *failed {
            let blocker = format!("failed: {}", line(summary, LINE_CHARS));
            self.derive(Field::Blockers, &blocker);
            self.change.push(blocker);
            self.work.failures_in_a_row = tools::BLOCKING_FAILURES;
        } else {
            self.work.failures_in_a_row = 0;
            words::link(summary).into_iter().for_each(|link| self.derive(Field::ArtifactPointer, link));
            self.change.extend((!gist.is_empty()).then(|| format!("finished: {gist}")));
            self.find(Some(gist));
        }
    }

    fn find(&mut self, finding: Option<String>) {
        let mut findings = self.status.key_findings.clone();
        findings.extend(finding.filter(|finding| !finding.is_empty() && !findings.contains(finding)));
        keep_last(&mut findings, DERIVED_FINDINGS);
        self.derive_all(Field::KeyFindings, findings);
    }

    /// A model words the goal, the findings and the next step. What is counted or observed stays with the rules.
    fn reword(&mut self, Gist { of_version, gist }: &Gist) {
        if *of_version < self.work.goal_version {
            return;
        }
        let has_plan = !self.work.todos.is_empty();
        for (field, text, is_open) in [
            (Field::CurrentGoal, &gist.current_goal, true),
            (Field::Progress, &gist.progress, !has_plan),
            (Field::NextIntent, &gist.next_intent, !has_plan),
            (Field::CurrentAction, &gist.current_action, *of_version == self.status.version),
        ] {
            if let Some(text) = text.as_ref().filter(|text| is_open && !text.trim().is_empty()) {
                self.derive(field, &line(text, LINE_CHARS));
            }
        }
        gist.key_findings.iter().flatten().for_each(|finding| self.find(Some(line(finding, LINE_CHARS))));
        gist.confidence.into_iter().for_each(|confidence| self.derive_confidence(confidence));
    }
}
