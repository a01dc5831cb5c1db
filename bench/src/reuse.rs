//! How often `reuse` is wrong, and how often it hits.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use client::Client;
use harness::Stack;
use protocol::{Reuse, Unit};
use serde_json::Value;

use crate::figures::{Figures, record};

const NEAR_MISSES: &str = include_str!("../../crates/meaning/cases/near-misses.tsv");

/// A stored question and an asked one.
pub type Pair = [String; 2];
type Reword = fn(&Pair) -> String;

/// The pairs of a PAWS file that differ in meaning, identical ones among them.
pub fn paws(data: &Path, language: &str) -> Result<Vec<Pair>> {
    let text = fs::read_to_string(data.join(format!("reuse/paws-{language}.tsv"))).context("cannot read PAWS")?;
    let pair = |line: &str| match Vec::from_iter(line.split('\t').map(str::trim))[..] {
        [.., stored, asked, "0"] if ![stored, asked].iter().any(|text| ["", "NS"].contains(text)) => {
            Some([stored, asked].map(String::from))
        }
        _ => None,
    };
    Ok(text.lines().filter_map(pair).collect())
}

pub async fn run(stack: &Stack, data: &Path, figures: &mut Figures) -> Result<()> {
    let fresh = || stack.team("agents: [asker]").client("asker");
    let own = NEAR_MISSES.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('\t'));
    let own = own.map(|pair| <[&str; 2]>::from(pair).map(String::from)).collect();
    for (name, pairs) in [("paws_en", paws(data, "en")?), ("paws_zh", paws(data, "zh")?), ("near_misses", own)] {
        let (identical, pairs): (Vec<_>, Vec<Pair>) = pairs.into_iter().partition(|[stored, asked]| stored == asked);
        record(figures, format!("{name}_pairs"), pairs.len() as f64);
        record(figures, format!("{name}_identical_left_out"), identical.len() as f64);
        record(figures, format!("{name}_wrong_hits"), wrong_hits(&fresh(), &pairs).await? as f64);
    }
    let rows =
        |file: &str| anyhow::Ok(serde_json::from_slice::<Vec<Value>>(&fs::read(data.join("reuse").join(file))?)?);
    record(figures, "svamp_wrong_hits", wrong_sums(&fresh(), &rows("svamp.json")?).await? as f64);

    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let (client, pairs) = (
        fresh(),
        Vec::from_iter(rows("paraphrases.json")?.iter().map(|row| [text(&row["origin"]), text(&row["similar"])])),
    );
    client.remember(pairs.iter().map(|[origin, _]| Unit::answer(origin, "an answer")).collect()).await?;
    let rewordings: [(_, Reword); 5] = [
        ("paraphrases", |[_, similar]| similar.clone()),
        ("lower_case_repeats", |[origin, _]| origin.to_lowercase()),
        ("upper_case_repeats", |[origin, _]| origin.to_uppercase()),
        ("spaced_repeats", |[origin, _]| format!("  {}\n", origin.replacen(' ', "  ", 1))),
        ("polite_repeats", |[origin, _]| format!("Hi, please {origin} Thanks!")),
    ];
    for (name, reword) in rewordings {
        let mut hits = 0;
        for pair in &pairs {
            hits += usize::from(client.reuse(&Reuse::new(reword(pair))).await?.hit);
        }
        record(figures, format!("{name}_hit_percent"), 100.0 * hits as f64 / pairs.len() as f64);
    }
    Ok(())
}

/// Each pair has a topic of its own, since what one asks may rightly be what another stores.
async fn wrong_hits(client: &Client, pairs: &[Pair]) -> Result<usize> {
    let unit = |(number, [stored, _]): (usize, &Pair)| Unit {
        topic: Some(number.to_string()),
        ..Unit::answer(stored, "an answer")
    };
    client.remember(pairs.iter().enumerate().map(unit).collect()).await?;
    let mut wrong = 0;
    for (number, [stored, asked]) in pairs.iter().enumerate() {
        if client.reuse(&Reuse { topic: Some(number.to_string()), ..Reuse::new(asked) }).await?.hit {
            println!("wrong hit: {stored:?} for {asked:?}");
            wrong += 1;
        }
    }
    Ok(wrong)
}

/// Each problem is asked of all before it, and then stored.
async fn wrong_sums(client: &Client, problems: &[Value]) -> Result<usize> {
    let mut wrong = 0;
    for problem in problems {
        let question = Vec::from_iter(["Body", "Question"].iter().filter_map(|part| problem[part].as_str())).join(" ");
        let answer = problem["Answer"].to_string();
        if client.reuse(&Reuse::new(&question)).await?.answer.is_some_and(|reused| reused != answer) {
            println!("wrong hit for {}", problem["ID"]);
            wrong += 1;
        }
        client.remember(vec![Unit::answer(question, answer)]).await?;
    }
    Ok(wrong)
}
