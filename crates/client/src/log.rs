use protocol::api::{LogLine, LogQuery};
use reqwest::{Method, Response};

use crate::{Client, Result, http::PATIENCE};

/// The audit trail, as it arrives.
pub struct Log {
    client: Client,
    response: Response,
    partial: Vec<u8>,
}

impl Client {
    pub async fn log(&self, query: &LogQuery) -> Result<Log> {
        // Only the start is timed, since the body may be long, or followed for ever.
        let response = tokio::time::timeout(PATIENCE, self.respond(self.request(Method::GET, "/v1/log").query(query)));
        let response = response.await.map_err(|_| self.unreachable("no answer"))??;
        Ok(Log { client: self.clone(), response, partial: Vec::new() })
    }
}

impl Log {
    /// The next lines, or none at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<LogLine>>> {
        while let Some(chunk) = self.response.chunk().await.map_err(|error| self.client.broken(&error))? {
            self.partial.extend_from_slice(&chunk);
            if let Some(end) = self.partial.iter().rposition(|byte| *byte == b'\n') {
                let whole: Vec<_> = self.partial.drain(..=end).collect();
                let lines = whole.split_inclusive(|byte| *byte == b'\n');
                return lines.map(|line| self.client.parse(line)).collect::<Result<_>>().map(Some);
            }
        }
        Ok(None)
    }

    /// All that is left. It never returns on a log that is being followed.
    pub async fn all(mut self) -> Result<Vec<LogLine>> {
        let mut all = Vec::new();
        while let Some(lines) = self.next().await? {
            all.extend(lines);
        }
        Ok(all)
    }
}
