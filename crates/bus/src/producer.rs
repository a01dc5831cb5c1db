//! A producer whose delivery reports wake a task. `rdkafka`'s own keep a thread that polls ten times a second, which costs
//! an idle team much of its processor time, and every record a further hand-over between threads.
#![allow(unsafe_code)]

use std::{ffi::c_void, ptr, sync::Arc, time::Duration};

use anyhow::Result;
use rdkafka::{
    ClientConfig, ClientContext, Message,
    bindings::{
        rd_kafka_queue_cb_event_enable, rd_kafka_queue_destroy, rd_kafka_queue_get_main, rd_kafka_queue_length,
        rd_kafka_queue_t, rd_kafka_t,
    },
    config::RDKafkaLogLevel,
    error::{KafkaError, KafkaResult},
    message::DeliveryResult,
    producer::{BaseProducer, BaseRecord, Producer as _, ProducerContext},
};
use tokio::sync::{Notify, oneshot};
use tokio_util::task::AbortOnDropHandle;

use crate::client::{Detached, Logged};

/// Takes a record's offset, once it is stored.
pub type Report = Box<oneshot::Sender<KafkaResult<i64>>>;

pub struct Producer {
    client: Arc<Client>,
    _reporting: AbortOnDropHandle<!>,
}

type Client = Detached<BaseProducer<Reports>>;

impl Producer {
    pub fn new(config: &ClientConfig) -> Result<Self> {
        let client: Arc<Client> = Arc::new(Detached::new(config.create_with_context(Reports::default())?));
        let bell = ptr::from_ref(&client.context().bell).cast_mut().cast();
        // SAFETY: the bell is in the client's context, which `rdkafka` keeps in place until the client's threads have ended.
        with_queue(&client, |queue| unsafe { rd_kafka_queue_cb_event_enable(queue, Some(ring), bell) });
        Ok(Self { _reporting: AbortOnDropHandle::new(tokio::spawn(report(client.clone()))), client })
    }

    pub fn send(&self, record: BaseRecord<'_, str, [u8], Report>) -> KafkaResult<()> {
        self.client.send(record).map_err(|(error, _)| error)
    }

    /// Why it has stopped for good, if it has.
    pub fn failure(&self) -> Option<String> {
        self.client.client().fatal_error().map(|(_, reason)| reason)
    }
}

async fn report(client: Arc<Client>) -> ! {
    loop {
        // The bell rings only for an event that finds the queue empty.
        // SAFETY: the queue is live.
        while with_queue(&client, |queue| unsafe { rd_kafka_queue_length(queue) }) > 0 {
            client.poll(Duration::ZERO);
            tokio::task::coop::consume_budget().await;
        }
        client.context().bell.notified().await;
    }
}

/// Lends out the queue of the client's reports and errors.
fn with_queue<T>(client: &Client, call: impl FnOnce(*mut rd_kafka_queue_t) -> T) -> T {
    // SAFETY: the client is alive, and this frees only the handle that it took, not the queue.
    unsafe {
        let queue = rd_kafka_queue_get_main(client.client().native_ptr());
        let outcome = call(queue);
        rd_kafka_queue_destroy(queue);
        outcome
    }
}

unsafe extern "C" fn ring(_: *mut rd_kafka_t, bell: *mut c_void) {
    // SAFETY: it is the pointer that `Producer::new` gave.
    unsafe { &*bell.cast::<Notify>() }.notify_one();
}

#[derive(Default)]
struct Reports {
    bell: Notify,
}

impl ClientContext for Reports {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        Logged.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        Logged.error(error, reason);
    }
}

impl ProducerContext for Reports {
    type DeliveryOpaque = Report;

    fn delivery(&self, outcome: &DeliveryResult<'_>, report: Report) {
        drop(report.send(outcome.as_ref().map(Message::offset).map_err(|(error, _)| error.clone())));
    }
}
