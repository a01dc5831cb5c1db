//! Jobs that finish in any order, and the positions that they reach in order.

use std::collections::{HashMap, VecDeque};

use anyhow::Result;
use futures::FutureExt;
use protocol::Position;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

/// Dropping it ends the jobs, which are then done again from the saved positions.
#[derive(Default)]
pub struct Progress(HashMap<String, Topic>);

#[derive(Default)]
struct Topic {
    started: VecDeque<(Position, AbortOnDropHandle<Result<()>>)>,
    /// Closes when the last of its writes ends.
    last_write: Option<oneshot::Receiver<()>>,
}

impl Progress {
    /// Starts a job. One topic's writes keep their order, so they take no more of the model than one writer's share.
    pub fn start(
        &mut self,
        topic: String,
        position: Position,
        is_write: bool,
        job: impl Future<Output = Result<()>> + Send + 'static,
    ) {
        let (topic, (running, ended)) = (self.0.entry(topic).or_default(), oneshot::channel());
        let before = is_write.then(|| topic.last_write.replace(ended)).flatten();
        let task = tokio::spawn(async move {
            let _running = running;
            futures::future::OptionFuture::from(before).await;
            job.await
        });
        topic.started.push_back((position, AbortOnDropHandle::new(task)));
    }

    /// The topics that have moved since the last call.
    pub fn reached(&mut self) -> Result<Vec<(String, Position)>> {
        let mut reached = Vec::new();
        for (name, topic) in &mut self.0 {
            let mut last = None;
            while let Some(outcome) =
                topic.started.front_mut().and_then(|(_, task)| tokio::task::unconstrained(task).now_or_never())
            {
                last = topic.started.pop_front().map(|(position, _)| (name.clone(), position));
                outcome??;
            }
            reached.extend(last);
        }
        Ok(reached)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_search_overtakes_a_write_but_its_position_waits_for_it() {
        let (mut progress, at) = (Progress::default(), |next_offset| Position { next_offset, stored_at: 0 });
        let ((finish, finished), (order, mut done)) = (oneshot::channel(), tokio::sync::mpsc::unbounded_channel());
        progress.start("api".into(), at(1), true, async { Ok(finished.await?) });
        for (offset, is_write) in [(2, true), (3, false)] {
            let order = order.clone();
            progress.start("api".into(), at(offset), is_write, async move { Ok(order.send(offset)?) });
        }
        assert_eq!((done.recv().await, progress.reached().unwrap()), (Some(3), vec![]));
        finish.send(()).unwrap();
        assert_eq!((done.recv().await, progress.reached().unwrap()), (Some(2), vec![("api".into(), at(3))]));
    }
}
