//! Sideband's two paths. Every message has a key, and is checked, journalled, copied to its inbox and receipted.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use anyhow::Result;
use bus::Bus;
use client::{Client, Pending};
use futures::{StreamExt, TryStreamExt, stream};
use harness::{Team, eventually, soon};
use protocol::{
    Action, Command, Delivery, Draft, Kind, MarkShown, Name, Seq, Source, Verb,
    api::{InboxQuery, TokenRequest},
};
use tokio::{runtime::Handle, task::JoinSet};

use crate::load::{Arrivals, Load, MEMBERS};

/// Receivers mark their mail as shown in lots of this size.
const SHOWN_AT_ONCE: usize = 500;

pub fn member(index: usize) -> Name {
    format!("agent-{index}").parse().expect("a valid name")
}

/// Its agents are peers, with no limit to their rate.
pub fn team_file(agents: usize) -> String {
    (0..agents).fold("limits: {commands_per_second: 10000000}\nagents:\n".into(), |file, index| {
        file + &format!("  - name: agent-{index}\n")
    })
}

/// A client for each of the team's first agents.
pub async fn clients(team: &Team<'_>, agents: usize) -> Result<Vec<Client>> {
    let (admin, url) = (team.stack.admin_client(), team.stack.url());
    let client = async |index| {
        let (member, team) = (member(index), Some(team.name.clone()));
        let request = TokenRequest { member, team, read_only: false, kafka: false, rotate: false };
        Ok(Client::new(&url, &admin.issue_token(&request).await?.token)?)
    };
    stream::iter(0..agents).map(client).buffered(32).try_collect().await
}

/// Has all of the actions accepted, and gives their ids.
pub async fn each(client: &Client, actions: impl IntoIterator<Item = Action>) -> Result<Vec<Seq>> {
    let (pipeline, mut pending, mut ids) = (client.pipeline().await?, Vec::<Pending>::new(), Vec::new());
    for action in actions {
        pending.push(pipeline.submit(action).await);
    }
    for verdict in pending {
        ids.push(soon("a verdict", verdict).await?);
    }
    Ok(ids)
}

pub fn tell(to: usize, text: String) -> Action {
    Action::Send(Draft::new(Verb::Tell, text).to(&*member(to)))
}

/// A load of `count` messages through the gateway, with the Rust SDK. Dropping it stops the receivers.
pub async fn gateway(clients: &[Client], count: usize) -> Result<Load> {
    let (arrivals, mut pipelines, mut receivers) =
        (Arrivals::for_messages(count), Vec::new(), JoinSet::<Result<()>>::new());
    for client in clients {
        let unread = client.peek(&InboxQuery::default()).await?.messages;
        let unread_up_to = unread.iter().map(|message| message.id).max().unwrap_or(0);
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
    let send = move |turn: usize, text| {
        let (_receivers, members) = (&receivers, pipelines.len());
        drop(runtime.block_on(pipelines[turn % members].submit(tell((turn + 1) % members, text))));
        Ok(())
    };
    Ok(Load::new(Box::new(send), arrivals))
}

/// Straight on Kafka, each member with its own credential, producer and consumer.
pub async fn direct(team: &Team<'_>, services: &Bus, count: usize) -> Result<Load> {
    let arrivals = Arrivals::for_messages(count);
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
    let send = move |turn: usize, text| {
        let (_receivers, (writer, outbox)) = (&receivers, &outboxes[turn % MEMBERS]);
        writer.send(outbox, &Command { key: client::new_key(), action: tell((turn + 1) % MEMBERS, text) }).map(drop)
    };
    Ok(Load::new(Box::new(send), arrivals))
}

/// How many messages are on the inbox topics, and how many receipts on the senders'.
pub async fn copies(bus: &Bus, team: &Team<'_>) -> Result<[i64; 2]> {
    let count = async |topic: &dyn Fn(Name) -> String| {
        anyhow::Ok(bus.ends((0..MEMBERS).map(member).map(topic)).await?.values().sum())
    };
    Ok([
        count(&|member| team.topics.inbox(&member, Kind::Peer)).await?,
        count(&|member| team.topics.receipts(&member)).await?,
    ])
}

/// Waits until `sent` more messages than `before` have their copies and receipts.
pub async fn until_copied(bus: &Bus, team: &Team<'_>, before: [i64; 2], sent: usize) -> Result<()> {
    soon("the copies", async {
        while copies(bus, team).await?.into_iter().zip(before).any(|(count, before)| count - before < sent as i64) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        Ok(())
    })
    .await
}

/// The body of a successful answer to a member's GET.
pub async fn get(team: &Team<'_>, member: &str, path: &str) -> Result<Vec<u8>> {
    static HTTP: LazyLock<reqwest::Client> = LazyLock::new(reqwest::Client::new);
    let response = HTTP.get(team.stack.url() + path).bearer_auth(team.token(member)).send().await?;
    Ok(response.error_for_status()?.bytes().await?.into())
}

/// Waits until the index of the audit trail, which gives way to a flood, has caught up.
pub async fn settle_trail(team: &Team<'_>) {
    eventually("the index", async || get(team, "owner", "/v1/trail?limit=1").await.ok()).await;
}
