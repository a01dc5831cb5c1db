//! What all librdkafka clients have in common.

use std::ops::Deref;

use rdkafka::{ClientConfig, ClientContext, config::RDKafkaLogLevel, consumer::ConsumerContext, error::KafkaError};

use crate::Settings;

/// The operator's properties over `tuning`, and under `required`, on which the guarantees rest.
pub fn config(settings: &Settings, tuning: &[(&str, &str)], required: &[(&str, &str)]) -> ClientConfig {
    let common = [
        ("client.id", "sideband"),
        ("reconnect.backoff.max.ms", "1000"),
        ("retry.backoff.ms", "20"),
        // A broker that vanishes without a word is otherwise waited for a minute, long after Kafka has replaced it.
        ("socket.timeout.ms", "8000"),
        ("socket.connection.setup.timeout.ms", "5000"),
    ];
    let operator = settings.kafka.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    let mut config = ClientConfig::new();
    for (key, value) in common.into_iter().chain(tuning.iter().copied()).chain(operator).chain(required.iter().copied())
    {
        config.set(key, value);
    }
    config
}

/// Sends librdkafka's reports to the log. It retries by itself, so its errors are only warnings.
#[derive(Clone)]
pub struct Logged;

impl ClientContext for Logged {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(facility, message);
    }

    fn error(&self, _: KafkaError, reason: &str) {
        // Nothing uses the group's coordinator, whose connection is often cut mid-login when a reader closes.
        if !reason.starts_with("GroupCoordinator") {
            tracing::warn!(reason, "kafka connection");
        }
    }
}

impl ConsumerContext for Logged {}

/// A client that closes on a thread of its own, since closing blocks.
pub struct Detached<T: Send + 'static>(Option<T>);

impl<T: Send> Detached<T> {
    pub fn new(client: T) -> Self {
        Self(Some(client))
    }
}

impl<T: Send> Deref for Detached<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("only taken on drop")
    }
}

impl<T: Send> Drop for Detached<T> {
    fn drop(&mut self) {
        let client = self.0.take();
        std::thread::spawn(move || drop(client));
    }
}
