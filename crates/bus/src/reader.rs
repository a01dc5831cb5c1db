//! The one Kafka consume loop.

use std::{collections::HashMap, ops::Range, sync::Arc};

use anyhow::{Result, bail};
use futures::{
    FutureExt, StreamExt,
    stream::{self, BoxStream, SelectAll},
};
use protocol::{Cause, Millis, Position, Record, Refusal, Seq, Trace, services_group};
use rdkafka::{
    Message, Offset, TopicPartitionList,
    consumer::{Consumer, StreamConsumer},
    error::{KafkaError, RDKafkaErrorCode},
    message::BorrowedMessage,
};

use crate::{
    Bus,
    client::{Detached, Logged, config},
    lanes::{Lanes, Move},
    writer::SEEN,
};

/// Each fetch lists every topic of its consumer, so one consumer for hundreds is many times slower.
const TOPICS_PER_CONSUMER: usize = 16;
/// How long a fetch waits for a record. A topic added to a running consumer waits as long for its first fetch.
const FETCH_MS: &str = "300";
/// For a consumer that starts with all of its topics. Empty fetches are most of what an idle team costs.
const LONG_FETCH_MS: &str = "1000";
const BATCH_RECORDS: usize = 512;
const BATCH_BYTES: usize = 1 << 20;

type Fetched<T> = (Vec<Read<T>>, bool);
type SharedConsumer = Arc<Detached<StreamConsumer<Logged>>>;

/// Reads any number of topics from given offsets, each in order.
pub struct Reader<T> {
    bus: Bus,
    largest: usize,
    /// Each topic's usual consumer.
    topics: HashMap<String, SharedConsumer>,
    /// The consumer that takes the next topic.
    newest: Option<SharedConsumer>,
    /// Only for topics that members write.
    lanes: Option<Lanes>,
    busy: Option<SharedConsumer>,
    /// Each with whether it is full.
    batches: SelectAll<BoxStream<'static, Result<Fetched<T>>>>,
}

pub struct Read<T> {
    pub topic: String,
    pub offset: i64,
    pub timestamp: Millis,
    /// Its size on the topic.
    pub bytes: usize,
    pub trace: Option<Trace>,
    /// The last entry that a gateway had seen when it queued the record.
    pub seen: Option<Seq>,
    pub record: Result<T, Unusable>,
}

/// A record that can never be decoded.
#[derive(Debug)]
pub struct Unusable {
    pub refusal: Refusal,
    pub value: Vec<u8>,
}

impl<T> Read<T> {
    /// The record, on a topic that only services write. A bad one there is damage, and must not be skipped.
    pub fn trusted(self) -> Result<T> {
        let Self { topic, offset, record, .. } = self;
        record.or_else(|unusable| bail!("offset {offset} of {topic} cannot be read: {}", unusable.refusal))
    }
}

impl Bus {
    /// A reader of topics that services write.
    pub fn reader<T: Record>(&self) -> Reader<T> {
        Reader::new(self, usize::MAX)
    }

    /// A reader of topics that members write, which refuses records past the size limit.
    pub fn input_reader<T: Record>(&self) -> Reader<T> {
        Reader { lanes: Some(Lanes::default()), ..Reader::new(self, self.settings.limits.command_bytes) }
    }

    /// All that a topic holds now, and a reader of what comes after.
    pub async fn history<T: Record>(&self, topic: &str) -> Result<(Vec<T>, Reader<T>)> {
        let span = self.span(topic).await?;
        let mut reader = self.reader();
        reader.add([(topic.to_owned(), span.start)])?;
        let (mut records, mut next) = (Vec::new(), span.start);
        while next < span.end {
            for read in reader.next().await? {
                next = read.offset + 1;
                records.push(read.trusted()?);
            }
        }
        Ok((records, reader))
    }

    /// A topic's records at these offsets, all of which it must hold.
    pub async fn slice<T: Record>(&self, topic: &str, offsets: Range<i64>) -> Result<Vec<T>> {
        let (mut reader, mut records, mut next) = (self.reader(), Vec::new(), offsets.start);
        reader.add((!offsets.is_empty()).then(|| (topic.to_owned(), offsets.start)))?;
        while next < offsets.end {
            for read in reader.next().await? {
                next = read.offset + 1;
                records.extend(offsets.contains(&read.offset).then(|| read.trusted()).transpose()?);
            }
        }
        Ok(records)
    }

    /// The last record of each topic that has any.
    pub async fn tails<T: Record>(&self, topics: Vec<String>) -> Result<HashMap<String, T>> {
        self.last_of(self.spans(topics).await?).await
    }

    /// The last record that each topic had been given by `time`, if it still holds that.
    pub async fn tails_at<T: Record>(&self, topics: Vec<String>, time: Millis) -> Result<HashMap<String, T>> {
        let mut spans = self.spans(topics).await?;
        let later = self.offsets(spans.keys().map(|topic| (topic.clone(), Offset::Offset(time + 1))).collect()).await?;
        spans.iter_mut().for_each(|(topic, span)| span.end = *later.get(topic).unwrap_or(&span.end));
        self.last_of(spans).await
    }

    async fn last_of<T: Record>(&self, spans: HashMap<String, Range<i64>>) -> Result<HashMap<String, T>> {
        let mut reader = self.reader();
        reader
            .add(spans.into_iter().filter(|(_, span)| !span.is_empty()).map(|(topic, span)| (topic, span.end - 1)))?;
        let mut tails = HashMap::new();
        while tails.len() < reader.topics.len() {
            for read in reader.next().await? {
                if !tails.contains_key(&read.topic) {
                    tails.insert(read.topic.clone(), read.trusted()?);
                }
            }
        }
        Ok(tails)
    }
}

impl<T: Record> Reader<T> {
    fn new(bus: &Bus, largest: usize) -> Self {
        Self {
            bus: bus.clone(),
            largest,
            topics: HashMap::new(),
            newest: None,
            lanes: None,
            busy: None,
            batches: SelectAll::new(),
        }
    }

    /// Starts on each topic at the given offset.
    pub fn add(&mut self, starts: impl IntoIterator<Item = (String, i64)>) -> Result<()> {
        let mut starts = Vec::from_iter(starts).into_iter().peekable();
        while starts.peek().is_some() {
            let held = self.topics.len() % TOPICS_PER_CONSUMER;
            let consumer = match &self.newest {
                Some(consumer) if held > 0 => consumer.clone(),
                _ => {
                    // Only members' topics come one by one.
                    let takes_no_more = self.lanes.is_none() || starts.len() >= TOPICS_PER_CONSUMER;
                    let consumer = self.open(if takes_no_more { LONG_FETCH_MS } else { FETCH_MS })?;
                    self.newest.insert(consumer).clone()
                }
            };
            let mut assignment = TopicPartitionList::new();
            for (topic, offset) in starts.by_ref().take(TOPICS_PER_CONSUMER - held) {
                assignment.add_partition_offset(&topic, 0, Offset::Offset(offset))?;
                self.topics.insert(topic, consumer.clone());
            }
            consumer.incremental_assign(&assignment)?;
        }
        Ok(())
    }

    /// Starts on each topic not yet read with the first record that its saved position has not seen.
    pub async fn resume(&mut self, positions: impl IntoIterator<Item = (String, Position)>) -> Result<()> {
        let new: HashMap<_, _> = positions.into_iter().filter(|(topic, _)| !self.topics.contains_key(topic)).collect();
        // Ends first: a record stored between the two questions is then at or past the end.
        let spans = self.bus.spans(new.keys().cloned().collect()).await?;
        let times = new.iter().map(|(topic, position)| (topic.clone(), Offset::Offset(position.stored_at + 1)));
        let newer = self.bus.offsets(times.collect()).await?;
        self.add(spans.into_iter().map(|(topic, span)| {
            let (saved, unseen) = (new[&topic].next_offset, newer.get(&topic).copied().unwrap_or(span.end));
            if unseen < saved {
                tracing::warn!(topic, saved, unseen, "the topic lost records that were already handled");
            }
            (topic, saved.min(unseen).max(span.start))
        }))
    }

    /// Waits for a record, and returns it with those that are already there. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Result<Vec<Read<T>>> {
        loop {
            let Some((mut batch, is_full)) = self.batches.next().await.transpose()? else {
                return std::future::pending().await;
            };
            let moves = self.lanes.as_mut().map(|lanes| lanes.sort(&mut batch, is_full));
            moves.into_iter().flatten().try_for_each(|change| self.change_lane(change))?;
            if !batch.is_empty() {
                return Ok(batch);
            }
        }
    }

    fn change_lane(&mut self, Move { topic, offset, to_busy }: Move) -> Result<()> {
        let busy = self.busy.clone().map_or_else(|| self.open(FETCH_MS), Ok)?;
        let (busy, usual) = (&*self.busy.insert(busy), &self.topics[&topic]);
        let ((from, to), mut assignment) =
            (if to_busy { (usual, busy) } else { (busy, usual) }, TopicPartitionList::new());
        assignment.add_partition_offset(&topic, 0, Offset::Offset(offset))?;
        from.incremental_unassign(&assignment)?;
        Ok(to.incremental_assign(&assignment)?)
    }

    fn open(&mut self, fetch_ms: &str) -> Result<SharedConsumer> {
        let settings = &self.bus.settings;
        let group = services_group(&settings.prefix);
        let tuning = [
            // librdkafka wants a group even to assign.
            ("group.id", &*group),
            ("fetch.wait.max.ms", fetch_ms),
            // A short queue bounds how long one topic's backlog holds up the others; the pause when it fills must match.
            ("queued.min.messages", "10000"),
            ("queued.max.messages.kbytes", "16384"),
            ("fetch.queue.backoff.ms", "5"),
            ("fetch.error.backoff.ms", "100"),
        ];
        let required =
            [("enable.auto.commit", "false"), ("enable.auto.offset.store", "false"), ("auto.offset.reset", "error")];
        let consumer: SharedConsumer =
            Arc::new(Detached::new(config(settings, &tuning, &required).create_with_context(Logged)?));

        let source = Source { consumer: consumer.clone(), bus: self.bus.clone(), largest: self.largest };
        self.batches.push(stream::unfold(source, |source| async { Some((source.batch().await, source)) }).boxed());
        Ok(consumer)
    }
}

/// One consumer's side of a reader.
struct Source {
    consumer: SharedConsumer,
    bus: Bus,
    largest: usize,
}

impl Source {
    async fn batch<T: Record>(&self) -> Result<Fetched<T>> {
        let mut messages = self.consumer.stream();
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < BATCH_RECORDS && bytes < BATCH_BYTES {
            let next = if batch.is_empty() { messages.next().await } else { messages.next().now_or_never().flatten() };
            match next {
                None => break,
                Some(Ok(message)) => {
                    bytes += message.payload_len();
                    batch.push(self.decode(&message).await);
                }
                Some(Err(error)) if is_final(&error) => bail!("cannot go on reading: {error}"),
                Some(Err(error)) => tracing::debug!(%error, "the consumer will retry"),
            }
        }
        // A backlog is always ready, and would otherwise keep other tasks off this thread.
        tokio::task::coop::consume_budget().await;
        let is_full = batch.len() >= BATCH_RECORDS || bytes >= BATCH_BYTES;
        Ok((batch, is_full))
    }

    async fn decode<T: Record>(&self, message: &BorrowedMessage<'_>) -> Read<T> {
        let value = message.payload().unwrap_or_default();
        let record = if value.len() > self.largest {
            Err(Cause::TooLarge.because(self.bus.settings.limits.too_large()))
        } else {
            self.bus.codec.decode(value).await.map_err(|reason| Cause::Unreadable.because(reason))
        };
        Read {
            topic: message.topic().to_owned(),
            offset: message.offset(),
            timestamp: message.timestamp().to_millis().unwrap_or_default(),
            bytes: value.len(),
            trace: crate::trace::of(message),
            seen: message.key().and_then(|key| str::from_utf8(key).ok()?.strip_prefix(SEEN)?.parse().ok()),
            record: record
                .map_err(|refusal| Unusable { refusal, value: value[..value.len().min(self.largest)].into() }),
        }
    }
}

/// Whether the consumer has stopped on a topic, so that its owner must start again from its saved position.
fn is_final(error: &KafkaError) -> bool {
    use RDKafkaErrorCode::{AutoOffsetReset, LogTruncation, OffsetOutOfRange};
    matches!(error, KafkaError::MessageConsumptionFatal(_))
        || matches!(error.rdkafka_error_code(), Some(AutoOffsetReset | LogTruncation | OffsetOutOfRange))
}
