//! LoCoMo's conversations, and how much of each question's evidence a search finds.

use std::{collections::BTreeSet, fs, path::Path};

use anyhow::{Context, Result};
use client::Client;
use protocol::{Mode, Recall, Unit};
use serde_json::Value;

/// Its questions whose premise is false.
const ADVERSARIAL: i64 = 5;

pub struct Conversation {
    /// Each tagged with its id, which is its session's, a colon and a number.
    pub turns: Vec<Unit>,
    pub questions: Vec<Question>,
}

pub struct Question {
    pub text: String,
    evidence: BTreeSet<String>,
    is_adversarial: bool,
}

pub fn read(data: &Path) -> Result<Vec<Conversation>> {
    let all: Vec<Value> =
        serde_json::from_slice(&fs::read(data.join("locomo/conversations.json")).context("cannot read LoCoMo")?)?;
    Ok(all.iter().map(conversation).collect())
}

fn conversation(sample: &Value) -> Conversation {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let sessions = (1..).map_while(|number| sample["conversation"][format!("session_{number}")].as_array());
    let turn = |turn: &Value| Unit {
        tags: vec![text(&turn["dia_id"])],
        ..Unit::new(format!("{}: {}", text(&turn["speaker"]), text(&turn["text"])))
    };
    let turns = Vec::from_iter(sessions.flatten().map(turn));
    let question = |asked: &Value| {
        let listed = Vec::from_iter(asked["evidence"].as_array()?.iter().map(text)).join(" ");
        let known = listed.split([' ', ';', ',']).filter(|id| turns.iter().any(|turn| turn.tags[0] == *id));
        let evidence = Some(BTreeSet::from_iter(known.map(str::to_owned))).filter(|ids| !ids.is_empty())?;
        Some(Question { text: text(&asked["question"]), evidence, is_adversarial: asked["category"] == ADVERSARIAL })
    };
    let questions = sample["qa"].as_array().into_iter().flatten().filter_map(question).collect();
    Conversation { turns, questions }
}

/// The mean percentage of evidence found, in turns and in sessions; then the same without adversarial questions.
pub async fn recall(memories: &[(Client, &Conversation)], mode: Mode) -> Result<[f64; 4]> {
    let (session, mut shares) = (|turn: &String| turn.split(':').next().unwrap_or_default().to_owned(), Vec::new());
    let share = |wanted: BTreeSet<String>, found: &[String]| {
        found.iter().take(10).filter(|id| wanted.contains(*id)).count() as f64 / wanted.len() as f64
    };
    for (client, conversation) in memories {
        for Question { text, evidence, is_adversarial } in &conversation.questions {
            let turns = async |limit| {
                let hits = client.search(&Recall { mode, ..Recall::new(text, limit) }).await?;
                anyhow::Ok(Vec::from_iter(hits.into_iter().map(|mut hit| hit.tags.remove(0))))
            };
            let mut seen = BTreeSet::new();
            let sessions =
                Vec::from_iter(turns(100).await?.iter().map(session).filter(|session| seen.insert(session.clone())));
            let found =
                [share(evidence.clone(), &turns(10).await?), share(evidence.iter().map(session).collect(), &sessions)];
            shares.push((*is_adversarial, found));
        }
    }
    let mean = |all: bool, which: usize| {
        let counted = Vec::from_iter(
            shares.iter().filter(|(is_adversarial, _)| all || !is_adversarial).map(|(_, found)| found[which]),
        );
        100.0 * counted.iter().sum::<f64>() / counted.len() as f64
    };
    Ok([mean(true, 0), mean(true, 1), mean(false, 0), mean(false, 1)])
}
