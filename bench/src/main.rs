//! Benchmarks and recorded teams, each on a real stack of its own.

mod awareness;
mod coordination;
mod dashboard;
mod encoding;
mod figures;
mod floor;
mod load;
mod locomo;
mod memory;
mod messaging;
mod ours;
mod reuse;
mod team_runs;
mod trace;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
enum Command {
    /// Latency and throughput, beside a bare relay on the same broker
    Messaging(messaging::Options),
    /// The tokens that a watcher receives, and the time that a hook takes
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
    match Command::parse() {
        Command::Messaging(options) => messaging::run(options).await,
        Command::Awareness(options) => awareness::run(options).await,
        Command::Coordination(options) => coordination::run(options).await,
        Command::Dashboard(options) => dashboard::run(options).await,
        Command::Memory(options) => memory::run(options).await,
        Command::Encoding(options) => encoding::run(options).await,
        Command::TeamRuns { data } => team_runs::run(&data).await,
        Command::Relay { kafka_config, copy_to_inboxes } => floor::relay(&kafka_config, copy_to_inboxes),
    }
}
