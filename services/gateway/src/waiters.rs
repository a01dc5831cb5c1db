//! Matching answers from Kafka with the requests that wait for them.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use protocol::Name;
use tokio::sync::oneshot;

/// A request's sender, or none for the control topic, and its key.
type Id = (Option<Name>, String);

/// Several requests can wait under one id, since a retry has the same key.
pub struct Waiters<T>(Arc<Mutex<HashMap<Id, Vec<oneshot::Sender<T>>>>>);

/// One request's place, which it gives up when dropped.
pub struct Waiter<T> {
    waiters: Waiters<T>,
    id: Option<Id>,
    answer: oneshot::Receiver<T>,
}

impl<T: Clone> Waiters<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn expect(&self, member: Option<&Name>, key: &str) -> Waiter<T> {
        let (id, (sender, answer)) = ((member.cloned(), key.to_owned()), oneshot::channel());
        self.0.lock().entry(id.clone()).or_default().push(sender);
        Waiter { waiters: Self(self.0.clone()), id: Some(id), answer }
    }

    pub fn answer(&self, member: Option<Name>, key: String, answer: &T) {
        let senders = self.0.lock().remove(&(member, key));
        senders.into_iter().flatten().for_each(|sender| drop(sender.send(answer.clone())));
    }
}

impl<T> Waiter<T> {
    pub async fn answer(mut self) -> T {
        let answer = (&mut self.answer).await;
        self.id = None;
        answer.expect("a sender is dropped only after sending, or with its waiter")
    }
}

impl<T> Drop for Waiter<T> {
    fn drop(&mut self) {
        let Some(id) = &self.id else { return };
        self.answer.close();
        let mut waiters = self.waiters.0.lock();
        if let Some(senders) = waiters.get_mut(id) {
            senders.retain(|sender| !sender.is_closed());
            if senders.is_empty() {
                waiters.remove(id);
            }
        }
    }
}
