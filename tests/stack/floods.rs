//! One member that sends far too much.

use harness::{Run, Stack, eventually, soon};
use protocol::{Action, Cause, Command, Draft, Source, Verb, api::InboxQuery};

use crate::{TEAM, column, name, team};

/// The commands and records that a member's log says were refused, and the lines that it took to say so.
fn refusals(team: &harness::Team, member: &str) -> (usize, usize) {
    let log = team.cli(member, &["log"]).json();
    let lines = column(&log, "event").into_iter().zip(column(&log, "text")).filter(|(event, _)| *event == "refused");
    let counts = Vec::from_iter(lines.map(|(_, text)| text.split(' ').next().unwrap().parse().unwrap_or(1)));
    (counts.iter().sum(), counts.len())
}

#[tokio::test]
async fn a_flood_of_garbage_is_counted_whole_in_a_few_entries_and_its_sender_is_still_heard() {
    const EACH: usize = 15_000;
    let team = team();
    let (api, kafka) = (name("api"), team.kafka("api").await);
    let writer = kafka.lingering_writer(std::time::Duration::from_millis(20)).unwrap();
    for source in [Source::Outbox, Source::Activity] {
        (0..EACH).for_each(|_| drop(writer.send_bytes(&team.topics.source(&api, source), None, b"junk").unwrap()));
    }
    let valid = Command { key: "k".into(), action: Action::Send(Draft::new(Verb::Tell, "valid").to("web")) };
    writer.send(&team.topics.source(&api, Source::Outbox), &valid).unwrap();
    assert_eq!(column(&team.cli("web", &["inbox", "--wait", "90"]).json(), "text"), ["valid"]);

    let (_, lines) =
        eventually("every count", async || Some(refusals(&team, "api")).filter(|(count, _)| *count >= 2 * EACH)).await;
    assert_eq!(refusals(&team, "api").0, 2 * EACH);
    let letters = team.stack.bus().await.span(&team.topics.dead_letters()).await.unwrap().end;
    assert!(lines < EACH / 10 && letters < EACH as i64 / 10, "{lines} lines and {letters} dead letters");
}

#[tokio::test]
async fn another_members_command_overtakes_a_backlog_and_the_backlog_keeps_its_order() {
    const BACKLOG: usize = 20_000;
    let stack = Stack::start(&["--without", "router"]);
    let router = stack.serve(&["router"]);
    let team = stack.team(TEAM);
    let (kafka, lead, web) = (team.kafka("api").await, team.client("lead"), team.client("web"));
    let writer = kafka.lingering_writer(std::time::Duration::from_millis(20)).unwrap();
    let mut mail = web.subscribe(0).await.unwrap();
    router.signal(harness::Signal::SIGSTOP);
    let tell = |number: usize| Command {
        key: String::new(),
        action: Action::Send(Draft::new(Verb::Tell, format!("n{number}")).to("web")),
    };
    let acks = (0..BACKLOG)
        .map(|number| writer.send(&team.topics.source(&name("api"), Source::Outbox), &tell(number)).unwrap());
    bus::all_written(acks.collect()).await.unwrap();
    router.signal(harness::Signal::SIGCONT);

    let mut overtaking = None;
    for number in 0..BACKLOG {
        let message = soon("the backlog", mail.next()).await.unwrap();
        assert_eq!(message.text, format!("n{number}"));
        if number == 3000 {
            overtaking = Some((message.id, lead.send(&Draft::new(Verb::Report, "mine")).await.unwrap()));
        }
    }
    let (sent_after, id) = overtaking.unwrap();
    // In one queue it would come after the 10,000 that a consumer fetches ahead.
    assert!(id - sent_after < 9000, "{} entries came between", id - sent_after);
}

#[tokio::test]
async fn past_its_rate_a_request_is_refused_by_name_and_a_socket_is_only_slowed() {
    let team = Stack::shared().team(&format!("{TEAM}limits: {{commands_per_second: 1, command_burst: 3}}"));
    let (api, tell) = (team.client("api"), |text: String| Draft::new(Verb::Tell, text).to("web"));
    let early = api.send_once("early", &Draft::new(Verb::Report, "early")).await.unwrap().id;
    let (pipeline, mut sent) = (api.pipeline().await.unwrap(), Vec::new());
    for number in 0..8 {
        sent.push(pipeline.submit(Action::Send(tell(format!("n{number}")))).await);
    }
    soon("every verdict", futures::future::try_join_all(sent)).await.unwrap();
    let refusal = eventually("a refusal", async || api.send(&tell("more".into())).await.err()).await;
    assert!(refusal.code == Cause::RateLimited && refusal.message.contains("commands_per_second (1)"), "{refusal}");
    assert_eq!(api.send_once("early", &tell("n".into())).await.unwrap().id, early, "a retry still gets its verdict");
    team.cli("web", &["report", "others are not held back"]).ok();
    soon("the last verdict", pipeline.submit(Action::Send(tell("last".into()))).await).await.unwrap();
    let mail = team.client("web").peek(&InboxQuery::default()).await.unwrap().messages;
    assert!(mail[..8].iter().enumerate().all(|(number, message)| message.text == format!("n{number}")));
    assert_eq!(mail.last().unwrap().text, "last");
}

#[tokio::test]
async fn a_copy_held_up_for_longer_than_its_key_is_remembered_does_not_take_effect_again() {
    let team = team();
    let (bus, outbox) = (team.stack.bus().await, team.topics.source(&name("api"), Source::Outbox));
    let writer = bus.lingering_writer(std::time::Duration::from_millis(20)).unwrap();
    let tell = |key: &str| {
        writer
            .encode(&Command { key: key.into(), action: Action::Send(Draft::new(Verb::Tell, key).to("web")) })
            .unwrap()
    };
    writer.send_after(1, &outbox, &tell("once")).unwrap();
    for number in 0..20_001 {
        let nothing = Action::MarkShown(protocol::MarkShown { ids: Vec::new() });
        writer.send(&outbox, &Command { key: number.to_string(), action: nothing }).unwrap();
    }
    writer.send_after(1, &outbox, &tell("once")).unwrap();
    writer.send_bytes(&outbox, None, &tell("last")).unwrap();
    let mail = crate::mail_with(&team, "web", "last").await;
    assert_eq!(column(&mail.into(), "text"), ["once", "last"]);
}
