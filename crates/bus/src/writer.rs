use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use parking_lot::{MappedRwLockReadGuard, RwLock, RwLockReadGuard};
use protocol::{Record, Seq, Trace};
use rdkafka::{
    ClientConfig,
    error::KafkaResult,
    message::{Header, OwnedHeaders},
    producer::BaseRecord,
};
use tokio::sync::oneshot;

use crate::{Bus, client::config, codec::Codec, producer::Producer};

/// Starts the Kafka key of a gateway's record.
pub const SEEN: &str = "sideband-seen ";

/// A producer looks at each of its topics for every request, so one for thousands spends most of its time on that.
const TOPICS_PER_PRODUCER: usize = 200;

/// Appends records to each topic in order. It retries for as long as it lives; after a failure that no retry can mend, a
/// topic gets nothing more, and so never a record without those before it. Dropping it drops what is not yet sent.
/// It is made and used within a Tokio runtime, on which its acknowledgements arrive.
pub struct Writer {
    config: ClientConfig,
    producers: RwLock<Producers>,
    codec: Arc<Codec>,
}

struct Producers {
    all: Vec<Producer>,
    /// A topic stays with one, which is what keeps its order.
    of_topic: HashMap<String, usize>,
}

/// A record on its way to the broker.
pub struct Ack(oneshot::Receiver<KafkaResult<i64>>);

impl Bus {
    pub fn writer(&self) -> Result<Writer> {
        self.lingering_writer(Duration::ZERO)
    }

    /// A writer that holds records back for `linger`, to send more at once.
    pub fn lingering_writer(&self, linger: Duration) -> Result<Writer> {
        let (linger, largest) = (linger.as_millis().to_string(), self.settings.limits.record_bytes().to_string());
        let tuning = [("linger.ms", &*linger), ("queue.buffering.max.messages", "1000000")];
        let required = [
            ("acks", "all"),
            ("enable.idempotence", "true"),
            ("enable.gapless.guarantee", "true"),
            ("message.timeout.ms", "0"),
            ("message.max.bytes", &largest),
            ("allow.auto.create.topics", "false"),
        ];
        let config = config(&self.settings, &tuning, &required);
        let producers = Producers { all: vec![Producer::new(&config)?], of_topic: HashMap::new() };
        Ok(Writer { config, producers: producers.into(), codec: self.codec.clone() })
    }
}

impl Writer {
    pub fn send<T: Record>(&self, topic: &str, record: &T) -> Result<Ack> {
        self.send_bytes(topic, None, &self.encode(record)?)
    }

    pub fn send_keyed<T: Record>(&self, topic: &str, key: &str, record: &T) -> Result<Ack> {
        self.send_bytes(topic, Some(key), &self.encode(record)?)
    }

    pub fn encode<T: Record>(&self, record: &T) -> Result<Vec<u8>> {
        self.codec.encode(record)
    }

    /// Says with the record which entry was the last when it was queued.
    pub fn send_after(&self, seen: Seq, topic: &str, value: &[u8]) -> Result<Ack> {
        self.send_bytes(topic, Some(&format!("{SEEN}{seen}")), value)
    }

    pub fn send_bytes(&self, topic: &str, key: Option<&str>, value: &[u8]) -> Result<Ack> {
        let header =
            |trace: Trace| OwnedHeaders::new().insert(Header { key: Trace::HEADER, value: Some(&trace.to_string()) });
        let (report, ack) = oneshot::channel();
        let record = BaseRecord {
            key,
            headers: crate::trace::current().map(header),
            ..BaseRecord::with_opaque_to(topic, Box::new(report)).partition(0).payload(value)
        };
        self.producer_of(topic)?.send(record).map_err(|error| anyhow!("cannot write to {topic}: {error}"))?;
        Ok(Ack(ack))
    }

    fn producer_of(&self, topic: &str) -> Result<MappedRwLockReadGuard<'_, Producer>> {
        loop {
            match RwLockReadGuard::try_map(self.producers.read(), |known| Some(&known.all[*known.of_topic.get(topic)?]))
            {
                Ok(producer) => return Ok(producer),
                Err(reading) => drop(reading),
            }
            let Producers { all, of_topic } = &mut *self.producers.write();
            let newest = of_topic.len() / TOPICS_PER_PRODUCER;
            if newest == all.len() {
                all.push(Producer::new(&self.config)?);
            }
            of_topic.entry(topic.to_owned()).or_insert(newest);
        }
    }

    /// Fails once the writer has stopped for good.
    pub fn check(&self) -> Result<()> {
        let failure = self.producers.read().all.iter().find_map(Producer::failure);
        failure.map_or(Ok(()), |reason| Err(anyhow!("the writer stopped: {reason}")))
    }
}

impl Ack {
    /// Waits until the record is stored, and gives its offset.
    pub async fn offset(self) -> Result<i64> {
        self.0.await.context("the writer was closed")?.context("Kafka did not store a record")
    }
}

pub async fn all_written(acks: Vec<Ack>) -> Result<()> {
    for ack in acks {
        ack.offset().await?;
    }
    Ok(())
}
