//! Keeping one topic's backlog from holding up the others.
//!
//! A consumer hands records out in the order fetched, so a flood puts thousands in front of a neighbour's one. A topic that
//! fills batch after batch moves to a consumer for busy topics, which only takes turns with the others.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use crate::Read;

const FULL_BATCHES: u32 = 5;
/// After this long without a full batch, a topic moves back.
const CALM: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Lanes {
    /// The topic that has filled the last batches, and how many.
    streak: Option<(String, u32)>,
    /// When each topic in the busy lane last filled one.
    busy: HashMap<String, Instant>,
    /// The offset after the last record handed out, of every topic that has ever moved.
    next: HashMap<String, i64>,
}

pub struct Move {
    pub topic: String,
    pub offset: i64,
    pub to_busy: bool,
}

impl Lanes {
    /// Drops what a topic's former consumer had already fetched, and says which topics are to move.
    pub fn sort<T>(&mut self, batch: &mut Vec<Read<T>>, is_full: bool) -> Vec<Move> {
        if !self.next.is_empty() {
            batch.retain(|read| {
                let Some(next) = self.next.get_mut(&read.topic) else { return true };
                let is_new = read.offset >= *next;
                *next = (*next).max(read.offset + 1);
                is_new
            });
        }
        let (now, mut moves) = (Instant::now(), Vec::new());
        let filler = batch.last().filter(|last| {
            is_full && batch.iter().filter(|read| read.topic == last.topic).count() * 4 > batch.len() * 3
        });
        match filler {
            Some(last) if self.busy.contains_key(&last.topic) => _ = self.busy.insert(last.topic.clone(), now),
            Some(Read { topic, offset, .. }) => {
                let count = self.streak.take().filter(|(before, _)| before == topic).map_or(1, |(_, count)| count + 1);
                self.streak = (count < FULL_BATCHES).then(|| (topic.clone(), count));
                if count == FULL_BATCHES {
                    self.busy.insert(topic.clone(), now);
                    self.next.insert(topic.clone(), offset + 1);
                    moves.push(Move { topic: topic.clone(), offset: offset + 1, to_busy: true });
                }
            }
            None => _ = self.streak.take_if(|(topic, _)| batch.last().is_some_and(|last| last.topic == *topic)),
        }
        let calm = self.busy.extract_if(|_, filled_at| now - *filled_at > CALM);
        moves.extend(calm.map(|(topic, _)| Move { offset: self.next[&topic], topic, to_busy: false }));
        moves
    }
}
