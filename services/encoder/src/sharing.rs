//! How replicas divide the topics. Two that briefly both take one do no harm, since the indexer merges repeats.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use sha2::{Digest, Sha256};
use store::Store;
use tokio::{sync::watch, time::sleep};

const ROLL_CALL: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq)]
pub struct Share {
    me: i32,
    replicas: Arc<[i32]>,
}

impl Share {
    /// That of a new replica, which has nothing until it knows of the others.
    pub fn newcomer(ticket: i32) -> Self {
        Self { me: ticket, replicas: Arc::new([]) }
    }

    /// By rendezvous hashing, so that a replica that comes or goes moves only its own topics.
    pub fn has(&self, topic: &str) -> bool {
        let draw = |replica: &&i32| Sha256::new_with_prefix(replica.to_be_bytes()).chain_update(topic).finalize();
        self.replicas.iter().max_by_key(draw) == Some(&self.me)
    }
}

/// Keeps `share` up to date for ever. While Postgres is down, it stays as it was.
pub async fn attend(store: &Store, prefix: &str, model: &str, share: &watch::Sender<Share>) -> ! {
    let groups = [format!("{prefix}.encoders"), format!("{prefix}.encoders.{model}")];
    loop {
        let Err(error) = follow(store, &groups, share).await;
        tracing::warn!(error = format!("{error:#}"), "cannot tell which other encoders there are");
        sleep(ROLL_CALL).await;
    }
}

async fn follow(store: &Store, groups: &[String; 2], share: &watch::Sender<Share>) -> Result<!> {
    let me = share.borrow().me;
    let mut attendance = store.attend(groups, me).await?;
    loop {
        let (all, mut alike) = (attendance.peers(&groups[0]).await?, attendance.peers(&groups[1]).await?);
        // Only those with the newest replica's model work, or the index would change with every request.
        if all.last() > alike.last() {
            alike.clear();
        }
        metrics::gauge!("sideband_encoder_replicas").set(alike.len() as f64);
        let now = Share { me, replicas: alike.into() };
        share.send_if_modified(|known| std::mem::replace(known, now) != *known);
        sleep(ROLL_CALL).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_topic_has_one_replica_and_a_leaver_moves_only_its_own() {
        let owners = |replicas: &[i32], topic: &str| {
            Vec::from_iter(
                replicas.iter().copied().filter(|me| Share { me: *me, replicas: replicas.into() }.has(topic)),
            )
        };
        let mut moved = 0;
        for topic in (0..300).map(|member| format!("from.{member}.memory")) {
            let (before, after) = (owners(&[1, 2, 3], &topic), owners(&[1, 2], &topic));
            assert!(before.len() == 1 && after.len() == 1 && (before == after || before == [3]));
            moved += usize::from(before != after);
        }
        assert!((70..130).contains(&moved), "{moved}");
    }
}
