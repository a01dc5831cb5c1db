//! Telling the summarizer who waits for mail, and so can be woken.

use std::time::{Duration, Instant};

use protocol::{Activity, Heartbeat, MemberKind, Name, Sign, Source};

use crate::{attention::Attention, auth::Session, view::View};

/// Held for as long as a request waits.
pub struct Listener(Session);

impl Session {
    /// Nothing for a reader that wakes no agent.
    pub fn listen(&self) -> Option<Listener> {
        (!self.read_only && self.kind == MemberKind::Agent).then(|| {
            let mut readers = self.view.attention.lock();
            let attention = readers.entry(self.member.clone()).or_default();
            attention.listeners += 1;
            self.view.announce(&self.member, attention);
            Listener(self.clone())
        })
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.0.view.attention.lock().entry(self.0.member.clone()).or_default().listeners -= 1;
    }
}

impl View {
    pub async fn keep_announcing(&self) -> anyhow::Result<()> {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            self.attention.lock().iter_mut().for_each(|(member, attention)| self.announce(member, attention));
        }
    }

    fn announce(&self, member: &Name, attention: &mut Attention) {
        if attention.listeners > 0 && attention.announced.is_none_or(|at| at.elapsed() >= Heartbeat::INTERVAL) {
            attention.announced = Some(Instant::now());
            let beat = Activity { step: Heartbeat::regular(Sign::Listening, "") };
            // A writer that fails ends this view; a lost beat needs no more than that.
            let _ = self.writer.send(&self.team.topics.source(member, Source::Activity), &beat);
        }
    }
}
