use std::sync::Arc;

use protocol::{Cause, Entry, Event, Message, Receipt, Stage, Topics};

/// What goes on a member's or a channel's topic, before it is linked to the copy before it.
#[derive(Debug)]
pub enum Copy {
    Message(Arc<Message>),
    Receipt(Receipt),
}

/// The copies that an entry makes, each with its topic.
///
/// They follow from the entry alone, so that any router can resume copying. No topic gets two from one entry, so
/// that the entry's number tells a repeat.
pub fn copies(entry: &Entry, topics: &Topics) -> Vec<(String, Copy)> {
    let blank = || {
        let (key, ids) = Default::default();
        Receipt { seq: entry.seq, previous: 0, key, ids, stage: None, by: None, refusal: None, notice: None }
    };
    let mut copies = Vec::new();
    for event in &entry.events {
        match event {
            Event::Sent(message) => {
                let destinations = match &message.channel {
                    Some(channel) => vec![topics.channel(channel)],
                    None => message.to.iter().map(|member| topics.inbox(member, message.kind)).collect(),
                };
                copies.extend(destinations.into_iter().map(|topic| (topic, Copy::Message(message.clone()))));
            }
            Event::Advanced(advance) if advance.sender != advance.by && !advance.sender.is_system() => {
                let (ids, stage, by) = (advance.ids.clone(), Some(advance.stage), Some(advance.by.clone()));
                copies.push((topics.receipts(&advance.sender), Copy::Receipt(Receipt { ids, stage, by, ..blank() })));
            }
            Event::Rejected(rejection) => {
                let refusal = Some(Cause::Unreadable.because(&rejection.reason));
                copies.push((topics.receipts(&rejection.member), Copy::Receipt(Receipt { refusal, ..blank() })));
            }
            Event::Noticed(notice) => {
                let receipt = Receipt { by: Some(notice.about.clone()), notice: Some(notice.text.clone()), ..blank() };
                copies.extend(notice.to.iter().map(|member| (topics.receipts(member), Copy::Receipt(receipt.clone()))));
            }
            _ => {}
        }
    }

    // Marking mail as shown is too frequent to be worth a receipt, unless its sender asks for one with a key.
    let refusal = entry.verdict.refusal.clone();
    let is_mere_marking = entry.events.iter().all(|event| matches!(event, Event::Advanced(_) | Event::Heeded(_)));
    if let Some(member) = entry.member.as_ref().filter(|member| !member.is_system())
        && (!is_mere_marking || refusal.is_some() || !entry.key.is_empty())
    {
        let (ids, stage) = if refusal.is_none() {
            (vec![entry.verdict.subject.unwrap_or(entry.verdict.id)], Some(Stage::Stored))
        } else {
            (vec![], None)
        };
        let verdict =
            Receipt { key: entry.key.clone(), ids, stage, refusal, notice: entry.verdict.notice.clone(), ..blank() };
        copies.push((topics.receipts(member), Copy::Receipt(verdict)));
    }
    copies
}
