//! Members that use Kafka directly.

use std::process::Command as Program;

use bus::Bus;
use harness::{PATIENCE, Process, Run, eventually, soon};
use protocol::{Action, Cause, Command, DeadLetter, Delivery, Draft, Kind, Receipt, Record, Source, Stage, Verb};
use rdkafka::{
    ClientConfig, Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer},
    error::RDKafkaErrorCode::{self, TopicAuthorizationFailed},
    producer::{FutureProducer, FutureRecord},
};
use serde_json::json;

use crate::{TEAM, column, example, name, team};

/// The first `count` records of a topic, or more.
pub async fn read<T: Record>(bus: &Bus, topic: String, count: usize) -> Vec<T> {
    let (mut records, mut reader) = bus.history(&topic).await.unwrap();
    while records.len() < count {
        records.extend(soon(&topic, reader.next()).await.unwrap().into_iter().map(|read| read.trusted().unwrap()));
    }
    records
}

pub fn stock(settings: &bus::Settings) -> ClientConfig {
    settings.kafka.clone().into_iter().collect()
}

/// Whether the broker lets a producer write to a topic. Any failure but its ACL's is a panic.
pub async fn may_write(producer: &FutureProducer, topic: &str) -> bool {
    let sent = soon(topic, producer.send(FutureRecord::<(), _>::to(topic).payload("x"), PATIENCE)).await;
    sent.inspect_err(|(error, _)| assert_eq!(error.rdkafka_error_code(), Some(TopicAuthorizationFailed))).is_ok()
}

pub fn may_read(settings: &bus::Settings, topic: &str) -> bool {
    let consumer: BaseConsumer = stock(settings).set("enable.partition.eof", "true").create().unwrap();
    if let Some(error) = consumer.fetch_metadata(Some(topic), PATIENCE).unwrap().topics()[0].error() {
        assert_eq!(RDKafkaErrorCode::from(error), TopicAuthorizationFailed);
        return false;
    }
    let mut assignment = TopicPartitionList::new();
    assignment.add_partition_offset(topic, 0, Offset::Offset(0)).unwrap();
    consumer.assign(&assignment).unwrap();
    let code = consumer.poll(PATIENCE).expect(topic).err().and_then(|error| error.rdkafka_error_code());
    code != Some(TopicAuthorizationFailed)
}

#[tokio::test]
async fn the_python_example_needs_only_its_credential() {
    let team = team();
    let properties = team.stack.write("api.properties", team.admin(&["token", "api", "--kafka"]).ok());
    let question = team.cli("web", &["tell", "api", "还在吗?", "--ask"]).json()["id"].to_string();
    let note = team.cli("pat", &["pair", "api", "be brief"]).json()["id"].to_string();
    let agent = Process::spawn(
        Program::new(harness::installed("venv/bin/python")).args([example("kafka_agent.py"), properties]),
    );

    let wait = ["inbox", "--wait", "90"];
    assert_eq!(column(&team.cli("lead", &wait).json(), "text"), ["api is listening on Kafka"]);
    let answer = &team.cli("web", &wait).json()[0];
    assert_eq!((&answer["text"], answer["reply_to"].to_string()), (&json!("api read: 还在吗?"), question));
    let shown = async || (team.cli("pat", &["receipts", &note]).json()[0]["stage"] == "shown").then_some(());
    eventually("the note to be shown", shown).await;
    let listed =
        async || (team.cli("lead", &["board"]).json()[0]["current_goal"] == "Answer every question").then_some(());
    eventually("the agent's status", listed).await;
    agent.says(r#""stage": "shown", "by": "lead""#).await;
}

#[tokio::test]
async fn the_broker_holds_a_member_to_its_own_topics() {
    let team =
        harness::Stack::shared().team(&TEAM.replace("name: lead", "name: web-lead").replace(": lead", ": web-lead"));
    let (topics, settings) = (&team.topics, team.kafka_settings("web", &[]));
    let producer: FutureProducer = stock(&settings).create().unwrap();
    let (outbox, inbox) = (|of| topics.source(&name(of), Source::Outbox), |of| topics.inbox(&name(of), Kind::Peer));
    for (topic, writes, reads) in [
        (outbox("web"), true, false),
        (inbox("web"), false, true),
        (topics.channel(&name("design")), false, true),
        (topics.board(), false, true),
        (outbox("api"), false, false),
        (inbox("api"), false, false),
        (outbox("web-lead"), false, false),
        (inbox("web-lead"), false, false),
        (topics.channel(&name("secret")), false, false),
        (topics.journal(), false, false),
        (topics.control(), false, false),
        (topics.gateway_answers(), false, false),
    ] {
        assert_eq!((may_write(&producer, &topic).await, may_read(&settings, &topic)), (writes, reads), "{topic}");
    }
    let viewer = stock(&team.kafka_settings("web", &["--read-only"])).create().unwrap();
    assert!(!may_write(&viewer, &outbox("web")).await);

    team.admin(&["revoke", "web"]).ok();
    eventually("the open connection to be refused", async || {
        (!may_write(&producer, &outbox("web")).await).then_some(())
    })
    .await;
    let refusal = format!("{:#}", Bus::probe(&settings).await.unwrap_err());
    assert!(refusal.contains("refused the login"), "{refusal}");
}

#[tokio::test]
async fn garbage_is_dead_lettered_with_a_receipt_while_other_mail_flows() {
    let team = team();
    let (api, kafka) = (name("api"), team.kafka("api").await);
    let (writer, outbox) = (kafka.writer().unwrap(), team.topics.source(&api, Source::Outbox));
    let tell =
        |text: &str| Command { key: text[..5].into(), action: Action::Send(Draft::new(Verb::Tell, text).to("web")) };
    let good = writer.encode(&tell("valid")).unwrap();
    let wrong_record = writer.encode(&protocol::Status::blank(api.clone())).unwrap();
    let garbage = [
        (b"{\"verb\": \"tell\"}".to_vec(), "not Avro"),
        (Vec::new(), "not Avro"),
        (vec![0, 0, 0, 99, 99, 1], "no schema with id"),
        (good[..good.len() - 9].to_vec(), "not a sideband.Command"),
        ([&good[..5], &[0xfe, 0xff, 0xff, 0xff, 0xff, 0x7f]].concat(), "not a sideband.Command"),
        (wrong_record, "not a sideband.Command"),
        (writer.encode(&tell(&"x".repeat(2 << 20))).unwrap(), "max-command-bytes"),
    ];
    for (value, _) in &garbage {
        writer.send_bytes(&outbox, None, value).unwrap();
    }
    writer.send_bytes(&outbox, None, &good).unwrap();
    assert_eq!(column(&team.cli("web", &["inbox", "--wait", "90"]).json(), "text"), ["valid"]);
    writer.send_bytes(&team.topics.source(&api, Source::Activity), None, b"junk").unwrap();

    let count = garbage.len();
    let receipts = read::<Receipt>(&kafka, team.topics.receipts(&api), count + 3).await;
    let letters = read::<DeadLetter>(&team.stack.bus().await, team.topics.dead_letters(), count + 1).await;
    for (offset, (value, cause)) in garbage.iter().enumerate() {
        assert!(receipts[offset].refusal.as_ref().unwrap().message.contains(cause), "{:?}", receipts[offset]);
        assert!(letters[offset].offset == offset as i64 && letters[offset].value == value[..value.len().min(1 << 20)]);
    }
    assert_eq!((&*receipts[count].key, receipts[count].stage), ("valid", Some(Stage::Stored)));
    assert_eq!(receipts[count + 2].refusal.as_ref().unwrap().code, Cause::Unreadable);
    assert_eq!(letters[count].value, b"junk");
}

#[tokio::test]
async fn a_post_is_copied_to_its_channel_with_the_copy_before_it() {
    let team = team();
    let ids = ["one", "two"].map(|text| team.cli("lead", &["post", "design", text]).json()["id"].as_i64().unwrap());
    let copies = read::<Delivery>(&team.kafka("web").await, team.topics.channel(&name("design")), 2).await;
    assert_eq!(
        copies.iter().map(|copy| (copy.previous, copy.message.id)).collect::<Vec<_>>(),
        [(0, ids[0]), (ids[0], ids[1])]
    );
}
