//! Plays recorded Magentic-One runs through the stack, and checks that every message arrives once, in order, on the
//! right kind.
//!
//! A run is a list of turns whose `role` is the speaker and, after `->`, the addressee.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, ensure};
use bus::Bus;
use harness::{Run, Stack, soon};
use protocol::{Delivery, Draft, Kind, Message, Name, Seq, Step, Verb, api::InboxQuery};
use serde::Deserialize;

const HUMAN: &str = "human";
const LEAD: &str = "orchestrator";

#[derive(Deserialize)]
struct Recording {
    history: Vec<Turn>,
}

#[derive(Deserialize)]
struct Turn {
    role: String,
    content: String,
}

impl Turn {
    fn speaker(&self) -> String {
        Name::fold(self.role.split(" (").next().unwrap_or_default())
    }

    /// The verb, recipient and kind, or none for a thought, which is activity.
    fn route(&self) -> Option<(Verb, String, Kind)> {
        let addressee = self.role.split_once("-> ").map(|(_, rest)| Name::fold(rest.trim_end_matches(')')));
        match (&*self.speaker(), addressee) {
            _ if self.role.ends_with("(thought)") => None,
            (_, Some(worker)) => Some((Verb::Direct, worker, Kind::Upstream)),
            (HUMAN, _) => Some((Verb::Direct, LEAD.into(), Kind::Upstream)),
            (LEAD, _) => Some((Verb::Report, HUMAN.into(), Kind::Downstream)),
            _ => Some((Verb::Report, LEAD.into(), Kind::Downstream)),
        }
    }
}

/// A message's id, kind, sender and text.
type Seen = (Seq, Kind, String, String);

fn seen(message: &Message) -> Seen {
    (message.id, message.kind, message.from.to_string(), message.text.clone())
}

pub async fn run(data: &Path) -> Result<()> {
    let folder = fs::read_dir(data.join("team-runs")).with_context(|| format!("no team-runs in {}", data.display()))?;
    let mut files = folder.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();
    ensure!(!files.is_empty(), "there are no recorded runs");
    let stack = Stack::start(&[]);
    let bus = stack.bus().await;
    for file in files {
        let recording: Recording = serde_json::from_slice(&fs::read(&file)?)?;
        let name = file.file_name().unwrap_or_default().display();
        let messages = play(&stack, &bus, &recording.history).await.with_context(|| name.to_string())?;
        println!(
            "{name}: {messages} messages, each once, in order and on its kind; {} thoughts",
            recording.history.len() - messages
        );
    }

    let team = stack.team("agents: [coder]");
    team.cli("coder", &["replay"]).arg(data.join("traces/claude-code.jsonl")).ok();
    let status = &team.client("owner").board(None).await?[0].status;
    ensure!(!status.current_goal.is_empty() && !status.progress.is_empty(), "the replay gave no goal or no progress");
    print!("\nThe board after replaying claude-code.jsonl:\n{}", team.cli("owner", &["board"]).ok());
    Ok(())
}

/// Gives the number of messages.
async fn play(stack: &Stack, bus: &Bus, turns: &[Turn]) -> Result<usize> {
    let names = turns.iter().flat_map(|turn| turn.route().map(|(_, to, _)| to).into_iter().chain([turn.speaker()]));
    let mut sent: BTreeMap<String, Vec<Seen>> = names.map(|name| (name, Vec::new())).collect();
    let agents = sent.keys().filter(|name| *name != HUMAN);
    let agents =
        agents.map(|name| format!("  - {{name: {name}, supervisor: {}}}\n", if name == LEAD { HUMAN } else { LEAD }));
    let team = stack.team(&format!("humans: [{HUMAN}]\nagents:\n{}", agents.collect::<String>()));

    let mut subscriptions = Vec::new();
    for name in sent.keys() {
        subscriptions.push(team.client(name).subscribe(0).await?);
    }
    for turn in turns {
        let (client, text) = (team.client(&turn.speaker()), turn.content.clone());
        let Some((verb, to, kind)) = turn.route() else {
            let status = client.publish([Step::thought(text)]).await?;
            ensure!(!status.current_action.is_empty(), "the status does not reflect a thought");
            continue;
        };
        let id = client.send(&Draft::new(verb, &text).to(&to)).await?;
        let reader = team.client(&to);
        reader.see(id);
        let unread = reader.peek(&InboxQuery::default()).await?.messages;
        let arrived = unread.iter().find(|message| message.id == id).context("a message did not arrive")?;
        ensure!(reader.whole_text(arrived).await? == text, "the whole of a message differs");
        let text = arrived.text.clone();
        sent.entry(to).or_default().push((id, kind, turn.speaker(), text));
    }

    for ((name, expected), mut subscription) in sent.iter().zip(subscriptions) {
        for message in expected {
            ensure!(seen(&*soon("mail", subscription.next()).await?) == *message, "{name} was pushed another message");
        }
        let mut unread: Vec<_> =
            team.client(name).peek(&InboxQuery::default()).await?.messages.iter().map(|m| seen(m)).collect();
        unread.sort();
        ensure!(unread == *expected, "{name}'s unread mail differs");
        for kind in Kind::INBOXES {
            let expected: Vec<_> = expected.iter().filter(|message| message.1 == kind).cloned().collect();
            let topic = team.topics.inbox(&name.parse()?, kind);
            let copied = async || bus.span(&topic).await.ok().filter(|span| span.end >= expected.len() as i64);
            harness::eventually("the copies", copied).await;
            let (copies, _) = bus.history::<Delivery>(&topic).await?;
            ensure!(copies.iter().map(|copy| seen(&copy.message)).eq(expected), "{topic} differs");
        }
    }
    Ok(sent.values().map(Vec::len).sum())
}
