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
    pub fn newcomer() -> Self {
        Self { me: rand::random_range(0..i32::MAX), replicas: Arc::new([]) }
    }

    /// By rendezvous hashing, so that a replica that comes or goes moves only its own topics.
    pub fn has(&self, topic: &str) -> bool {
        let draw = |replica: &&i32| Sha256::new_with_prefix(replica.to_be_bytes()).chain_update(topic).finalize();
        self.replicas.iter().max_by_key(draw) == Some(&self.me)
    }
}

/// Keeps `share` up to date for ever. While Postgres is down, it stays as it was.
pub async fn attend(store: &Store, group: String, share: &watch::Sender<Share>) -> ! {
    loop {
        let Err(error) = follow(store, group.clone(), share).await;
        tracing::warn!(error = format!("{error:#}"), "cannot tell which other encoders there are");
        sleep(ROLL_CALL).await;
    }
}

async fn follow(store: &Store, group: String, share: &watch::Sender<Share>) -> Result<std::convert::Infallible> {
    let me = share.borrow().me;
    let mut attendance = store.attend(group, me).await?;
    loop {
        let now = Share { me, replicas: attendance.peers().await?.into() };
        metrics::gauge!("sideband_encoder_replicas").set(now.replicas.len() as f64);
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
