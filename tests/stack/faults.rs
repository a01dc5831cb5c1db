//! Processes killed and frozen under load.

use std::{
    collections::BTreeMap,
    fs,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use client::Client;
use futures::{StreamExt, stream::FuturesOrdered};
use harness::{PATIENCE, Process, Run, Signal, Stack, Team, eventually, soon};
use protocol::{
    Action, Beat, Command, Cursor, Delivery, Draft, Event, JournalRecord, Kind, Receipt, Seq, Source, Stage, Verb,
};
use rdkafka::{
    ClientConfig,
    admin::{AdminClient, AdminOptions},
};
use tokio::task::JoinHandle;

use crate::{TEAM, column, name};

/// `api` tells `web` the numbers from 0 through a gateway, and `pat` does the same straight on Kafka with no keys.
struct Load {
    stop: Arc<AtomicBool>,
    received: Arc<AtomicUsize>,
    /// The id of each of `api`'s messages.
    sender: JoinHandle<Vec<Seq>>,
    receiver: JoinHandle<Vec<Arc<protocol::Message>>>,
}

impl Load {
    async fn start(team: &Team<'_>, url: &str) -> Self {
        let client = |member| Client::new(url, &team.token(member)).unwrap();
        let (pipeline, mut mail) = (client("api").pipeline().await.unwrap(), client("web").subscribe(0).await.unwrap());
        let (direct, outbox) =
            (team.kafka("pat").await.writer().unwrap(), team.topics.source(&name("pat"), Source::Outbox));
        let (stop, received) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicUsize::new(0)));
        let (stopped, counter) = (stop.clone(), received.clone());

        let sender = tokio::spawn(async move {
            let tell = |text: String| Action::Send(Draft::new(Verb::Tell, text).to("web"));
            let mut verdicts = FuturesOrdered::new();
            while !stopped.load(Relaxed) {
                for _ in 0..3 {
                    let action = tell(verdicts.len().to_string());
                    direct.send(&outbox, &Command { key: String::new(), action: action.clone() }).unwrap();
                    verdicts.push_back(pipeline.submit(action).await);
                }
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            let ids = verdicts.map(Result::unwrap).collect().await;
            direct
                .send(&outbox, &Command { key: String::new(), action: tell("end".into()) })
                .unwrap()
                .offset()
                .await
                .unwrap();
            ids
        });
        let receiver = tokio::spawn(async move {
            let mut messages = Vec::new();
            while messages.last().is_none_or(|last: &Arc<protocol::Message>| last.text != "end") {
                messages.push(mail.next().await.unwrap());
                counter.fetch_add(1, Relaxed);
            }
            messages
        });
        Self { stop, received, sender, receiver }
    }

    /// Waits until mail is flowing.
    async fn flows(&self) {
        let goal = self.received.load(Relaxed) + 1500;
        eventually("mail to flow", async || (self.received.load(Relaxed) > goal).then_some(())).await;
    }

    /// Checks that each message is once and in order in what was pushed, in the journal, on the inbox topic and in the
    /// receipts.
    async fn check(self, team: &Team<'_>) {
        self.flows().await;
        self.stop.store(true, Relaxed);
        let accepted = soon("verdicts", self.sender).await.unwrap();
        let pushed = soon("the last message", self.receiver).await.unwrap();
        let from = |sender: &'static str| {
            pushed.iter().filter(move |message| *message.from == *sender && message.text != "end")
        };
        for sender in ["api", "pat"] {
            assert!(
                from(sender).map(|message| message.text.parse::<usize>().unwrap()).eq(0..accepted.len()),
                "from {sender}"
            );
        }
        assert!(from("api").map(|message| message.id).eq(accepted));

        let bus = team.stack.bus().await;
        let (records, _) = bus.history::<JournalRecord>(&team.topics.journal()).await.unwrap();
        let mut cursor = Cursor::default();
        let events = (0..)
            .zip(records)
            .filter_map(|(offset, record)| cursor.admit(offset, 0, record))
            .flat_map(|entry| entry.events);
        let journalled = events.filter_map(|event| if let Event::Sent(message) = event { Some(message) } else { None });
        assert!(journalled.eq(pushed.iter().cloned()), "the journal differs from what was pushed");

        let ids: Vec<_> = pushed.iter().map(|message| message.id).collect();
        let last = *ids.last().unwrap();
        let inbox = team.topics.inbox(&name("web"), Kind::Peer);
        assert!(
            copies(&bus, &inbox, last, |copy: &Delivery| (copy.previous, copy.message.id)).await.into_keys().eq(ids)
        );
        let receipts = team.topics.receipts(&name("pat"));
        let receipts = copies(&bus, &receipts, last, |receipt: &Receipt| (receipt.previous, receipt.seq)).await;
        let stored = receipts.values().filter(|receipt| receipt.stage == Some(Stage::Stored) && receipt.seq < last);
        assert!(stored.map(|receipt| receipt.seq).eq(from("pat").map(|message| message.id)));
    }
}

/// A topic of copies up to `last`, read by the documented rule: skip repeats, and never meet a gap.
async fn copies<T: protocol::Record>(
    bus: &bus::Bus,
    topic: &str,
    last: Seq,
    link: fn(&T) -> (Seq, Seq),
) -> BTreeMap<Seq, T> {
    let mut reader = bus.reader::<T>();
    reader.add([(topic.to_owned(), 0)]).unwrap();
    let (mut highest, mut copies) = (0, BTreeMap::new());
    while highest < last {
        for copy in soon(topic, reader.next()).await.unwrap().into_iter().map(|read| read.trusted().unwrap()) {
            let (previous, seq) = link(&copy);
            assert!(previous <= highest, "a gap before {seq} on {topic}");
            if seq > highest {
                highest = seq;
                copies.insert(seq, copy);
            }
        }
    }
    copies
}

async fn standby(stack: &Stack) -> Process {
    let router = stack.serve(&["router"]);
    router.says("standing by").await;
    router
}

#[tokio::test(flavor = "multi_thread")]
async fn routers_killed_and_frozen_lose_nothing_and_repeat_nothing() {
    let stack = Stack::start(&["--without", "router"]);
    let first = stack.serve(&["router"]);
    let team = stack.team(TEAM);
    let load = Load::start(&team, &stack.url()).await;
    let second = standby(&stack).await;
    load.flows().await;

    first.signal(Signal::SIGKILL);
    second.says("took over").await;
    let third = standby(&stack).await;
    load.flows().await;

    second.signal(Signal::SIGSTOP);
    third.says("took over").await;
    load.flows().await;
    second.signal(Signal::SIGCONT);
    second.says("another router took over").await;
    load.flows().await;

    // A router that is stopped leaves a snapshot, and one that starts alone recovers from it.
    drop(second);
    third.signal(Signal::SIGTERM);
    let store = store::Store::connect(&stack.setting("postgres_url")).await.unwrap();
    let mut third = third;
    assert!(third.child.wait().unwrap().success());
    assert!(store.snapshot(&team.topics, bus::Replica::FORMAT).await.unwrap().is_some());
    let fourth = stack.serve(&["router"]);
    fourth.says("took over").await;
    assert!(!fourth.output().contains("snapshot_seq=0") && !fourth.output().contains("replaying"));
    load.flows().await;

    // A damaged snapshot only costs a replay.
    drop(fourth);
    store.save_snapshot(&team.topics, bus::Replica::FORMAT, b"{damaged").await.unwrap();
    let fifth = stack.serve(&["router"]);
    fifth.says("replaying the whole journal").await;
    load.check(&team).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_gateway_and_the_broker_killed_lose_nothing_and_repeat_nothing() {
    let stack = Stack::start(&[]);
    let team = stack.team(TEAM);
    let address = format!("127.0.0.1:{}", Stack::unused_port());
    let url = format!("http://{address}");
    let start_gateway = async || {
        let gateway = stack.serve(&["gateway", "--listen", &address]);
        eventually("the gateway", async || Client::new(&url, "").unwrap().ready().await.ok()).await;
        gateway
    };
    let mut gateway = start_gateway().await;
    let load = Load::start(&team, &url).await;
    for _ in 0..2 {
        load.flows().await;
        drop(gateway);
        gateway = start_gateway().await;
    }
    load.flows().await;
    let broker = stack.pid("kafka");
    stack.signal("kafka", Signal::SIGKILL);
    load.flows().await;
    load.check(&team).await;
    assert_ne!(stack.pid("kafka"), broker);

    // Cut off from Kafka, a gateway stops answering from old state.
    stack.signal("kafka", Signal::SIGSTOP);
    eventually("the gateway to be unready", async || stack.admin_client().ready().await.err()).await;
    team.cli("web", &["inbox", "--peek"]).refused("cut off from Kafka");
    stack.signal("kafka", Signal::SIGCONT);
    eventually("the gateway to be ready", async || stack.admin_client().ready().await.ok()).await;
}

#[tokio::test]
async fn an_outage_of_the_registry_delays_a_record_and_never_dead_letters_it() {
    let stack = Stack::start(&["--without", "router,encoder"]);
    let router = stack.serve(&["router"]);
    let team = stack.team(TEAM);
    let outbox = team.topics.source(&name("api"), Source::Outbox);
    let (writer, bus) = (team.kafka("api").await.writer().unwrap(), stack.bus().await);
    // The same schema with other docs has another id, which the router has not met.
    let schema = <Command as protocol::Record>::SCHEMA.replace("The topic is the sender.", "Mine.");
    let register = reqwest::Client::new().post(format!("{}/registry/subjects/{outbox}-value/versions", stack.url()));
    let registered =
        register.bearer_auth(team.token("api")).json(&serde_json::json!({ "schema": schema })).send().await;
    let id = registered.unwrap().json::<serde_json::Value>().await.unwrap()["id"].as_u64().unwrap() as u32;
    let mut value =
        writer.encode(&Command { key: String::new(), action: Action::Send(Draft::new(Verb::Report, "late")) }).unwrap();
    value[1..5].copy_from_slice(&id.to_be_bytes());

    stack.signal("sideband", Signal::SIGSTOP);
    writer.send_bytes(&outbox, None, &value).unwrap();
    router.says("waiting for the schema registry").await;
    stack.signal("sideband", Signal::SIGCONT);
    eventually("the gateway", async || stack.admin_client().ready().await.ok()).await;
    assert_eq!(column(&team.cli("lead", &["inbox", "--wait", "90"]).json(), "text"), ["late"]);
    assert!(bus.span(&team.topics.dead_letters()).await.unwrap().is_empty());
}

/// A power cut can take the unflushed end of a topic, after which its offsets are given out again.
#[tokio::test]
async fn topics_that_lost_their_records_skip_no_command_and_get_their_copies_again() {
    let stack = Stack::start(&["--without", "router,encoder"]);
    let router = stack.serve(&["router"]);
    let team = stack.team(TEAM);
    let (bus, outbox) = (stack.bus().await, team.topics.source(&name("api"), Source::Outbox));
    let inbox = team.topics.inbox(&name("web"), Kind::Peer);
    for text in ["one", "two"] {
        team.cli("api", &["tell", "web", text]).ok();
    }
    let reported = async || {
        Some(bus.history::<Beat>(&team.topics.routers()).await.unwrap().0.pop()?).filter(|beat| beat.copied.seq >= 4)
    };
    eventually("the copies to be reported", reported).await;
    drop(router);

    let admin: AdminClient<_> = stack.bus_settings().kafka.into_iter().collect::<ClientConfig>().create().unwrap();
    admin.delete_topics(&[&outbox, &inbox], &AdminOptions::new().operation_timeout(Some(PATIENCE))).await.unwrap();
    let plan = team::Plan::of_roster(&team::file::parse(TEAM, &Default::default()).unwrap().1, &team.topics);
    let bus = stack.bus().await;
    bus.create_topics(&plan.topics).await.unwrap();
    let writer = bus.writer().unwrap();
    for text in ["three", "four", "five"] {
        let action = Action::Send(Draft::new(Verb::Tell, text).to("web"));
        writer.send(&outbox, &Command { key: String::new(), action }).unwrap().offset().await.unwrap();
    }

    let _router = stack.serve(&["router"]);
    let copies = crate::kafka::read::<Delivery>(&bus, inbox, 5).await;
    assert_eq!(
        copies.iter().map(|copy| &copy.message.text).collect::<Vec<_>>(),
        ["one", "two", "three", "four", "five"]
    );
}

/// Only the journal is flushed, so a power cut can end every other log of the team anywhere.
#[tokio::test]
async fn a_single_broker_whose_unflushed_logs_are_cut_short_loses_no_mail_and_repeats_none() {
    let stack = Stack::start(&["--without", "encoder,indexer"]);
    let team = stack.team(TEAM);
    let (api, texts) = (team.client("api"), Vec::from_iter((0..60).map(|number| format!("Message {number}"))));
    let send = async |texts: &[String]| {
        for text in texts {
            api.send(&Draft::new(Verb::Tell, text).to("web")).await.unwrap();
        }
    };
    let inbox = team.topics.inbox(&name("web"), Kind::Peer);
    send(&texts[..40]).await;
    crate::kafka::read::<Delivery>(&stack.bus().await, inbox.clone(), 40).await;
    for process in ["sideband", "kafka"] {
        stack.signal(process, Signal::SIGKILL);
    }
    stack.admin(&["down"]).ok();

    let (mut lost, journal) = (0, team.topics.journal());
    for folder in fs::read_dir(stack.dir.join("kafka/data")).unwrap().map(Result::unwrap) {
        let topic = folder.file_name().into_string().unwrap();
        if topic.starts_with(team.topics.root()) && !topic.starts_with(&journal) {
            let log = fs::File::options().write(true).open(folder.path().join(format!("{:020}.log", 0))).unwrap();
            let length = log.metadata().unwrap().len();
            log.set_len(length * 3 / 7).unwrap();
            lost += length - length * 3 / 7;
        }
    }
    assert!(lost > 0);

    stack.up(&[]);
    send(&texts[40..]).await;
    assert_eq!(column(&team.cli("web", &["inbox", "--peek"]).json(), "text"), texts);
    let copies = crate::kafka::read::<Delivery>(&stack.bus().await, inbox, texts.len()).await;
    assert_eq!(Vec::from_iter(copies.iter().map(|copy| copy.message.text.clone())), texts);
}
