//! What memory finds, what it reuses, and how quick it and the object store are at size.

use std::{
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use harness::{Run, Stack};
use protocol::{Draft, Mode, Reuse, Unit, Verb};

use crate::{
    figures::{Figures, record, record_times},
    locomo::{self, Conversation},
    reuse, usage,
};

const SAMPLES: usize = 500;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Recall,
    Poolings,
    Reuse,
    Size,
    Objects,
}

#[derive(clap::Args)]
pub struct Options {
    /// A folder with locomo/ and reuse/
    data: PathBuf,
    /// Run only these
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// The size at which searches are timed, after a tenth of it
    #[arg(long, default_value_t = 100_000)]
    units: usize,
}

pub async fn run(Options { data, only, units }: Options) -> Result<Figures> {
    let (conversations, mut figures) = (locomo::read(&data)?, Figures::new());
    for part in Part::value_variants().iter().filter(|part| only.is_empty() || only.contains(part)) {
        match part {
            Part::Recall => {
                recall("default", &[], &[Mode::All, Mode::Keyword, Mode::Meaning], &conversations, &mut figures).await?
            }
            Part::Poolings => poolings(&conversations, &mut figures).await?,
            Part::Reuse => reuse::run(&Stack::start(&[]), &data, &mut figures).await?,
            Part::Size => at_size(&data, &conversations, units, &mut figures).await?,
            Part::Objects => objects(&mut figures).await?,
        }
    }
    Ok(figures)
}

async fn recall(
    name: &str,
    settings: &[&str],
    modes: &[Mode],
    conversations: &[Conversation],
    figures: &mut Figures,
) -> Result<()> {
    let (stack, mut memories) = (Stack::start(settings), Vec::new());
    for conversation in conversations {
        let client = stack.team("agents: [reader]").client("reader");
        client.remember(conversation.turns.clone()).await?;
        memories.push((client, conversation));
    }
    for mode in modes {
        let measures = ["turns", "sessions", "turns_without_adversarial", "sessions_without_adversarial"];
        for (measure, percent) in measures.into_iter().zip(locomo::recall(&memories, *mode).await?) {
            record(figures, format!("locomo_{name}_by_{mode}_{measure}"), percent);
        }
    }
    Ok(())
}

async fn poolings(conversations: &[Conversation], figures: &mut Figures) -> Result<()> {
    let (model, full) = (stack::Cache::new(None)?.model().await?, tempfile::tempdir()?);
    symlink(model.join("onnx/model.onnx"), full.path().join("model.onnx"))?;
    symlink(model.join("tokenizer.json"), full.path().join("tokenizer.json"))?;
    for (name, settings) in [
        ("fp32", &["--model", &full.path().to_string_lossy()][..]),
        ("centred", &["--centre", "true"]),
        ("fused", &["--fuse-layers", "true"]),
        ("fused_and_centred", &["--fuse-layers", "true", "--centre", "true"]),
    ] {
        recall(name, settings, &[Mode::All, Mode::Meaning], conversations, figures).await?;
    }
    Ok(())
}

async fn at_size(data: &Path, conversations: &[Conversation], units: usize, figures: &mut Figures) -> Result<()> {
    let (stack, pairs) = (Stack::start(&[]), reuse::paws(data, "en")?);
    let team = stack.team("agents: [reader]");
    let turns = conversations.iter().flat_map(|conversation| &conversation.turns).map(|turn| &turn.text);
    let sentences = Vec::from_iter(
        pairs.iter().map(|[stored, _]| stored).chain(turns).map(|text| Vec::from_iter(text.split(' ').take(24))),
    );
    // The start of one real sentence and the end of another; every fourth is a question.
    let unit = |number: usize| {
        let (first, second) = (
            &sentences[number % sentences.len()],
            &sentences[(number / sentences.len() * 101 + number * 7) % sentences.len()],
        );
        let text = [&first[..first.len() / 2], &second[second.len() / 2..]].concat().join(" ");
        if number.is_multiple_of(4) {
            Unit::answer(text, format!("Answer {number}"))
        } else {
            Unit::new(format!("{text} {number}"))
        }
    };
    let questions = Vec::from_iter(conversations.iter().flat_map(|it| &it.questions).map(|question| &question.text));
    let (client, mut stored) = (team.client("reader"), 0);
    for size in [units / 10, units] {
        let start = Instant::now();
        client.remember((stored..size).map(unit).collect()).await?;
        record(
            figures,
            format!("remembered_per_second_up_to_{size}"),
            (size - stored) as f64 / start.elapsed().as_secs_f64(),
        );
        stored = size;
        // Every query is new, so no cache answers it.
        let query = |number: usize, round: &str| format!("{} {round}{size}", questions[number % questions.len()]);
        time(figures, format!("recall_just_after_{size}"), async |number| {
            Ok(client.recall(&query(number, "a"), 10).await.map(drop)?)
        })
        .await?;
        usage::until_quiet(stack.pid("sideband") as u32).await?;
        time(figures, format!("recall_at_{size}"), async |number| {
            Ok(client.recall(&query(number, "b"), 10).await.map(drop)?)
        })
        .await?;
        time(figures, format!("cached_recall_at_{size}"), async |_| {
            Ok(client.recall(questions[0], 10).await.map(drop)?)
        })
        .await?;
        let reuse = async |number: usize| {
            let repeat =
                unit(size - 4 - size % 4 - number * 4 % (size / 2)).question.filter(|_| number.is_multiple_of(2));
            let hit = client.reuse(&Reuse::new(repeat.clone().unwrap_or_else(|| query(number, "c")))).await?.hit;
            ensure!(hit == repeat.is_some(), "reuse was wrong about {repeat:?}");
            Ok(())
        };
        time(figures, format!("reuse_at_{size}"), reuse).await?;
        time(figures, format!("recall_command_at_{size}"), async |number| {
            team.cli("reader", &["recall", &query(number, "d")]).ok();
            Ok(())
        })
        .await?;
        record(figures, format!("services_mb_at_{size}"), usage::private_megabytes(stack.pid("sideband") as u32)?);
    }
    Ok(())
}

async fn time(figures: &mut Figures, name: String, step: impl AsyncFn(usize) -> Result<()>) -> Result<()> {
    let mut times = Vec::new();
    for number in 0..SAMPLES {
        let start = Instant::now();
        step(number).await?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    record_times(figures, &name, times);
    Ok(())
}

async fn objects(figures: &mut Figures) -> Result<()> {
    let stack = Stack::start(&[]);
    let team = stack.team("agents: [api, web]");
    let client = team.client("api");
    for chars in [500, 5000] {
        let send = async |number| {
            Ok(client.send(&Draft::new(Verb::Tell, format!("{number:0chars$}")).to("web")).await.map(drop)?)
        };
        time(figures, format!("send_{chars}_characters"), send).await?;
    }
    for megabytes in [20, 200] {
        let (content, start) = (vec![megabytes as u8; megabytes * 1_000_000], Instant::now());
        let reference = client.put(content).await?.reference;
        record(figures, format!("put_{megabytes}_mb_seconds"), start.elapsed().as_secs_f64());
        let start = Instant::now();
        ensure!(client.fetch(reference).await?.len() == megabytes * 1_000_000, "part of it is missing");
        record(figures, format!("get_{megabytes}_mb_seconds"), start.elapsed().as_secs_f64());
        record(
            figures,
            format!("services_mb_after_{megabytes}_mb"),
            usage::private_megabytes(stack.pid("sideband") as u32)?,
        );
    }
    Ok(())
}
