//! Kafka's floor: a relay that only copies bytes, over topics with the same settings as a team's.
//!
//! Two hops are outbox and journal, as through a gateway. Three add the inbox, as straight on Kafka.

use std::{
    env, fs,
    path::Path,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use anyhow::{Result, anyhow};
use harness::{Process, Stack};
use rdkafka::{
    ClientConfig, Message, Offset, TopicPartitionList,
    admin::{AdminClient, AdminOptions, AlterConfig, ResourceSpecifier},
    consumer::{BaseConsumer, Consumer},
    producer::{BaseRecord, DefaultProducerContext, ThreadedProducer},
};
use team::{Access, Grant, Resource, Retention, TopicPlan};

use crate::load::{Arrivals, Load, MEMBERS};

type Producer = ThreadedProducer<DefaultProducerContext>;

pub const JOURNAL: &str = "floor.journal";

/// Each has its own, as members do, since the broker's quota is for a user.
fn user(member: usize) -> String {
    format!("floor-agent-{member}")
}

fn outbox(member: usize) -> String {
    format!("floor.outbox.{member}")
}

fn inbox(member: usize) -> String {
    format!("floor.inbox.{member}")
}

fn config(file: &Path) -> Result<ClientConfig> {
    Ok(harness::properties(&fs::read_to_string(file)?).into_iter().collect())
}

fn producer(config: &ClientConfig) -> Result<Producer> {
    let mut config = config.clone();
    config.set("enable.idempotence", "true").set("linger.ms", "0").set("queue.buffering.max.messages", "1000000");
    Ok(config.create()?)
}

/// A consumer of all that is written to `topics` from now on.
fn consumer(config: &ClientConfig, topics: impl IntoIterator<Item = String>) -> Result<BaseConsumer> {
    let mut config = config.clone();
    config.set("group.id", "floor").set("enable.auto.commit", "false").set("fetch.queue.backoff.ms", "5");
    let consumer: BaseConsumer = config.create()?;
    let mut assignment = TopicPartitionList::new();
    for topic in topics {
        let (_, end) = consumer.fetch_watermarks(&topic, 0, Duration::from_secs(10))?;
        assignment.add_partition_offset(&topic, 0, Offset::Offset(end))?;
    }
    consumer.assign(&assignment)?;
    Ok(consumer)
}

/// The record's key is its recipient's inbox.
fn produce(producer: &Producer, topic: &str, key: &[u8], value: &[u8]) -> Result<()> {
    producer.send(BaseRecord::to(topic).partition(0).key(key).payload(value)).map_err(|(error, _)| anyhow!(error))
}

pub fn relay(kafka_config: &Path, copy_to_inboxes: bool) -> Result<()> {
    let config = config(kafka_config)?;
    let copy = |from: BaseConsumer, to: fn(&[u8]) -> Result<&str>| {
        let producer = producer(&config)?;
        from.iter().try_for_each(|message| {
            let message = message?;
            let key = message.key().unwrap_or_default();
            produce(&producer, to(key)?, key, message.payload().unwrap_or_default())
        })
    };
    let outboxes = consumer(&config, (0..MEMBERS).map(outbox))?;
    let journal = copy_to_inboxes.then(|| consumer(&config, [JOURNAL.to_owned()])).transpose()?;
    println!("relaying");
    thread::scope(|scope| {
        journal
            .map(|journal| scope.spawn(|| copy(journal, |key| Ok(str::from_utf8(key)?)).expect("copying to inboxes")));
        copy(outboxes, |_| Ok(JOURNAL))
    })
}

pub async fn create_topics(stack: &Stack) -> Result<()> {
    let members = (0..MEMBERS)
        .flat_map(|member| [(outbox(member), Retention::UntilHandled), (inbox(member), Retention::Forever)]);
    let topics =
        members.chain([(JOURNAL.into(), Retention::Journal)]).map(|(name, retention)| TopicPlan { name, retention });
    let bus = stack.bus().await;
    bus.create_topics(&topics.collect::<Vec<_>>()).await?;
    let password = stack.setting("admin_token");
    for member in 0..MEMBERS {
        let user = user(member);
        bus.set_user(&user, Some(&password)).await?;
        let grants = [
            (Access::Write, Resource::TopicPrefix(outbox(member))),
            (Access::Read, Resource::TopicPrefix(inbox(member))),
            (Access::Read, Resource::Group("floor".into())),
        ];
        bus.grant(grants.map(|(access, resource)| Grant { user: user.clone(), access, resource }).into()).await?;
        bus.await_access(&user, &password, &inbox(member)).await?;
    }
    Ok(())
}

/// Stops the relay and the receivers when dropped.
struct Running {
    _relay: Process,
    stop: Arc<AtomicBool>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
    }
}

/// With two hops one client stands for the gateway. With three, each member has its own, under ACLs.
pub async fn connect(stack: &Stack, three_hops: bool, count: usize) -> Result<Load> {
    let (file, arrivals) = (stack.setting("kafka_config"), Arrivals::for_messages(count));
    let mut relay = Command::new(env::current_exe()?);
    let relay = Process::spawn(relay.args(["relay", &file]).args(three_hops.then_some("--copy-to-inboxes")));
    relay.says("relaying").await;

    let mut config = config(file.as_ref())?;
    let topics = if three_hops { (0..MEMBERS).map(inbox).collect() } else { vec![JOURNAL.to_owned()] };
    let (running, mut producers) = (Running { _relay: relay, stop: Arc::default() }, Vec::new());
    for (member, topic) in topics.into_iter().enumerate() {
        if three_hops {
            config.set("sasl.username", user(member)).set("sasl.password", stack.setting("admin_token"));
        }
        producers.push(producer(&config)?);
        let (consumer, stop, arrivals) = (consumer(&config, [topic])?, running.stop.clone(), arrivals.clone());
        thread::spawn(move || {
            while !stop.load(Relaxed) {
                if let Some(Ok(message)) = consumer.poll(Duration::from_millis(200)) {
                    arrivals.record(message.payload().unwrap_or_default());
                }
            }
        });
    }
    let send = move |turn: usize, text: String| {
        let (_running, from) = (&running, turn % MEMBERS);
        produce(
            &producers[from % producers.len()],
            &outbox(from),
            inbox((from + 1) % MEMBERS).as_bytes(),
            text.as_bytes(),
        )
    };
    Ok(Load::new(Box::new(send), arrivals))
}

/// Turns the flush after every write on or off, for topics that were made as journals.
pub async fn set_flushing(stack: &Stack, journals: &[String], flushes: bool) -> Result<()> {
    let admin: AdminClient<_> = config(stack.setting("kafka_config").as_ref())?.create()?;
    let settings = if flushes { Retention::Journal } else { Retention::Forever }.settings();
    let change = |topic| {
        let bare = AlterConfig::new(ResourceSpecifier::Topic(topic));
        settings.iter().fold(bare, |change, (key, value)| change.set(key, value))
    };
    let changes = Vec::from_iter(journals.iter().map(String::as_str).map(change));
    for outcome in admin.alter_configs(&changes, &AdminOptions::new()).await? {
        outcome.map_err(|(topic, code)| anyhow!("cannot change {topic:?}: {code}"))?;
    }
    Ok(())
}
