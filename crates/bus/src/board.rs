//! Following the summarizer's latest word on each member.

use std::{collections::HashMap, sync::Arc};

use anyhow::Result;
use protocol::{Name, Summary};
use tokio::sync::{broadcast, watch};

use crate::{Bus, ListedTeam, Reader};

/// Changes that a slow follower may fall behind by before it must look at everyone again.
const BACKLOG: usize = 1024;

#[derive(Default)]
pub struct Summaries {
    pub of: HashMap<Name, Arc<Summary>>,
    next_offset: i64,
}

impl Summaries {
    pub fn version(&self, member: &Name) -> i64 {
        self.of.get(member).map_or(0, |summary| summary.status.version)
    }
}

pub struct Board {
    bus: Bus,
    topic: String,
    summaries: watch::Sender<Summaries>,
    changes: broadcast::Sender<Name>,
}

impl Board {
    /// The board as it is now, and the work of keeping it so, which ends only by failing.
    pub async fn open(team: &ListedTeam) -> Result<(Arc<Self>, impl Future<Output = Result<()>> + use<>)> {
        let (bus, topic) = (team.bus.clone(), team.topics.summaries());
        let (span, mut reader) = (bus.span(&topic).await?, bus.reader());
        reader.add([(topic.clone(), span.start)])?;
        let summaries = watch::Sender::new(Summaries { next_offset: span.start, ..Summaries::default() });
        let board = Arc::new(Self { bus, topic, summaries, changes: broadcast::Sender::new(BACKLOG) });
        while board.now().next_offset < span.end {
            board.read(&mut reader).await?;
        }
        Ok((board.clone(), async move {
            loop {
                board.read(&mut reader).await?;
            }
        }))
    }

    pub fn now(&self) -> watch::Ref<'_, Summaries> {
        self.summaries.borrow()
    }

    /// The name of each member whose status changes from now on.
    pub fn changes(&self) -> broadcast::Receiver<Name> {
        self.changes.subscribe()
    }

    /// Waits until `member`'s summary reflects its activity at `offset`.
    pub async fn reflecting(&self, member: &Name, offset: i64) -> Result<Arc<Summary>> {
        let reflects = |all: &Summaries| all.of.get(member).is_some_and(|own| own.position.next_offset > offset);
        Ok(self.summaries.subscribe().wait_for(reflects).await?.of[member].clone())
    }

    /// Waits until all that the summarizer has written so far is here.
    pub async fn catch_up(&self) -> Result<()> {
        let end = self.bus.span(&self.topic).await?.end;
        Ok(self.summaries.subscribe().wait_for(|all| all.next_offset >= end).await.map(drop)?)
    }

    async fn read(&self, reader: &mut Reader<Summary>) -> Result<()> {
        let reads = reader.next().await?.into_iter().map(|read| Ok((read.offset, read.trusted()?)));
        let (reads, mut changed) = (reads.collect::<Result<Vec<_>>>()?, Vec::new());
        self.summaries.send_modify(|all| {
            for (offset, summary) in reads {
                all.next_offset = offset + 1;
                if all.version(&summary.status.agent) != summary.status.version {
                    changed.push(summary.status.agent.clone());
                }
                summary.post_on(&mut all.of);
            }
        });
        changed.into_iter().for_each(|member| drop(self.changes.send(member)));
        Ok(())
    }
}
