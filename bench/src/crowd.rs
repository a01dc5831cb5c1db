//! A team of a thousand, all connected, beside a team of ten.

use std::time::{Duration, Instant};

use anyhow::Result;
use client::Client;
use futures::{StreamExt, TryStreamExt, stream};
use harness::{Stack, soon};
use protocol::StatusUpdate;
use tokio::{
    sync::mpsc,
    task::{JoinSet, block_in_place},
};

use crate::{
    figures::{Figures, ratio, record, record_times},
    load::{MEMBERS, percentile},
    ours, usage,
};

const RATE: u32 = 1000;
const CHANGES: usize = 50;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 1000)]
    members: usize,
    /// Seconds at 1,000 messages a second, in each of three turns, after one that is not counted
    #[arg(long, default_value_t = 8)]
    seconds: usize,
}

pub async fn run(Options { members, seconds }: Options) -> Result<Figures> {
    // The owner is a member too.
    let (stack, mut figures) = (Stack::start(&["--max-members", &(members + 1).to_string()]), Figures::new());
    let small = stack.team(&ours::team_file(MEMBERS));
    let pids = ["sideband", "kafka"].map(|process| stack.pid(process) as u32);
    let start = Instant::now();
    let large = stack.team(&ours::team_file(members));
    record(&mut figures, format!("apply_{members}_members_seconds"), start.elapsed().as_secs_f64());
    let teams = [ours::clients(&small, MEMBERS).await?, ours::clients(&large, members).await?];

    let (count, mut latencies) = (seconds * RATE as usize, [Vec::new(), Vec::new()]);
    // In the first, Java compiles the broker and each partition is written for the first time.
    for turn in 0..=3 {
        for (clients, latencies) in teams.iter().zip(&mut latencies) {
            usage::until_quiet(pids[0]).await?;
            let mut load = ours::gateway(clients, count).await?;
            let mut times = block_in_place(|| load.warm_up().and_then(|()| load.paced(count, RATE)))?;
            eprintln!("turn {turn}: {} members: {:.2} ms", clients.len(), percentile(&mut times, 50));
            latencies.extend(times.into_iter().filter(|_| turn > 0));
        }
    }
    let names = [MEMBERS, members].map(|size| format!("{size}_members"));
    names.iter().zip(latencies).for_each(|(name, latencies)| record_times(&mut figures, name, latencies));
    let [few, many] = names.map(|name| name + "_median_ms");
    ratio(&mut figures, format!("latency_{members}_vs_{MEMBERS}_members"), &many, &few);

    for team in [&small, &large] {
        ours::settle_trail(team).await;
    }
    record_times(&mut figures, &format!("status_to_last_of_{members}_watchers"), fan_out(&teams[1]).await?);
    let [services, broker] = usage::percent_of_a_core(pids, Duration::from_secs(15)).await?;
    record(&mut figures, format!("idle_{members}_members_services_percent_of_a_core"), services);
    record(&mut figures, format!("idle_{members}_members_broker_percent_of_a_core"), broker);
    record(&mut figures, format!("idle_{members}_members_services_mb"), usage::private_megabytes(pids[0])?);
    record(&mut figures, format!("idle_{members}_members_broker_mb"), usage::private_megabytes(pids[1])?);
    Ok(figures)
}

/// For each change of one member's status, the milliseconds from publishing it until the last client has it.
async fn fan_out(clients: &[Client]) -> Result<Vec<f64>> {
    let views: Vec<_> = stream::iter(clients).map(Client::observe).buffered(32).try_collect().await?;
    let ((seen, mut sightings), mut watchers) = (mpsc::unbounded_channel(), JoinSet::<Result<()>>::new());
    for mut view in views {
        let (seen, subject) = (seen.clone(), ours::member(0));
        watchers.spawn(async move {
            let mut goal = String::new();
            loop {
                view.changed().await?;
                let now = view.status(&subject).map(|status| status.current_goal).unwrap_or_default();
                if now != goal {
                    goal = now;
                    seen.send(Instant::now())?;
                }
            }
        });
    }
    let mut times = Vec::new();
    for change in 0..CHANGES {
        tokio::time::sleep(Duration::from_millis(100)).await;
        let start = Instant::now();
        clients[0]
            .set_status(StatusUpdate { current_goal: Some(format!("Step {change}")), ..StatusUpdate::default() })
            .await?;
        let mut last = start;
        for _ in clients {
            last = last.max(soon("a watcher", sightings.recv()).await.expect("a sender is kept"));
        }
        times.push((last - start).as_secs_f64() * 1e3);
    }
    Ok(times)
}
