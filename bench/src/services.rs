//! The services under work other than one team's mail: activity, encoding, other teams, a restart and revocations.

use std::{
    net::TcpStream,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use client::Client;
use futures::future::try_join_all;
use harness::{Run, Signal, Stack, eventually, soon};
use protocol::{Activity, Draft, Effect, Source, Step, ToolCall, ToolResult, Unit, Verb};
use tokio::task::block_in_place;

use crate::{
    figures::{Figures, ratio, record, record_times},
    load::{Load, MEMBERS, prose},
    ours, usage,
};

const PACED: usize = 1500;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Activity,
    Encoding,
    Teams,
    Restart,
    Revocation,
}

#[derive(clap::Args)]
pub struct Options {
    /// Run only these
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// Messages in the journal at the restart
    #[arg(long, default_value_t = 1_000_000)]
    entries: usize,
}

pub async fn run(Options { only, entries }: Options) -> Result<Figures> {
    let mut figures = Figures::new();
    for part in Part::value_variants().iter().filter(|part| only.is_empty() || only.contains(part)) {
        match part {
            Part::Activity => activity(&mut figures).await?,
            Part::Encoding => beside_encoding(&mut figures).await?,
            Part::Teams => teams(&mut figures).await?,
            Part::Revocation => revocation(&mut figures).await?,
            Part::Restart => restart(entries, &mut figures).await?,
        }
    }
    Ok(figures)
}

async fn new_team(stack: &Stack) -> Result<Vec<Client>> {
    ours::clients(&stack.team(&ours::team_file(MEMBERS)), MEMBERS).await
}

/// Ten agents think, call a tool and get its result. The clock stops when their statuses reflect it all.
async fn activity(figures: &mut Figures) -> Result<()> {
    const EACH: usize = 30_000;
    let step = |number: usize| match number % 3 {
        0 => Step::thought(prose(number, 200)),
        1 => {
            let (tool, target) = ("Edit".into(), format!("src/part_{}.rs", number % 97));
            Step::ToolCall(ToolCall { tool, target, effect: Effect::Edit })
        }
        _ => Step::ToolResult(ToolResult { output: prose(number, 512), ..ToolResult::default() }),
    };
    let stack = Stack::start(&[]);
    let clients = new_team(&stack).await?;
    let mut per_second = 0.0;
    // The first round warms the broker.
    for each in [EACH / 3, EACH] {
        let work = vec![Vec::from_iter((0..each).map(step)); MEMBERS];
        let start = Instant::now();
        try_join_all(clients.iter().zip(work).map(|(client, steps)| client.publish(steps))).await?;
        per_second = (each * MEMBERS) as f64 / start.elapsed().as_secs_f64();
    }
    record(figures, "activity_per_second", per_second);
    Ok(())
}

/// Mail at 100 a second, by itself and while the encoder has a backlog.
async fn beside_encoding(figures: &mut Figures) -> Result<()> {
    let stack = Stack::start(&[]);
    let clients = new_team(&stack).await?;
    let mut load = ours::gateway(&clients, 10_000 + 2 * PACED).await?;
    let alone =
        block_in_place(|| load.warm_up().and_then(|()| load.paced(10_000, 1000)).and_then(|_| load.paced(PACED, 100)))?;
    record_times(figures, "mail_without_encoding", alone);
    let (writer, units) = (clients[0].clone(), Vec::from_iter((0..50_000).map(|seed| Unit::new(prose(seed, 200)))));
    let remembering = tokio::spawn(async move { writer.remember(units).await });
    tokio::time::sleep(Duration::from_secs(2)).await;
    record_times(figures, "mail_beside_encoding", block_in_place(|| load.paced(PACED, 100))?);
    ensure!(!remembering.is_finished(), "the encoding ended before the mail did");
    remembering.abort();
    ratio(figures, "latency_beside_encoding", "mail_beside_encoding_median_ms", "mail_without_encoding_median_ms");
    Ok(())
}

/// Two teams with a router each: one at work, and then both. Then what more teams cost while idle.
async fn teams(figures: &mut Figures) -> Result<()> {
    const FLOOD: usize = 200_000;
    let stack = Stack::start(&["--without", "router"]);
    let routers = [stack.serve(&["router"]), stack.serve(&["router"])];
    let teams = [stack.team(&ours::team_file(MEMBERS)), stack.team(&ours::team_file(MEMBERS))];
    ensure!(routers.iter().all(|router| router.output().contains("took over")), "one router took both teams");
    let mut loads = Vec::new();
    for team in &teams {
        let mut load = ours::gateway(&ours::clients(team, MEMBERS).await?, 5000 + 2 * (PACED + FLOOD)).await?;
        block_in_place(|| load.warm_up().and_then(|()| load.paced(5000, 1000)))?;
        loads.push(load);
    }
    let names = [("one_team", 1), ("two_teams", 2)];
    for (name, count) in names {
        record_times(figures, name, at_once(&mut loads[..count], |load| load.paced(PACED, 100))?.concat());
    }
    let bus = stack.bus().await;
    for (name, count) in names {
        let copied_before = try_join_all(teams[..count].iter().map(|team| ours::copies(&bus, team))).await?;
        let start = Instant::now();
        at_once(&mut loads[..count], |load| load.flood(FLOOD))?;
        for (team, before) in teams.iter().zip(copied_before) {
            ours::until_copied(&bus, team, before, FLOOD).await?;
        }
        record(figures, format!("{name}_per_second"), (count * FLOOD) as f64 / start.elapsed().as_secs_f64());
    }
    ratio(figures, "latency_two_teams_vs_one", "two_teams_median_ms", "one_team_median_ms");
    ratio(figures, "throughput_two_teams_vs_one", "two_teams_per_second", "one_team_per_second");
    drop((loads, routers));
    idle_teams(figures).await
}

fn at_once<T: Send>(loads: &mut [Load], work: impl Fn(&mut Load) -> Result<T> + Sync) -> Result<Vec<T>> {
    block_in_place(|| {
        thread::scope(|scope| {
            let threads = Vec::from_iter(loads.iter_mut().map(|load| scope.spawn(|| work(load))));
            threads.into_iter().map(|thread| thread.join().expect("a load does not panic")).collect()
        })
    })
}

async fn idle_teams(figures: &mut Figures) -> Result<()> {
    const MORE: usize = 20;
    let stack = Stack::start(&[]);
    let pids = ["sideband", "kafka"].map(|process| stack.pid(process) as u32);
    let mut samples = Vec::new();
    for count in [1, MORE] {
        (0..count).for_each(|_| drop(stack.team(&ours::team_file(MEMBERS))));
        tokio::time::sleep(Duration::from_secs(15)).await;
        let [services, broker] = usage::percent_of_a_core(pids, Duration::from_secs(15)).await?;
        samples.push([services, broker, usage::private_megabytes(pids[0])?, usage::threads(pids[0])?]);
    }
    let measures = ["services_percent_of_a_core", "broker_percent_of_a_core", "services_mb", "threads"];
    for (index, measure) in measures.into_iter().enumerate() {
        record(figures, format!("each_idle_team_{measure}"), (samples[1][index] - samples[0][index]) / MORE as f64);
    }
    Ok(())
}

/// From the broker opening its port until `up` returns, and until a message has then been accepted.
async fn restart(entries: usize, figures: &mut Figures) -> Result<()> {
    let stack = Stack::start(&[]);
    let team = stack.team(&ours::team_file(MEMBERS));
    let mut load = ours::gateway(&ours::clients(&team, MEMBERS).await?, entries).await?;
    block_in_place(|| load.flood(entries))?;
    drop(load);
    let (client, broker) = (team.client("agent-0"), &stack.bus_settings().kafka["bootstrap.servers"]);
    let is_open = || TcpStream::connect(broker).is_ok();
    // The kill comes first, while the end of the flood is in no snapshot.
    for (name, is_killed) in [("restart_after_sigkill", true), ("restart", false)] {
        if is_killed {
            stack.signal("sideband", Signal::SIGKILL);
        }
        stack.admin(&["down"]).ok();
        eventually("the broker to stop", async || (!is_open()).then_some(())).await;
        let opened = block_in_place(|| {
            thread::scope(|scope| {
                let up = scope.spawn(|| stack.up(&[]));
                while !is_open() && !up.is_finished() {
                    thread::sleep(Duration::from_millis(10));
                }
                Instant::now()
            })
        });
        record(figures, format!("{name}_ready_seconds"), opened.elapsed().as_secs_f64());
        client.send(&Draft::new(Verb::Report, format!("Back after the {name}"))).await?;
        record(figures, format!("{name}_first_message_seconds"), opened.elapsed().as_secs_f64());
    }
    Ok(())
}

/// From starting `revoke` until an open WebSocket has ended and an open producer is refused, the slowest of ten.
async fn revocation(figures: &mut Figures) -> Result<()> {
    let stack = Stack::start(&[]);
    let (team, mut slowest) = (stack.team(&ours::team_file(MEMBERS)), [0_f64; 2]);
    for member in (0..MEMBERS).map(ours::member) {
        let (mut mail, writer) = (team.client(&member).subscribe(0).await?, team.kafka(&member).await.writer()?);
        let (topic, activity) =
            (team.topics.source(&member, Source::Activity), Activity { step: Step::thought("Still here") });
        let write = async || writer.send(&topic, &activity)?.offset().await;
        write().await?;
        let (start, mut revoke) = (Instant::now(), team.admin(&["revoke", &member]));
        let revoking = tokio::task::spawn_blocking(move || revoke.ok());
        let socket = async { soon("the socket's end", mail.next()).await.err().map(|_| start.elapsed()) };
        let producer = eventually("a refusal", async || write().await.err().map(|_| start.elapsed()));
        let (socket, producer) = tokio::join!(socket, producer);
        revoking.await?;
        for (slowest, time) in slowest.iter_mut().zip([socket.context("mail came instead")?, producer]) {
            *slowest = slowest.max(time.as_secs_f64() * 1e3);
        }
    }
    record(figures, "revocation_of_a_websocket_slowest_ms", slowest[0]);
    record(figures, "revocation_on_kafka_slowest_ms", slowest[1]);
    Ok(())
}
