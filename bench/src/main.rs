//! Benchmarks and recorded teams, each on a real stack of its own.

mod awareness;
mod commands;
mod coordination;
mod crowd;
mod dashboard;
mod encoding;
mod figures;
mod floor;
mod growth;
mod idle;
mod load;
mod locomo;
mod memory;
mod messaging;
mod ours;
mod peers;
mod reuse;
mod services;
mod team_runs;
mod trace;
mod usage;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    peers: peers::Peers,
    /// A JSON file to add the figures to
    #[arg(long, global = true, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Latency and throughput, beside a bare relay and Calfkit on the same broker
    Messaging(messaging::Options),
    /// Whole processes of the command line and hooks, beside hcom's
    Commands(commands::Options),
    /// A thousand members, all connected
    Crowd(crowd::Options),
    /// Activity, bulk encoding beside mail, several teams, and a restart
    Services(services::Options),
    /// The idle services' memory and processor time
    Idle(idle::Options),
    /// Each feature through each interface, at the usual size and at ten times that
    Growth(growth::Options),
    /// The tokens that a watcher receives
    Awareness(awareness::Options),
    /// Deadlocks, tasks in a large backlog, and the router's memory
    Coordination(coordination::Options),
    /// The dashboard in a browser, with many agents and messages
    Dashboard(dashboard::Options),
    /// What memory finds and reuses, and its speed at size
    Memory(memory::Options),
    /// The encoder by itself, beside fastembed
    Encoding(encoding::Options),
    /// Play recorded teams and a transcript through the stack, and check what arrives
    TeamRuns {
        /// A folder with team-runs/*.json and traces/claude-code.jsonl
        data: PathBuf,
    },
    /// The floor's relay, in a process of its own as the services are
    #[command(hide = true)]
    Relay {
        kafka_config: PathBuf,
        #[arg(long)]
        copy_to_inboxes: bool,
    },
}

#[tokio::main]
async fn main() -> Result<()> {
    // A thousand members have two sockets each.
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;
    let Arguments { command, peers, out } = Arguments::parse();
    let figures = match command {
        Command::Messaging(options) => messaging::run(options, &peers).await,
        Command::Commands(options) => commands::run(options, &peers).await,
        Command::Crowd(options) => crowd::run(options).await,
        Command::Services(options) => services::run(options).await,
        Command::Idle(options) => idle::run(options).await,
        Command::Growth(options) => growth::run(options, &peers).await,
        Command::Awareness(options) => awareness::run(options).await,
        Command::Coordination(options) => coordination::run(options).await,
        Command::Dashboard(options) => dashboard::run(options).await,
        Command::Memory(options) => memory::run(options).await,
        Command::Encoding(options) => encoding::run(options, &peers).await,
        Command::TeamRuns { data } => return team_runs::run(&data).await,
        Command::Relay { kafka_config, copy_to_inboxes } => return floor::relay(&kafka_config, copy_to_inboxes),
    }?;
    out.map_or(Ok(()), |file| figures::save(figures, &file))
}
