use super::{tasks::task, *};

const TRIO: &str = "
humans: [chief]
agents:
  - {name: lead, supervisor: chief}
  - {name: a, supervisor: lead}
  - {name: b, supervisor: lead}
  - {name: c, supervisor: lead}
";

#[test]
fn a_cycle_of_a_reply_a_claim_and_a_task_is_named_within_a_second() {
    let mut play = Play::with(TRIO);
    ["a", "b", "c"].into_iter().for_each(|agent| play.sight(agent, Presence::Working, false));
    let first = play.add("lead", task("first", Some("a"), &[])).unwrap();
    play.step("a", TaskStep::Take, first).unwrap();
    play.add("lead", task("second", Some("c"), &[first])).unwrap();
    play.claim("c", "src").unwrap();
    let (claim, question) = (play.queue("b", "src"), play.send("a", ask("b")).unwrap().id);
    play.attempt("b", Action::Block(Block { awaits: Some(claim), seconds: 60 })).unwrap();
    play.sight("c", Presence::Idle, true);
    play.wait(5 * SECOND);
    play.reads("lead", &[]);

    play.sight("a", Presence::Idle, true);
    play.wait(SECOND);
    let cycle = format!("b waits for c's claim, c waits for a's task {first}, a waits for b's reply to {question}");
    let alert = play.reads("lead", &[&cycle]);
    assert_eq!(alert[0].severity, Some(Severity::Critical));
    play.reads("a", &["proceed on your best assumption"]);
    assert!(play.unread("c").is_empty() && play.unread("chief").is_empty());

    play.sight("a", Presence::Working, true);
    play.restart(0);
    play.sight("a", Presence::Idle, true);
    play.wait(5 * SECOND);
    play.reads("a", &[]);
    play.step("a", TaskStep::Done, first).unwrap();
    play.wait(SECOND);
    assert!(play.team.alerts(None).all(|alert| alert.resolved) && play.team.deadlocks().next().is_none());
}

#[test]
fn open_questions_are_a_deadlock_only_once_both_rest_and_neither_will_wake() {
    let mut play = Play::with(&format!("{TRIO}on_deadlock: alert"));
    let deadlocks_after = |play: &mut Play, presence| {
        ["a", "b"].into_iter().for_each(|agent| play.sight(agent, presence, true));
        play.wait(SECOND);
        play.team.deadlocks().count()
    };
    play.send("a", ask("b")).unwrap();
    play.send("b", ask("a")).unwrap();
    assert_eq!(deadlocks_after(&mut play, Presence::Idle), 0, "their mail is about to wake them");
    ["a", "b"].into_iter().for_each(|agent| drop(play.read(agent)));
    assert_eq!(deadlocks_after(&mut play, Presence::Working), 0);
    assert_eq!(deadlocks_after(&mut play, Presence::Blocked), 0, "a prompt for permission is no wait for a teammate");
    assert_eq!(deadlocks_after(&mut play, Presence::Idle), 1);
    assert!(play.unread("a").is_empty() && play.unread("b").is_empty());
}

#[test]
fn a_cycle_through_the_supervisor_goes_to_the_one_above() {
    let mut play = Play::with(TRIO);
    play.send("lead", Draft { verb: Verb::Direct, ..ask("a") }).unwrap();
    play.send("a", Draft { expects: Expects::Reply, ..Draft::new(Verb::Report, "which?") }).unwrap();
    ["a", "lead"].into_iter().for_each(|agent| play.sight(agent, Presence::Idle, false));
    play.wait(SECOND);
    play.reads("chief", &["Deadlock"]);
}

#[test]
fn a_deadlock_that_was_never_cleared_hides_no_later_one() {
    let mut play = Play::with(TRIO);
    ["a", "b"].into_iter().for_each(|agent| play.sight(agent, Presence::Idle, false));
    play.send("a", ask("b")).unwrap();
    play.send("b", ask("a")).unwrap();
    play.wait(SECOND);
    play.send("b", Draft { text: "hello?".into(), ..ask("a") }).unwrap();
    play.wait(SECOND);
    play.reads("lead", &["Deadlock"]);
    play.claim("a", "x").and(play.claim("b", "y")).unwrap();
    play.queue("a", "y");
    play.queue("b", "x");
    play.wait(SECOND);
    play.reads("lead", &["'s claim"]);
}
