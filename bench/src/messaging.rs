//! Send to receive, through Sideband and through the floor, in turns on one broker.

use std::{collections::BTreeMap, path::PathBuf, time::Instant};

use anyhow::Result;
use bus::Bus;
use harness::{Run, Stack, Team, soon};
use protocol::{Draft, Verb};
use tokio::task::block_in_place;

use crate::{
    floor,
    load::{Arrivals, Load, MEMBERS, percentile},
    ours,
};

const RATE: u32 = 100;
/// Lets clients connect and Java compile the paths that the measurement will take.
const WARM_UP: (usize, u32) = (4000, 1000);

#[derive(clap::Args)]
pub struct Options {
    /// Turns that each path takes
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Seconds at 100 messages a second, in each turn
    #[arg(long, default_value_t = 8)]
    seconds: usize,
    /// Messages sent at full speed, in each turn
    #[arg(long, default_value_t = 150_000)]
    flood: usize,
    /// Where to write the figures as JSON
    #[arg(long)]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Path {
    Gateway,
    TwoHopFloor,
    Direct,
    ThreeHopFloor,
}

const PATHS: [(Path, &str); 4] = [
    (Path::Gateway, "gateway"),
    (Path::TwoHopFloor, "floor_two_hops"),
    (Path::Direct, "direct"),
    (Path::ThreeHopFloor, "floor_three_hops"),
];

#[derive(Default)]
struct Samples {
    latencies: Vec<f64>,
    rates: Vec<f64>,
}

pub async fn run(options: Options) -> Result<()> {
    let stack = Stack::start(&[]);
    let bus = stack.bus().await;
    floor::create_topics(&stack).await?;
    // Each path has a team of its own, since a path reads only its own messages.
    let teams = [stack.team(&ours::team_file(MEMBERS)), stack.team(&ours::team_file(MEMBERS))];
    let mut samples: BTreeMap<Path, Samples> = BTreeMap::new();
    let mut totals = [0, 0];
    // Unmeasured, so that the first path does not pay for Java compiling the broker.
    turn(Path::ThreeHopFloor, &teams[0], &mut 0, &bus, &options).await?;
    for round in 1..=options.rounds {
        for (path, name) in PATHS {
            let index = usize::from(path == Path::Direct);
            let (latencies, rate) = turn(path, &teams[index], &mut totals[index], &bus, &options).await?;
            let median = percentile(&mut latencies.clone(), 50);
            eprintln!("round {round} of {}: {name}: {median:.2} ms, {rate:.0}/s", options.rounds);
            let samples = samples.entry(path).or_default();
            samples.latencies.extend(latencies);
            samples.rates.push(rate);
        }
    }

    let mut figures = BTreeMap::new();
    println!("{:<18}{:>11}{:>9}{:>12}", "", "median ms", "p99 ms", "messages/s");
    for (path, name) in PATHS {
        let Samples { latencies, rates } = samples.entry(path).or_default();
        let (median, p99, rate) = (percentile(latencies, 50), percentile(latencies, 99), percentile(rates, 50));
        println!("{name:<18}{median:>11.2}{p99:>9.2}{rate:>12.0}");
        figures.extend(
            [("median_ms", median), ("p99_ms", p99), ("per_second", rate)]
                .map(|(measure, figure)| (format!("{name}_{measure}"), figure)),
        );
    }
    let ratio = |ours: &str, floor: &str| figures[ours] / figures[floor];
    let derived = [
        ("latency_vs_floor", ratio("gateway_median_ms", "floor_two_hops_median_ms")),
        ("direct_latency_vs_floor", ratio("direct_median_ms", "floor_three_hops_median_ms")),
        ("throughput_vs_floor", ratio("gateway_per_second", "floor_three_hops_per_second")),
        ("direct_throughput_vs_floor", ratio("direct_per_second", "floor_three_hops_per_second")),
        ("new_member_slowest_ms", slowest_new_member(&teams[0]).await?),
    ];
    for (name, figure) in derived {
        println!("{name}: {figure:.2}");
        figures.insert(name.into(), figure);
    }
    crate::figures::save(&figures, options.out)
}

/// One path's latencies and its rate. `total` counts what the team has sent in all turns.
async fn turn(path: Path, team: &Team<'_>, total: &mut usize, bus: &Bus, options: &Options) -> Result<(Vec<f64>, f64)> {
    let paced = options.seconds * RATE as usize;
    let arrivals = Arrivals::for_messages(WARM_UP.0 + paced + options.flood);
    let send = match path {
        Path::Gateway => ours::gateway(team, &arrivals).await?,
        Path::Direct => ours::direct(team, bus, &arrivals).await?,
        Path::TwoHopFloor | Path::ThreeHopFloor => {
            floor::connect(team.stack, path == Path::ThreeHopFloor, &arrivals).await?
        }
    };
    let mut load = Load { send, arrivals, sent: 0 };
    // The last turn's flood is still being written out, which would stall this turn's flushes.
    std::process::Command::new("sync").ok();
    let latencies = block_in_place(|| load.paced(WARM_UP.0, WARM_UP.1).and_then(|_| load.paced(paced, RATE)))?;
    let start = Instant::now();
    block_in_place(|| load.flood(options.flood))?;
    if matches!(path, Path::Gateway | Path::Direct) {
        *total += load.sent;
        soon("the copies", ours::all_copied(bus, team, *total)).await?;
    }
    Ok((latencies, options.flood as f64 / start.elapsed().as_secs_f64()))
}

/// From starting `team apply` with one more member until that member has sent a message and received one.
async fn slowest_new_member(team: &Team<'_>) -> Result<f64> {
    let (veteran, mut slowest) = (team.client(&ours::member(0)), 0f64);
    for index in MEMBERS..MEMBERS + 10 {
        let (start, name) = (Instant::now(), format!("agent-{index}"));
        team.apply(&ours::team_file(index + 1)).ok();
        let newcomer = team.client(&name);
        newcomer.send(&Draft::new(Verb::Report, "hello")).await?;
        veteran.send(&Draft::new(Verb::Tell, "welcome").to(name)).await?;
        newcomer.subscribe(0).await?.next().await?;
        slowest = slowest.max(start.elapsed().as_secs_f64() * 1e3);
    }
    Ok(slowest)
}
