//! One member that sends far too much.

use std::time::Duration;

use harness::{Run, Stack, eventually, soon};
use protocol::{Action, Cause, Command, Draft, Kind, Source, Verb, api::InboxQuery};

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
    let writer = kafka.lingering_writer(Duration::from_millis(20)).unwrap();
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
async fn a_neighbours_record_overtakes_a_backlog_and_the_backlog_keeps_its_order() {
    const BACKLOG: i64 = 30_000;
    let team = team();
    // Topics that no service reads, so that the test alone sets the pace.
    let (bus, [busy, quiet]) =
        (team.stack.bus().await, ["api", "web"].map(|member| team.topics.inbox(&name(member), Kind::Peer)));
    let (writer, mut reader) =
        (bus.lingering_writer(Duration::from_millis(20)).unwrap(), bus.input_reader::<Command>());
    let record = writer
        .encode(&Command { key: String::new(), action: Action::Send(Draft::new(Verb::Report, "x".repeat(200))) })
        .unwrap();
    bus::all_written((0..BACKLOG).map(|_| writer.send_bytes(&busy, None, &record).unwrap()).collect()).await.unwrap();
    reader.add([(busy, 0), (quiet.clone(), 0)]).unwrap();

    let (mut next, mut written_at, mut read_at) = (0, None, None);
    while next < BACKLOG || read_at.is_none() {
        for read in soon("a batch", reader.next()).await.unwrap() {
            if read.topic == quiet {
                read_at = Some(next);
            } else {
                assert_eq!(read.offset, std::mem::replace(&mut next, read.offset + 1));
            }
        }
        if next > 8000 && written_at.is_none() {
            writer.send_bytes(&quiet, None, &record).unwrap().offset().await.unwrap();
            written_at = Some(next);
        }
        if read_at.is_none() {
            tokio::time::sleep(Duration::from_millis(if written_at.is_some() { 1000 } else { 100 })).await;
        }
    }
    // In one queue it would come after the 10,000 that a consumer fetches ahead.
    let between = read_at.unwrap() - written_at.unwrap();
    assert!(between < 8000, "{between} records came between");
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
    let writer = bus.lingering_writer(Duration::from_millis(20)).unwrap();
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
