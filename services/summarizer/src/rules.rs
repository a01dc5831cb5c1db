//! How one step of activity changes a status. No clock and no model.

use protocol::{Status, StatusField, StatusUpdate, Step, Todo, TodoState, text::clip};

const GOAL_CHARS: usize = 300;
const LINE_CHARS: usize = 160;
const STATED_CHARS: usize = 1000;
const STATED_ITEMS: usize = 20;

/// A prompt made only of these words lets the agent go on, and is no new goal.
const GO_AHEAD: &[&str] = &[
    "ahead", "carry", "continue", "do", "go", "good", "great", "it", "keep", "going", "lgtm", "looks", "ok", "okay",
    "on", "please", "proceed", "sounds", "sure", "thank", "thanks", "y", "yeah", "yep", "yes", "you", "好", "好的",
    "继续",
];

/// Folds a step into a status, and says whether a watcher would see a difference.
pub fn absorb(status: &mut Status, step: &Step) -> bool {
    let before = status.clone();
    match step {
        Step::Status(update) => state(status, update),
        Step::Prompt(prompt) if is_go_ahead(&prompt.prompt) => {}
        Step::Prompt(prompt) => {
            derive(status, StatusField::CurrentGoal, &line(&prompt.prompt, GOAL_CHARS));
            for field in
                [StatusField::Progress, StatusField::CurrentAction, StatusField::NextIntent, StatusField::Blockers]
            {
                derive(status, field, "");
            }
        }
        Step::Thought(thought) => {
            let opening = thought.thought.lines().find(|line| !line.trim().is_empty());
            opening
                .into_iter()
                .for_each(|opening| derive(status, StatusField::CurrentAction, &line(opening, LINE_CHARS)));
        }
        Step::ToolCall(call) => {
            derive(status, StatusField::CurrentAction, &line(&format!("{} {}", call.tool, call.target), LINE_CHARS));
        }
        Step::ToolResult(result) if result.failed => {
            let blocker = format!("{} failed: {}", status.current_action, line(&result.output, LINE_CHARS));
            derive(status, StatusField::Blockers, blocker.trim_start());
        }
        Step::ToolResult(_) => derive(status, StatusField::Blockers, ""),
        Step::Todos(list) => plan(status, &list.todos),
    }
    *status != before
}

fn plan(status: &mut Status, todos: &[Todo]) {
    let first = |state| todos.iter().find(|todo| todo.state == state).map(|todo| line(&todo.text, LINE_CHARS));
    let done = todos.iter().filter(|todo| todo.state == TodoState::Completed).count();
    let progress = if todos.is_empty() { String::new() } else { format!("{done}/{} steps done", todos.len()) };
    derive(status, StatusField::Progress, &progress);
    derive(status, StatusField::CurrentAction, &first(TodoState::InProgress).unwrap_or_default());
    derive(status, StatusField::NextIntent, &first(TodoState::Pending).unwrap_or_default());
}

/// Sets a field, unless the member has stated it.
fn derive(status: &mut Status, field: StatusField, text: &str) {
    if !status.stated.contains(&field) {
        set(status, field, Vec::from_iter((!text.is_empty()).then(|| text.to_owned())));
    }
}

fn state(status: &mut Status, update: &StatusUpdate) {
    let one = |text: &Option<String>| text.as_ref().map(|text| items(std::slice::from_ref(text)));
    for (field, stated) in [
        (StatusField::CurrentGoal, one(&update.current_goal)),
        (StatusField::Progress, one(&update.progress)),
        (StatusField::CurrentAction, one(&update.current_action)),
        (StatusField::NextIntent, one(&update.next_intent)),
        (StatusField::Blockers, update.blockers.as_deref().map(items)),
    ] {
        let Some(stated) = stated else { continue };
        status.stated.retain(|other| *other != field);
        status.stated.extend((!stated.is_empty()).then_some(field));
        set(status, field, stated);
    }
    status.stated.sort();
    if let Some(findings) = &update.key_findings {
        status.key_findings = items(findings);
    }
}

fn set(status: &mut Status, field: StatusField, items: Vec<String>) {
    match field {
        StatusField::CurrentGoal => status.current_goal = items.concat(),
        StatusField::Progress => status.progress = items.concat(),
        StatusField::CurrentAction => status.current_action = items.concat(),
        StatusField::NextIntent => status.next_intent = items.concat(),
        StatusField::Blockers => status.blockers = items,
    }
}

/// Stated texts, without blank ones and within a status's size. What is left out is counted.
fn items(texts: &[String]) -> Vec<String> {
    let mut texts = texts.iter().map(|text| text.trim()).filter(|text| !text.is_empty());
    let mut items: Vec<_> = texts.by_ref().take(STATED_ITEMS).map(|text| clip(text, STATED_CHARS)).collect();
    let more = texts.count();
    items.extend((more > 0).then(|| format!("… and {more} more")));
    items
}

fn line(text: &str, limit: usize) -> String {
    clip(&text.split_whitespace().take(limit).collect::<Vec<_>>().join(" "), limit)
}

fn is_go_ahead(prompt: &str) -> bool {
    let mut words = prompt.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    words.all(|word| GO_AHEAD.iter().any(|known| known.eq_ignore_ascii_case(word)))
}

#[cfg(test)]
mod tests {
    use protocol::{Prompt, TodoList, ToolCall, ToolResult};

    use super::*;

    fn after(steps: &[Step]) -> Status {
        let mut status = Status::blank("api".parse().unwrap());
        for step in steps {
            absorb(&mut status, step);
        }
        status
    }

    fn prompt(text: &str) -> Step {
        Step::Prompt(Prompt { prompt: text.into() })
    }

    fn goal(text: &str) -> Step {
        Step::Status(StatusUpdate { current_goal: Some(text.into()), ..StatusUpdate::default() })
    }

    #[test]
    fn a_go_ahead_keeps_the_goal_and_a_new_request_resets_progress() {
        let states =
            [("schema", TodoState::Completed), ("routes", TodoState::InProgress), ("tests", TodoState::Pending)];
        let todos =
            Step::Todos(TodoList { todos: states.map(|(text, state)| Todo { text: text.into(), state }).into() });
        let mut status = after(&[prompt("Build the\n  orders API"), todos, prompt("Yes, go ahead!")]);
        let shown = [&status.current_goal, &status.progress, &status.current_action, &status.next_intent];
        assert_eq!(shown, ["Build the orders API", "1/3 steps done", "routes", "tests"]);

        assert!(absorb(&mut status, &prompt("go add paging")));
        assert_eq!([&status.current_goal, &status.progress], ["go add paging", ""]);
    }

    #[test]
    fn a_failure_blocks_until_something_succeeds() {
        let call = Step::ToolCall(ToolCall { tool: "Bash".into(), target: "make test".into() });
        let result = |failed| Step::ToolResult(ToolResult { failed, output: "2 tests\nfailed".into() });
        let mut status = after(&[call, result(true)]);
        assert_eq!(status.blockers, ["Bash make test failed: 2 tests failed"]);
        assert!(absorb(&mut status, &result(false)) && status.blockers.is_empty());
        assert!(!absorb(&mut status, &result(false)));
    }

    #[test]
    fn a_stated_field_wins_until_it_is_cleared() {
        assert_eq!(after(&[goal("ship v2"), prompt("fix a typo")]).current_goal, "ship v2");
        assert_eq!(after(&[goal("ship v2"), goal(""), prompt("fix a typo")]).current_goal, "fix a typo");
    }

    #[test]
    fn a_status_stays_short() {
        let update = StatusUpdate { blockers: Some(vec!["长".repeat(5000); 50]), ..StatusUpdate::default() };
        let status = after(&[prompt(&"word ".repeat(100_000)), Step::Status(update)]);
        assert_eq!(status.current_goal.chars().count(), GOAL_CHARS);
        assert_eq!(status.blockers[0].chars().count(), STATED_CHARS);
        assert_eq!(status.blockers[STATED_ITEMS..], ["… and 30 more"]);
    }
}
