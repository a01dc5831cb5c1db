use super::*;

const TRIO: &str =
    "agents: [{name: a, channels: [ops]}, {name: b, channels: [ops]}, {name: c, channels: [ops]}]\nchannels: [ops]";

/// Each agent answers all its mail, until there is none or `most` have been sent. Gives how many were, and the alerts.
fn converse(first: Draft, most: usize, answer: impl Fn(&str, &Message, usize) -> Draft) -> (usize, usize) {
    let (mut play, mut sent) = (Play::with(TRIO), 1);
    play.send("a", first).unwrap();
    while sent < most && ["a", "b", "c"].iter().any(|agent| !play.unread(agent).is_empty()) {
        for (agent, next) in [("b", "c"), ("c", "a"), ("a", "b")] {
            for message in play.read(agent) {
                sent += usize::from(play.attempt(agent, Action::Send(answer(next, &message, sent))).is_ok());
            }
        }
    }
    (sent, play.unread("owner").len())
}

#[test]
fn notices_that_answer_notices_are_cut_with_one_alert_to_a_human() {
    let tell = |to: &str, text: String| Draft::new(Verb::Tell, text).to(to);
    let start = || tell("b", "the build failed".into());
    for (sent, alerts) in [
        converse(start(), 1000, |next, last, count| {
            tell(next, format!("Delivery of {} from {} failed, try {count}", last.id, last.from))
        }),
        converse(start(), 1000, |_, last, _| {
            Draft::reply(last.id, format!("Auto-reply to {}: {:.40}", last.id, "I am away"))
        }),
        converse(start(), 1000, |_, last, _| Draft::reply(last.id, format!("Re: {}", last.text))),
        converse(start(), 1000, |next, _, count| Draft::new(Verb::Alert, format!("word{count}")).to(next)),
        converse(Draft::post("ops", "error"), 1000, |_, last, _| Draft::post("ops", format!("Error in {}", last.id))),
    ] {
        assert!(sent < 80 && alerts == 1, "{sent} messages, {alerts} alerts");
    }
}

#[test]
fn a_long_conversation_goes_on() {
    let debugging = |_: &str, last: &Message, count: usize| {
        Draft::reply(last.id, format!("t{count} {}", ["tests fail", "fixed the error"][count % 2]))
    };
    assert_eq!(converse(Draft::new(Verb::Tell, "help").to("b"), 25, debugging).1, 0);
    let start = || Draft::new(Verb::Tell, "let us begin").to("b");
    for (sent, alerts) in [
        converse(start(), 500, |_, last, count| Draft::reply(last.id, format!("step {} is done", count * 7919))),
        converse(start(), 500, |_, last, count| {
            Draft::reply(last.id, if count % 2 == 0 { "ok".into() } else { format!("try x{count}") })
        }),
        converse(start(), 500, |_, last, count| {
            Draft::reply(last.id, format!("test_{count} {}", ["fails", "is fixed"][count % 2]))
        }),
    ] {
        assert!(sent >= 500 && alerts == 0, "{sent} messages, {alerts} alerts");
    }
}
