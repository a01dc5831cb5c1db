//! Counting the tokens that this gateway gives to each agent. A crash loses the last few seconds of the count.

use std::time::Duration;

use anyhow::Result;
use protocol::Name;
use store::Tally;

use crate::view::View;

const SAVE_INTERVAL: Duration = Duration::from_secs(10);

impl View {
    pub fn tally(&self, member: &Name, tally: Tally) {
        *self.tallies.lock().entry(member.clone()).or_default() += tally;
    }

    /// Counts a text that is not mail, and gives it back.
    pub fn tallied(&self, member: &Name, text: String) -> String {
        self.tally(member, Tally { awareness: protocol::text::tokens(&text) as i64, ..Tally::default() });
        text
    }

    pub async fn save_tallies(&self) -> Result<()> {
        let tallies = std::mem::take(&mut *self.tallies.lock());
        if tallies.is_empty() {
            return Ok(());
        }
        let saved = self.store.add_tallies(&self.team.topics, &tallies).await;
        saved.inspect_err(|_| tallies.iter().for_each(|(member, tally)| self.tally(member, *tally)))
    }

    pub async fn keep_tallies(&self) -> ! {
        loop {
            tokio::time::sleep(SAVE_INTERVAL).await;
            if let Err(error) = self.save_tallies().await {
                tracing::warn!(error = format!("{error:#}"), "cannot save the count of tokens");
            }
        }
    }
}
