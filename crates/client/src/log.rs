use http_body_util::BodyExt;
use hyper::{Method, body::Incoming};
use protocol::api::{LogLine, LogQuery};

use crate::{Client, Result, http::PATIENCE};

/// The audit trail, as it arrives.
pub struct Log {
    client: Client,
    body: Incoming,
    partial: Vec<u8>,
}

impl Client {
    pub async fn log(&self, query: &LogQuery) -> Result<Log> {
        let body = self.respond(self.request(Method::GET, "/v1/log", query)?, PATIENCE).await?.into_body();
        Ok(Log { client: self.clone(), body, partial: Vec::new() })
    }
}

impl Log {
    /// The next lines, or none at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<LogLine>>> {
        while let Some(frame) = self.body.frame().await {
            let chunk = frame.map_err(|error| self.client.broken(&error))?.into_data().unwrap_or_default();
            self.partial.extend_from_slice(&chunk);
            if let Some(end) = self.partial.iter().rposition(|byte| *byte == b'\n') {
                let whole: Vec<_> = self.partial.drain(..=end).collect();
                let lines = whole.split_inclusive(|byte| *byte == b'\n');
                return lines.map(|line| self.client.parse(line)).collect::<Result<_>>().map(Some);
            }
        }
        Ok(None)
    }
}
