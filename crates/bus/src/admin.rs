//! Creating, measuring and trimming topics.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use futures::FutureExt;
use parking_lot::Mutex;
use protocol::{Position, directory_topic, text::some};
use rdkafka::{
    ClientConfig, Offset, TopicPartitionList,
    admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication},
    consumer::{BaseConsumer, Consumer},
    error::{KafkaError, RDKafkaErrorCode},
};
use team::TopicPlan;

use crate::{
    Bus, Settings,
    client::{Detached, Logged, config},
};

pub const PATIENCE: Duration = Duration::from_secs(20);
/// The controller refuses a request that makes more than 10,000 changes.
pub const CHANGES_PER_REQUEST: usize = 500;
/// How long a client stays open for the requests that follow the one it was opened for.
const KEPT_OPEN: Duration = Duration::from_secs(5);

pub type Client = Detached<AdminClient<Logged>>;

pub struct Admin {
    config: ClientConfig,
    /// Open only while there is administering to do, since its thread polls ten times a second.
    client: Mutex<Weak<Client>>,
    /// Holds it open for whoever keeps the ACLs, so that a revocation never depends on logging in anew.
    _held: Option<Arc<Client>>,
    /// Asks for offsets. It fetches nothing, so no question waits behind a fetch.
    probe: Detached<BaseConsumer<Logged>>,
    existing: Mutex<HashSet<String>>,
}

impl Admin {
    pub fn new(settings: &Settings) -> Result<Self> {
        let config = config(settings, &[], &[("allow.auto.create.topics", "false")]);
        let probe = Detached::new(config.create_with_context(Logged).context("the Kafka properties are not usable")?);
        let held = settings.provisions().then(|| open(&config)).transpose()?;
        let client = held.as_ref().map(Arc::downgrade).unwrap_or_default().into();
        Ok(Self { config, client, _held: held, probe, existing: Mutex::default() })
    }

    /// Fails unless a broker answers and takes the login.
    pub async fn reach(settings: &Settings) -> Result<Self> {
        let (admin, topic) = (Self::new(settings)?, directory_topic(&settings.prefix));
        let brokers = settings.kafka.get("bootstrap.servers").map_or("", String::as_str);
        tokio::task::spawn_blocking(move || admin.probe(&topic).map(|()| admin))
            .await?
            .with_context(|| format!("cannot use Kafka at {brokers}"))
    }

    pub fn client(&self) -> Result<Arc<Client>> {
        let mut last = self.client.lock();
        if let Some(client) = last.upgrade() {
            return Ok(client);
        }
        let client = open(&self.config)?;
        *last = Arc::downgrade(&client);
        let kept = client.clone();
        tokio::spawn(tokio::time::sleep(KEPT_OPEN).map(|()| drop(kept)));
        Ok(client)
    }

    fn probe(&self, topic: &str) -> Result<()> {
        let deadline = Instant::now() + PATIENCE / 4;
        while self.probe.fetch_metadata(Some(topic), Duration::from_millis(500)).is_err() {
            let mut errors = std::iter::from_fn(|| self.probe.poll(Duration::from_millis(10))).filter_map(Result::err);
            if errors.any(|error| error.rdkafka_error_code() == Some(RDKafkaErrorCode::Authentication)) {
                bail!("the broker refused the login");
            }
            if Instant::now() > deadline {
                bail!("no broker answers; check the address and security.protocol");
            }
        }
        Ok(())
    }

    /// Retries until each topic has a leader, which a new one lacks for a moment.
    fn offsets(&self, questions: &[(String, Offset)]) -> Result<Vec<(String, i64)>> {
        let deadline = Instant::now() + PATIENCE;
        let ask = || -> Result<_> {
            while self.probe.poll(Duration::ZERO).is_some() {}
            let answer = self.probe.offsets_for_times(partitions(questions.iter().cloned())?, PATIENCE / 4)?;
            let mut offsets = Vec::new();
            for found in answer.elements() {
                found.error()?;
                if let Offset::Offset(offset) = found.offset() {
                    offsets.push((found.topic().to_owned(), offset));
                }
            }
            Ok(offsets)
        };
        loop {
            match ask() {
                Err(_) if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(20)),
                answer => {
                    return answer.with_context(|| {
                        format!("Kafka gave no offsets for {}", some(questions.iter().map(|(topic, _)| topic), 3))
                    });
                }
            }
            // librdkafka remembers for minutes that a topic was unknown, unless it is asked about it outright.
            let _ = questions
                .iter()
                .try_for_each(|(topic, _)| self.probe.fetch_metadata(Some(topic), PATIENCE / 4).map(drop));
        }
    }
}

fn open(config: &ClientConfig) -> Result<Arc<Client>> {
    Ok(Arc::new(Detached::new(config.create_with_context(Logged)?)))
}

fn partitions<S: AsRef<str>>(offsets: impl Iterator<Item = (S, Offset)>) -> Result<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    for (topic, offset) in offsets {
        list.add_partition_offset(topic.as_ref(), 0, offset)?;
    }
    Ok(list)
}

fn options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(PATIENCE)).operation_timeout(Some(PATIENCE))
}

impl Bus {
    pub(crate) async fn blocking<T: Send + 'static>(
        &self,
        call: impl FnOnce(&Admin) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let admin = Arc::clone(&self.admin);
        tokio::task::spawn_blocking(move || call(&admin)).await?
    }

    /// Creates those of the topics that do not exist, if this client may, and returns once all can be used.
    pub async fn create_topics(&self, plans: &[TopicPlan]) -> Result<()> {
        let missing: Vec<_> = plans.iter().filter(|plan| !self.admin.existing.lock().contains(&plan.name)).collect();
        for plans in missing.chunks(CHANGES_PER_REQUEST) {
            if self.settings.provisions() {
                self.request_topics(plans).await?;
            }
            let usable = self.offsets(plans.iter().map(|plan| (plan.name.clone(), Offset::End)).collect()).await?;
            self.admin.existing.lock().extend(usable.into_keys());
        }
        Ok(())
    }

    async fn request_topics(&self, plans: &[&TopicPlan]) -> Result<()> {
        let (largest, mut topics) = (self.settings.limits.record_bytes().to_string(), Vec::new());
        for plan in plans {
            let topic = NewTopic::new(&plan.name, 1, TopicReplication::Fixed(self.settings.replication));
            let settings = plan.retention.settings().into_iter().chain([("max.message.bytes", &*largest)]);
            // A broker's own default of one would confirm a write that a single replica has.
            let settings = settings.chain((self.settings.replication >= 3).then_some(("min.insync.replicas", "2")));
            topics.push(settings.fold(topic, |topic, (key, value)| topic.set(key, value)));
        }
        for outcome in self.admin.client()?.create_topics(&topics, &options()).await? {
            match outcome {
                Ok(_) | Err((_, RDKafkaErrorCode::TopicAlreadyExists)) => {}
                Err((topic, code)) => bail!("cannot create topic {topic}: {code}"),
            }
        }
        Ok(())
    }

    /// Fails if a topic is missing, or would drop records that its plan keeps.
    pub async fn check_topics(&self, plans: &[TopicPlan]) -> Result<()> {
        for plans in plans.chunks(CHANGES_PER_REQUEST) {
            let topics = Vec::from_iter(plans.iter().map(|plan| ResourceSpecifier::Topic(&plan.name)));
            let described = self.admin.client()?.describe_configs(&topics, &options()).await?;
            for (TopicPlan { name, retention }, topic) in plans.iter().zip(described) {
                let topic = topic.ok().filter(|topic| !topic.entries.is_empty());
                let topic =
                    topic.with_context(|| format!("topic {name} does not exist, or its settings may not be read"))?;
                let is_vital = |(key, value): &(&str, &str)| {
                    *value == "-1" || matches!(*key, "cleanup.policy" | "message.timestamp.type")
                };
                for (key, wanted) in retention.settings().into_iter().filter(is_vital) {
                    let found = topic.get(key).and_then(|entry| entry.value.as_deref()).unwrap_or("unset");
                    ensure!(found == wanted, "topic {name} has {key}={found}, and needs {key}={wanted}");
                }
            }
        }
        Ok(())
    }

    /// Each topic's start, end, or first offset at or after a time. A topic with nothing that late is left out.
    pub(crate) async fn offsets(&self, questions: Vec<(String, Offset)>) -> Result<HashMap<String, i64>> {
        self.blocking(move |admin| {
            let answers = questions.chunks(CHANGES_PER_REQUEST).map(|some| admin.offsets(some));
            Ok(answers.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
        })
        .await
    }

    /// The offsets that each topic holds now.
    pub async fn spans(&self, topics: Vec<String>) -> Result<HashMap<String, Range<i64>>> {
        let edges = |edge| self.offsets(topics.iter().map(|topic| (topic.clone(), edge)).collect());
        let (starts, ends) = (edges(Offset::Beginning).await?, edges(Offset::End).await?);
        let span = |topic: String| {
            let (start, end) =
                starts.get(&topic).zip(ends.get(&topic)).with_context(|| format!("{topic} has no offsets"))?;
            Ok((topic, *start..*end))
        };
        topics.into_iter().map(span).collect()
    }

    /// The offset that each topic's next record will get.
    pub async fn ends(&self, topics: impl Iterator<Item = String>) -> Result<HashMap<String, i64>> {
        self.offsets(topics.map(|topic| (topic, Offset::End)).collect()).await
    }

    pub async fn span(&self, topic: &str) -> Result<Range<i64>> {
        Ok(self.spans(vec![topic.to_owned()]).await?[topic].clone())
    }

    /// Deletes each topic's records before its position, in the background. A failure only delays that until next time.
    pub fn trim(&self, positions: impl IntoIterator<Item = (String, Position)>) {
        let positions: Vec<_> = positions.into_iter().filter(|(_, position)| position.next_offset > 0).collect();
        let admin = Arc::clone(&self.admin);
        let trim = async move {
            for positions in positions.chunks(CHANGES_PER_REQUEST) {
                let list = partitions(
                    positions.iter().map(|(topic, position)| (topic, Offset::Offset(position.next_offset))),
                )?;
                let client = admin.client()?;
                let deleted = client.delete_records(&list, &options());
                // A topic that was made anew is shorter than its saved position until its next record is handled.
                let is_harmless =
                    |error: &KafkaError| error.rdkafka_error_code() == Some(RDKafkaErrorCode::OffsetOutOfRange);
                let errors =
                    Vec::from_iter(deleted.await?.elements().iter().filter_map(|partition| partition.error().err()));
                errors.into_iter().find(|error| !is_harmless(error)).map_or(Ok(()), Err)?;
            }
            anyhow::Ok(())
        };
        tokio::spawn(async { trim.await.inspect_err(|error| tracing::warn!(%error, "cannot trim input topics")) });
    }

    /// Waits until a new Kafka user can log in and see `topic`: brokers learn of it a moment after it is made.
    pub async fn await_access(&self, user: &str, password: &str, topic: &str) -> Result<()> {
        let login = [("sasl.username", user), ("sasl.password", password), ("reconnect.backoff.ms", "20")];
        let probe: Detached<BaseConsumer> = Detached::new(config(&self.settings, &[], &login).create()?);
        let topic = topic.to_owned();
        self.blocking(move |_| {
            let deadline = Instant::now() + PATIENCE;
            while Instant::now() < deadline {
                let metadata = probe.fetch_metadata(Some(&topic), Duration::from_secs(1));
                if metadata.is_ok_and(|metadata| metadata.topics().iter().all(|topic| topic.error().is_none())) {
                    return Ok(());
                }
                std::thread::sleep(Duration::from_millis(20));
            }
            bail!("the broker does not let the new user in")
        })
        .await
    }
}
