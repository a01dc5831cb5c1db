//! Sideband's two paths. Every message has a key, and is checked, journalled, copied to its inbox and receipted.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use bus::Bus;
use harness::Team;
use protocol::{Action, Command, Delivery, Draft, Kind, MarkShown, Name, Source, Verb, api::InboxQuery};
use tokio::{runtime::Handle, task::JoinSet};

use crate::load::{Arrivals, MEMBERS, Sender};

/// Receivers mark their mail as shown in lots of this size.
const SHOWN_AT_ONCE: usize = 500;

pub fn member(index: usize) -> Name {
    format!("agent-{}", index % MEMBERS).parse().expect("a valid name")
}

pub fn team_file(members: usize) -> String {
    (0..members).fold("limits: {commands_per_second: 10000000}\nagents:\n".into(), |file, index| {
        file + &format!("  - name: agent-{index}\n")
    })
}

fn tell(from: usize, text: String) -> Action {
    Action::Send(Draft::new(Verb::Tell, text).to(&*member(from + 1)))
}

/// Through the gateway, with the Rust SDK. Dropping the sender stops the receivers.
pub async fn gateway(team: &Team<'_>, arrivals: &Arc<Arrivals>) -> Result<Sender<'static>> {
    let (mut pipelines, mut receivers) = (Vec::new(), JoinSet::<Result<()>>::new());
    for index in 0..MEMBERS {
        let client = team.client(&member(index));
        let unread_up_to = client.peek(&InboxQuery::default()).await?.messages.last().map_or(0, |message| message.id);
        let (pipeline, mut mail) = (Arc::new(client.pipeline().await?), client.subscribe(unread_up_to).await?);
        let arrivals = arrivals.clone();
        pipelines.push(pipeline.clone());
        receivers.spawn(async move {
            loop {
                let mut ids = Vec::new();
                while ids.len() < SHOWN_AT_ONCE {
                    let message = mail.next().await?;
                    arrivals.record(message.text.as_bytes());
                    ids.push(message.id);
                }
                drop(pipeline.submit(Action::MarkShown(MarkShown { ids })).await);
            }
        });
    }
    let runtime = Handle::current();
    Ok(Box::new(move |from, text| {
        let _ = &receivers;
        drop(runtime.block_on(pipelines[from].submit(tell(from, text))));
        Ok(())
    }))
}

/// Straight on Kafka, each member with its own credential, producer and consumer.
pub async fn direct(team: &Team<'_>, services: &Bus, arrivals: &Arc<Arrivals>) -> Result<Sender<'static>> {
    let (mut outboxes, mut receivers) = (Vec::new(), JoinSet::<Result<()>>::new());
    for member in (0..MEMBERS).map(member) {
        let bus = team.kafka(&member).await;
        let (writer, outbox) = (Arc::new(bus.writer()?), team.topics.source(&member, Source::Outbox));
        let (mut inbox, arrivals) = (bus.reader::<Delivery>(), arrivals.clone());
        let topic = team.topics.inbox(&member, Kind::Peer);
        inbox.add([(topic.clone(), services.span(&topic).await?.end)])?;
        outboxes.push((writer.clone(), outbox.clone()));
        receivers.spawn(async move {
            loop {
                let mut ids = Vec::new();
                while ids.len() < SHOWN_AT_ONCE {
                    for read in inbox.next().await? {
                        let message = read.trusted()?.message;
                        arrivals.record(message.text.as_bytes());
                        ids.push(message.id);
                    }
                }
                writer.send(&outbox, &Command { key: String::new(), action: Action::MarkShown(MarkShown { ids }) })?;
            }
        });
    }
    Ok(Box::new(move |from, text| {
        let _ = &receivers;
        let (writer, outbox) = &outboxes[from];
        writer.send(outbox, &Command { key: client::new_key(), action: tell(from, text) }).map(drop)
    }))
}

/// Waits until `count` messages are on the inbox topics, and as many receipts on the senders'.
pub async fn all_copied(bus: &Bus, team: &Team<'_>, count: usize) -> Result<()> {
    let members = || (0..MEMBERS).map(member);
    let inboxes: Vec<_> = members().map(|member| team.topics.inbox(&member, Kind::Peer)).collect();
    for topics in [inboxes, members().map(|member| team.topics.receipts(&member)).collect()] {
        while bus.spans(topics.clone()).await?.values().map(|span| span.end).sum::<i64>() < count as i64 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }
    Ok(())
}
