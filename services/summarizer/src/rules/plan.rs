//! The todo list, the progress that it shows, and the time that the rest will take.

use protocol::{Millis, Status, StatusField as Field, Todo, TodoChange, TodoState, text::line};

use super::{Fold, LINE_CHARS};

const MOST_TODOS: usize = 200;

impl Fold<'_> {
    pub(super) fn plan(&mut self, mut todos: Vec<Todo>) {
        todos.truncate(MOST_TODOS);
        for todo in &mut todos {
            (todo.text, todo.id) = (line(&todo.text, LINE_CHARS), line(&todo.id, LINE_CHARS));
        }
        for todo in todos.iter().filter(|todo| !self.work.todos.contains(todo)) {
            let verb = match todo.state {
                TodoState::Pending => "planned",
                TodoState::InProgress => "started",
                TodoState::Completed => "done",
                TodoState::Dropped => "dropped",
            };
            self.change.push(format!("{verb}: {}", todo.text));
        }
        let is_gone = |old: &&Todo| old.state != TodoState::Completed && todos.iter().all(|todo| todo.text != old.text);
        self.change.extend(self.work.todos.iter().filter(is_gone).map(|old| format!("dropped: {}", old.text)));
        todos.retain(|todo| todo.state != TodoState::Dropped);

        let first = |state| todos.iter().find(|todo| todo.state == state).map_or("", |todo| &todo.text);
        let done = todos.iter().filter(|todo| todo.state == TodoState::Completed).count();
        let progress = if todos.is_empty() { String::new() } else { format!("{done}/{} steps done", todos.len()) };
        self.derive(Field::Progress, &progress);
        self.derive(Field::CurrentAction, first(TodoState::InProgress));
        self.derive(Field::NextIntent, first(TodoState::Pending));
        self.work.todos = todos;
    }

    pub(super) fn change_plan(&mut self, TodoChange { id, text, state }: &TodoChange) {
        let mut todos = self.work.todos.clone();
        match (todos.iter_mut().find(|todo| todo.id == *id), text.clone()) {
            (Some(todo), text) => {
                (todo.text, todo.state) = (text.unwrap_or(todo.text.clone()), state.unwrap_or(todo.state))
            }
            (None, Some(text)) => todos.push(Todo { text, state: state.unwrap_or(TodoState::Pending), id: id.clone() }),
            (None, None) => return,
        }
        self.plan(todos);
    }

    /// What is left of the last plan may still be taken up; what was done does not count for the new goal.
    pub(super) fn start_goal(&mut self) {
        self.work.todos.retain(|todo| todo.state != TodoState::Completed);
        (self.work.goal_version, self.work.paced_since) = (self.status.version + 1, 0);
    }

    /// Estimates the finish from the pace on this goal or, until a step is done, from that on earlier ones.
    pub(super) fn pace(&mut self, before: &Status) {
        let (status, work) = (&mut *self.status, &mut *self.work);
        status.completion = completion(&status.progress);
        let Some(done) = status.completion else { return status.finish_at = None };
        if status.completion == before.completion && work.paced_since > 0 {
            return;
        }
        if work.paced_since == 0 || before.completion.is_none_or(|before| before >= 1.0) || done < work.paced_from {
            (work.paced_since, work.paced_from) = (self.now, done);
        }
        let steps = work.todos.len() as f32;
        let whole = if done > work.paced_from {
            let whole = (self.now - work.paced_since) as f32 / (done - work.paced_from);
            if steps > 0.0 {
                let step = (whole / steps) as Millis;
                work.usual_step_ms = if work.usual_step_ms == 0 { step } else { (3 * work.usual_step_ms + step) / 4 };
            }
            whole
        } else {
            work.usual_step_ms as f32 * steps
        };
        status.finish_at =
            (done < 1.0 && whole > 0.0).then(|| self.now.saturating_add((whole * (1.0 - done)) as Millis));
    }
}

/// Progress that starts as `40%`, `2/5`, `2 of 5` or `0.4`.
fn completion(progress: &str) -> Option<f32> {
    fn number(text: &str) -> Option<(f32, &str)> {
        let rest = text.trim_start_matches(|character: char| character.is_ascii_digit() || character == '.');
        Some((text[..text.len() - rest.len()].parse().ok()?, rest.trim_start()))
    }
    let (part, rest) = number(progress)?;
    let whole = match rest.strip_prefix('/').or(rest.strip_prefix("of ")) {
        Some(whole) => number(whole.trim_start())?.0,
        None if rest.starts_with('%') => 100.0,
        None if rest.is_empty() => 1.0,
        None => return None,
    };
    Some(part / whole).filter(|completion| (0.0..=1.0).contains(completion))
}
