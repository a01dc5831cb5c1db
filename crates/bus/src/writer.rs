use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use protocol::{Record, Seq, Trace};
use rdkafka::{
    message::{Header, OwnedHeaders},
    producer::{DeliveryFuture, FutureProducer, FutureRecord, Producer},
};

use crate::{
    Bus,
    client::{Detached, Logged, config},
    codec::Codec,
};

/// Starts the Kafka key of a gateway's record.
pub const SEEN: &str = "sideband-seen ";

/// Appends records in order. It retries for as long as it lives; after a failure that no retry can mend it writes
/// nothing more, so a topic never gets a record without those before it. Dropping it drops what is not yet sent.
pub struct Writer {
    producer: Detached<FutureProducer<Logged>>,
    codec: Arc<Codec>,
}

/// A record on its way to the broker.
pub struct Ack(DeliveryFuture);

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
        let producer = config(&self.settings, &tuning, &required).create_with_context(Logged)?;
        Ok(Writer { producer: Detached::new(producer), codec: self.codec.clone() })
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
        let record = FutureRecord {
            key,
            headers: crate::trace::current().map(header),
            ..FutureRecord::to(topic).partition(0).payload(value)
        };
        self.producer.send_result(record).map(Ack).map_err(|(error, _)| anyhow!("cannot write to {topic}: {error}"))
    }

    /// Fails once the writer has stopped for good.
    pub fn check(&self) -> Result<()> {
        self.producer.client().fatal_error().map_or(Ok(()), |(_, reason)| Err(anyhow!("the writer stopped: {reason}")))
    }
}

impl Ack {
    /// Waits until the record is stored, and gives its offset.
    pub async fn offset(self) -> Result<i64> {
        let delivery = self.0.await.context("the writer was closed")?;
        delivery.map(|delivery| delivery.offset).map_err(|(error, _)| error).context("Kafka did not store a record")
    }
}

pub async fn all_written(acks: Vec<Ack>) -> Result<()> {
    for ack in acks {
        ack.offset().await?;
    }
    Ok(())
}
