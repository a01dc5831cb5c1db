//! Send to receive, through Sideband, the floor and Calfkit, in turns on one broker.

use std::{
    collections::BTreeMap,
    time::{Instant, UNIX_EPOCH},
};

use anyhow::Result;
use bus::Bus;
use clap::ValueEnum;
use futures::future::OptionFuture;
use harness::{Run, Stack, Team};
use protocol::{Draft, Verb};
use serde::Deserialize;
use serde_json::json;
use team::{Retention, TopicPlan};
use tokio::task::block_in_place;

use crate::{
    figures::{Figures, ratio, record, record_times},
    floor,
    load::{self, MEMBERS, percentile},
    ours,
    peers::Peers,
    usage,
};

const RATE: u32 = 100;
/// Calfkit's messages, and the answers that it never sends.
const CALFKIT_TOPICS: [&str; 2] = ["calfkit.messages", "calfkit.answers"];

/// Each with our figure and theirs.
const RATIOS: [(&str, &str, &str); 9] = [
    ("latency_vs_calfkit", "gateway_median_ms", "calfkit_median_ms"),
    ("latency_vs_floor", "gateway_median_ms", "floor_two_hops_median_ms"),
    ("p99_vs_floor", "gateway_p99_ms", "floor_two_hops_p99_ms"),
    ("throughput_vs_floor", "gateway_per_second", "floor_three_hops_per_second"),
    ("direct_latency_vs_calfkit", "direct_median_ms", "calfkit_median_ms"),
    ("direct_latency_vs_floor", "direct_median_ms", "floor_three_hops_median_ms"),
    ("direct_p99_vs_floor", "direct_p99_ms", "floor_three_hops_p99_ms"),
    ("direct_throughput_vs_floor", "direct_per_second", "floor_three_hops_per_second"),
    ("python_throughput_vs_calfkit", "python_per_second", "calfkit_per_second"),
];

#[derive(clap::Args)]
pub struct Options {
    /// Turns that each path takes
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Seconds at 100 messages a second, in each turn
    #[arg(long, default_value_t = 5)]
    seconds: usize,
    /// Messages sent at full speed in each turn; Python sends a third of them, and Calfkit a fiftieth
    #[arg(long, default_value_t = 120_000)]
    flood: usize,
    /// Run only these
    #[arg(long, value_delimiter = ',')]
    only: Vec<Path>,
    /// Leave out the turns in which no journal is flushed
    #[arg(long)]
    only_flushed: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Path {
    Gateway,
    FloorTwoHops,
    Direct,
    FloorThreeHops,
    Python,
    Calfkit,
}

/// What `messaging.py` prints. Its times are Unix seconds.
#[derive(Deserialize)]
struct PythonTurn {
    latencies: Vec<f64>,
    sent: usize,
    flood_start: f64,
    flood_end: f64,
}

struct Turn {
    latencies: Vec<f64>,
    per_second: f64,
    /// The microseconds of processor time that the services and the broker took for each message of the flood.
    costs: Option<[f64; 2]>,
}

struct Bench<'a> {
    options: &'a Options,
    peers: &'a Peers,
    stack: &'a Stack,
    bus: Bus,
    /// For the gateway, Kafka and Python, since a path reads only its own messages.
    teams: [Team<'a>; 3],
}

pub async fn run(options: Options, peers: &Peers) -> Result<Figures> {
    let stack = Stack::start(&[]);
    let teams = [(); 3].map(|()| stack.team(&ours::team_file(MEMBERS)));
    let bench = Bench { options: &options, peers, stack: &stack, bus: stack.bus().await, teams };
    floor::create_topics(&stack).await?;
    let calfkits = CALFKIT_TOPICS.map(|name| TopicPlan { name: name.into(), retention: Retention::Journal });
    bench.bus.create_topics(&calfkits).await?;
    let journals = bench.teams.iter().map(|team| team.topics.journal());
    let journals = Vec::from_iter(journals.chain([floor::JOURNAL, CALFKIT_TOPICS[0]].map(String::from)));

    // Unmeasured, so that the first path does not pay for Java compiling the broker.
    bench.turn(Path::FloorThreeHops).await?;
    let prefixes = if options.only_flushed { &[""][..] } else { &["", "unflushed_"] };
    let mut turns: BTreeMap<String, Vec<Turn>> = BTreeMap::new();
    for round in 1..=options.rounds {
        for prefix in prefixes {
            floor::set_flushing(&stack, &journals, prefix.is_empty()).await?;
            for path in
                Path::value_variants().iter().filter(|path| options.only.is_empty() || options.only.contains(path))
            {
                let name = format!("{prefix}{}", path.to_possible_value().expect("none is skipped").get_name());
                let mut turn = bench.turn(*path).await?;
                let median = percentile(&mut turn.latencies, 50);
                eprintln!("round {round} of {}: {name}: {median:.2} ms, {:.0}/s", options.rounds, turn.per_second);
                turns.entry(name).or_default().push(turn);
            }
        }
    }

    let mut figures = Figures::new();
    turns.iter().for_each(|(name, turns)| sum_up(&mut figures, name, turns));
    for prefix in prefixes {
        for (name, ours, theirs) in RATIOS {
            ratio(&mut figures, format!("{prefix}{name}"), &format!("{prefix}{ours}"), &format!("{prefix}{theirs}"));
        }
    }
    floor::set_flushing(&stack, &journals, true).await?;
    record(&mut figures, "new_member_slowest_ms", slowest_new_member(&bench.teams[0]).await?);
    Ok(figures)
}

fn sum_up(figures: &mut Figures, name: &str, turns: &[Turn]) {
    record_times(figures, name, turns.iter().flat_map(|turn| turn.latencies.clone()).collect());
    let mut median = |measure: &str, of: &dyn Fn(&Turn) -> Option<f64>| {
        if let Some(mut values) = turns.iter().map(of).collect::<Option<Vec<_>>>() {
            record(figures, format!("{name}_{measure}"), percentile(&mut values, 50));
        }
    };
    median("per_second", &|turn| Some(turn.per_second));
    median("services_us_a_message", &|turn| turn.costs.map(|[services, _]| services));
    median("broker_us_a_message", &|turn| turn.costs.map(|[_, broker]| broker));
}

impl Bench<'_> {
    async fn turn(&self, path: Path) -> Result<Turn> {
        let (paced, flood) = (self.options.seconds * RATE as usize, self.options.flood);
        let services = self.stack.pid("sideband") as u32;
        let [for_gateway, for_kafka, _] = &self.teams;
        let (mut load, team) = match path {
            Path::Gateway => {
                (ours::gateway(&ours::clients(for_gateway, MEMBERS).await?, paced + flood).await?, Some(for_gateway))
            }
            Path::Direct => (ours::direct(for_kafka, &self.bus, paced + flood).await?, Some(for_kafka)),
            Path::FloorTwoHops | Path::FloorThreeHops => {
                (floor::connect(self.stack, path == Path::FloorThreeHops, paced + flood).await?, None)
            }
            Path::Python | Path::Calfkit => return self.python_turn(path, paced).await,
        };
        let copied_before = if let Some(team) = team { ours::copies(&self.bus, team).await? } else { [0; 2] };
        let latencies = block_in_place(|| load.warm_up().and_then(|()| load.paced(paced, RATE)))?;
        let spent = || anyhow::Ok([usage::cpu_seconds(services)?, usage::cpu_seconds(self.stack.pid("kafka") as u32)?]);
        let (before, start) = (spent()?, Instant::now());
        block_in_place(|| load.flood(flood))?;
        if let Some(team) = team {
            ours::until_copied(&self.bus, team, copied_before, load.sent).await?;
        }
        let (per_second, after) = (flood as f64 / start.elapsed().as_secs_f64(), spent()?);
        let costs = team.map(|_| [0, 1].map(|index| (after[index] - before[index]) * 1e6 / flood as f64));
        // No other path is to pay for this one's.
        OptionFuture::from(team.map(ours::settle_trail)).await;
        Ok(Turn { latencies, per_second, costs })
    }

    async fn python_turn(&self, path: Path, paced: usize) -> Result<Turn> {
        let team = &self.teams[2];
        let (flood, access) = if path == Path::Calfkit {
            (
                self.options.flood / 50,
                json!({ "calfkit": { "kafka": self.stack.bus_settings().kafka, "topics": CALFKIT_TOPICS } }),
            )
        } else {
            let tokens = [0, 1].map(|index| team.token(&ours::member(index)));
            (
                self.options.flood / 3,
                json!({ "sideband": { "url": self.stack.url(), "tokens": tokens, "to": ours::member(1) } }),
            )
        };
        nix::unistd::sync();
        let job = json!({ "system": access, "paced": paced, "rate": RATE, "flood": flood, "texts": load::texts() });
        let copied_before = ours::copies(&self.bus, team).await?;
        let PythonTurn { latencies, sent, flood_start, mut flood_end } =
            self.peers.python(include_str!("../peers/messaging.py"), &job)?;
        if path == Path::Python {
            ours::until_copied(&self.bus, team, copied_before, sent).await?;
            flood_end = UNIX_EPOCH.elapsed()?.as_secs_f64();
            ours::settle_trail(team).await;
        }
        Ok(Turn { latencies, per_second: flood as f64 / (flood_end - flood_start), costs: None })
    }
}

/// From starting `team apply` with one more member until that member has sent a message and received one.
async fn slowest_new_member(team: &Team<'_>) -> Result<f64> {
    let (veteran, mut slowest) = (team.client(&ours::member(0)), 0f64);
    for index in MEMBERS..MEMBERS + 10 {
        let (start, name) = (Instant::now(), ours::member(index));
        team.apply(&ours::team_file(index + 1)).ok();
        let newcomer = team.client(&name);
        newcomer.send(&Draft::new(Verb::Report, "hello")).await?;
        veteran.send(&Draft::new(Verb::Tell, "welcome").to(&*name)).await?;
        newcomer.subscribe(0).await?.next().await?;
        slowest = slowest.max(start.elapsed().as_secs_f64() * 1e3);
    }
    Ok(slowest)
}
