use protocol::*;

use super::{GOAL_CHARS, absorb, next_timeout};

const SECOND: Millis = 1000;
const MINUTE: Millis = 60 * SECOND;

/// A summarizer with a virtual clock.
struct Play {
    summary: Summary,
    now: Millis,
}

impl Play {
    fn after(steps: impl IntoIterator<Item = Step>) -> Self {
        let mut play = Self { summary: Summary::blank("api".parse().unwrap()), now: MINUTE };
        steps.into_iter().for_each(|step| _ = play.take(step));
        play
    }

    /// The tier of the change, if there was one.
    fn take(&mut self, step: Step) -> Option<Tier> {
        let position = Position { next_offset: self.summary.position.next_offset + 1, stored_at: self.now };
        absorb(&mut self.summary, Some(&step), position).then_some(self.summary.status.tier)
    }

    fn pass(&mut self, time: Millis) -> Presence {
        self.now += time;
        if let Some(deadline) = next_timeout(&self.summary).filter(|deadline| *deadline <= self.now) {
            self.take(Step::Silence(Silence { deadline }));
        }
        self.presence
    }
}

impl std::ops::Deref for Play {
    type Target = Status;

    fn deref(&self) -> &Status {
        &self.summary.status
    }
}

fn goal(text: &str) -> Step {
    Step::Status(StatusUpdate { current_goal: Some(text.into()), ..StatusUpdate::default() })
}

fn plan(done: usize, texts: &[&str]) -> Step {
    let state = |index: usize| {
        [TodoState::Completed, TodoState::InProgress, TodoState::Pending][(index.cmp(&done) as i8 + 1) as usize]
    };
    let todo = |(index, text): (usize, &&str)| Todo { text: text.to_string(), state: state(index), id: String::new() };
    Step::Todos(TodoList { todos: texts.iter().enumerate().map(todo).collect() })
}

fn command(target: &str) -> ToolCall {
    ToolCall { tool: "Bash".into(), target: target.into(), effect: Effect::Command }
}

fn ran(target: &str, error: Option<&str>) -> Step {
    let output = error.unwrap_or_default().into();
    Step::ToolResult(ToolResult { failed: error.is_some(), output, call: Some(command(target)), digest: 1 })
}

fn edited(file: &str, digest: i32) -> Step {
    let call = Some(ToolCall { tool: "Edit".into(), target: file.into(), effect: Effect::Edit });
    Step::ToolResult(ToolResult { call, digest, ..ToolResult::default() })
}

fn finish(summary: &str) -> Step {
    Step::Finish(Finish { summary: summary.into(), failed: false })
}

fn beat() -> Step {
    Heartbeat::regular(Sign::Alive, "run-1")
}

#[test]
fn a_go_ahead_keeps_the_goal_and_a_new_request_resets_progress() {
    let steps = [
        Step::prompt("Build the\n  orders API"),
        plan(1, &["schema", "routes", "tests"]),
        Step::prompt("Yes, go ahead!"),
    ];
    let mut play = Play::after(steps);
    let shown = [&play.current_goal, &play.progress, &play.current_action, &play.next_intent];
    assert_eq!(shown, ["Build the orders API", "1/3 steps done", "routes", "tests"]);
    assert_eq!(play.take(Step::prompt("go add paging")), Some(Tier::Milestone));
    assert_eq!([&play.current_goal, &play.progress], ["go add paging", ""]);
}

#[test]
fn each_change_to_the_plan_is_in_the_history() {
    let mut play = Play::after([plan(0, &["schema", "routes", "docs"])]);
    play.take(plan(1, &["schema", "routes", "tests"]));
    assert_eq!(play.change, "done: schema; started: routes; planned: tests; dropped: docs");
    let change =
        |text: Option<&str>, state| Step::Todo(TodoChange { id: "7".into(), text: text.map(Into::into), state });
    play.take(change(Some("deploy"), None));
    play.take(change(None, Some(TodoState::Completed)));
    assert_eq!([&play.change, &play.progress], ["done: deploy", "2/4 steps done"]);
}

#[test]
fn a_failed_command_blocks_until_a_command_succeeds() {
    let mut play = Play::after([Step::prompt("fix it")]);
    assert_eq!(play.take(ran("grep x a.rs", Some(""))), Some(Tier::Heartbeat));
    assert_eq!(play.take(ran("make test", Some("running 2 tests\nerror: 3 != 4\nbye"))), Some(Tier::Blocker));
    assert_eq!(play.take(edited("a.rs", 1)), Some(Tier::Heartbeat));
    assert_eq!(play.blockers, ["$ make test failed: error: 3 != 4"]);
    let shaken = play.confidence;
    assert_eq!(play.take(ran("make test", None)), Some(Tier::Blocker));
    assert!(play.blockers.is_empty() && play.confidence > shaken);
}

#[test]
fn edited_files_are_held_until_the_turn_ends() {
    let thought = Step::thought("Hm. The root cause is a stale cache. Fixing.");
    let mut play = Play::after([edited("a.rs", 1), edited("b.rs", 2), edited("a.rs", 3), thought]);
    assert_eq!((&play.resources_held[..], &*play.artifact_pointer), (&["a.rs".to_owned(), "b.rs".into()][..], "a.rs"));
    play.take(finish("Perfect! **Opened the pull request** (https://example.com/pr/7).\n\nDetails follow."));
    assert_eq!(
        play.key_findings,
        ["The root cause is a stale cache", "Opened the pull request (https://example.com/pr/7)"]
    );
    assert_eq!(
        (play.presence, play.resources_held.len(), &*play.artifact_pointer),
        (Presence::Idle, 0, "https://example.com/pr/7")
    );
}

#[test]
fn repeating_is_a_loop_and_trying_new_things_is_not() {
    let red = || ran("make test", Some("error"));
    let presence =
        |edit: fn(i32) -> i32| Play::after((1..=6).flat_map(|round| [edited("a.rs", edit(round)), red()])).presence;
    assert_eq!(
        [presence(|_| 5), presence(|round| round), presence(|_| 0)],
        [Presence::Stuck, Presence::Working, Presence::Working]
    );
    let mut play = Play::after([red(), red(), red()]);
    assert_eq!((play.presence, play.take(red()).and(Some(play.presence))), (Presence::Blocked, Some(Presence::Stuck)));
    assert_eq!((play.take(edited("a.rs", 9)), play.presence), (Some(Tier::Blocker), Presence::Working));
}

#[test]
fn a_killed_worker_is_offline_and_one_in_a_long_build_is_working() {
    let start = || Play::after([beat(), Step::prompt("build it"), Step::ToolCall(command("make world"))]);
    let (mut killed, mut building, mut unwrapped) = (start(), start(), Play::after([Step::ToolCall(command("make"))]));
    assert_eq!([killed.pass(19 * SECOND), killed.pass(SECOND)], [Presence::Working, Presence::Offline]);
    assert_eq!(killed.tier, Tier::Blocker);
    for _ in 0..20 * 12 {
        assert_eq!((building.pass(5 * SECOND), building.take(beat())), (Presence::Working, None));
    }
    assert_eq!([unwrapped.pass(20 * MINUTE), unwrapped.pass(120 * MINUTE)], [Presence::Working, Presence::Offline]);
    killed.take(beat());
    assert_eq!(killed.presence, Presence::Working, "it was only cut off");
}

#[test]
fn a_timeout_that_a_heartbeat_overtook_changes_nothing() {
    let mut play = Play::after([beat()]);
    let deadline = next_timeout(&play.summary).unwrap();
    play.now = deadline;
    play.take(beat());
    assert_eq!(play.take(Step::Silence(Silence { deadline })), None);
    assert_eq!(play.take(Heartbeat::once(Sign::Ended, "run-0")), None);
    assert_eq!(
        (play.take(Heartbeat::once(Sign::Ended, "run-1")), play.presence),
        (Some(Tier::Milestone), Presence::Offline)
    );
}

#[test]
fn a_member_is_wakeable_only_while_something_listens() {
    let mut play = Play::after([finish(""), Heartbeat::regular(Sign::Listening, "")]);
    assert!(play.wakeable);
    assert_eq!((play.pass(MINUTE), play.wakeable), (Presence::Idle, false));
}

#[test]
fn saying_idle_again_changes_nothing_and_work_ends_it() {
    let idle = || Step::Status(StatusUpdate { current_action: Some("Idle.".into()), ..StatusUpdate::default() });
    let mut play = Play::after([idle()]);
    assert_eq!((play.take(idle()), play.presence), (None, Presence::Idle));
    play.take(Step::ToolCall(command("ls")));
    assert_eq!((play.presence, &*play.current_action), (Presence::Working, "$ ls"));
}

#[test]
fn the_finish_is_estimated_from_this_goals_pace_or_else_earlier_ones() {
    let mut play = Play::after([Step::prompt("first"), plan(0, &["a", "b", "c", "d"])]);
    assert_eq!(play.finish_at, None);
    play.now += 2 * MINUTE;
    play.take(plan(1, &["a", "b", "c", "d"]));
    assert_eq!(play.finish_at, Some(play.now + 6 * MINUTE));
    play.take(Step::prompt("second"));
    play.take(plan(0, &["x", "y"]));
    assert_eq!(play.finish_at, Some(play.now + 4 * MINUTE));

    let progress = |text: &str| Step::Status(StatusUpdate { progress: Some(text.into()), ..StatusUpdate::default() });
    let mut play = Play::after([progress("25% through")]);
    play.now += MINUTE;
    play.take(progress("2 of 4"));
    assert_eq!((play.completion, play.finish_at), (Some(0.5), Some(play.now + 2 * MINUTE)));
}

#[test]
fn a_stated_field_wins_over_rules_and_model_until_it_is_cleared() {
    let gist = |of_version| {
        let gist = StatusUpdate { current_goal: Some("reworded".into()), ..StatusUpdate::default() };
        Step::Gist(Gist { of_version, gist })
    };
    assert_eq!(Play::after([goal("ship v2"), Step::prompt("fix a typo"), gist(2)]).current_goal, "ship v2");
    assert_eq!(Play::after([goal("ship v2"), goal(""), Step::prompt("fix a typo")]).current_goal, "fix a typo");
    assert_eq!(Play::after([Step::prompt("one"), gist(1)]).current_goal, "reworded");
    assert_eq!(Play::after([Step::prompt("one"), Step::prompt("two"), gist(1)]).current_goal, "two");
}

#[test]
fn an_update_for_another_version_changes_nothing() {
    let at = |version| {
        Step::Status(StatusUpdate { progress: Some("x".into()), if_version: Some(version), ..StatusUpdate::default() })
    };
    let mut play = Play::after([goal("a"), goal("b")]);
    assert_eq!([play.take(at(1)), play.take(at(2))], [None, Some(Tier::Milestone)]);
    assert_eq!(play.summary.conflicts, [2]);
}

#[test]
fn a_status_stays_short() {
    let update = StatusUpdate { blockers: Some(vec!["长".repeat(5000); 50]), ..StatusUpdate::default() };
    let play = Play::after([Step::prompt("word ".repeat(100_000)), Step::Status(update)]);
    assert_eq!((play.current_goal.chars().count(), play.blockers[0].chars().count()), (GOAL_CHARS, 1000));
    assert_eq!(play.blockers[20..], ["… and 30 more"]);
}
