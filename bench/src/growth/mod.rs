//! Each feature through each interface, in a team of the usual size and in one with ten times as much of everything.

mod probes;

use std::{fs, path::PathBuf};

use anyhow::Result;
use harness::{Stack, Team};
use protocol::{Action, ClaimRequest, Draft, Expects, MarkShown, NewTask, StatusUpdate, Unit, Verb};

use crate::{
    figures::Figures,
    load::prose,
    ours::{self, each, member},
    peers::Peers,
    usage,
};

/// For each member.
const MESSAGES: usize = 100;
const UNREAD_BY_ONE: usize = 10;
const CLAIMS: usize = 9;
const TASKS: usize = 9;
const UNITS: usize = 10;
/// Of the one object that is stored and read.
const OBJECT_BYTES: usize = 20_000;

#[derive(clap::Args)]
pub struct Options {
    /// The agents of the smaller team
    #[arg(long, default_value_t = 99)]
    agents: usize,
}

pub async fn run(Options { agents }: Options, peers: &Peers) -> Result<Figures> {
    let (stack, mut figures, mut teams) = (Stack::start(&[]), Figures::new(), Vec::new());
    for agents in [agents, agents * 10] {
        let team = stack.team(&ours::team_file(agents));
        fill(&team, agents).await?;
        let object = stack.scratch.join(format!("object-{agents}"));
        fs::write(&object, String::from_iter((0..agents).map(|seed| prose(seed, OBJECT_BYTES))))?;
        teams.push((team, object));
    }
    // Both are filled first, so that both meet the same warm broker.
    let time = async |(team, object): &(Team<'_>, PathBuf)| probes::time(team, object, peers).await;
    let (small, large) = (time(&teams[0]).await?, time(&teams[1]).await?);
    println!("{:<34}{:>10}{:>13}", "", "usual ms", "tenfold ms");
    for (name, usual) in small {
        let tenfold = large[&name];
        println!("{name:<34}{usual:>10.2}{tenfold:>13.2}");
        figures.extend([(format!("growth_{name}_ms"), usual), (format!("growth_{name}_tenfold_ms"), tenfold)]);
    }
    Ok(figures)
}

/// Gives every agent a status, claims, tasks, an alert, memories and mail that is read. Only agent-0 has mail unread, from all.
async fn fill(team: &Team<'_>, agents: usize) -> Result<()> {
    let clients = ours::clients(team, agents).await?;
    let task = |number: usize| {
        let assignee = Some(member(number % agents).to_string());
        Action::AddTask(NewTask { goal: prose(number, 120), assignee, ..NewTask::default() })
    };
    each(&team.client("owner"), (0..agents * TASKS).map(task)).await?;
    for (index, client) in clients.iter().enumerate() {
        let (seed, next) = (index * MESSAGES, (index + 1) % agents);
        let claim =
            |number| ClaimRequest { paths: vec![format!("src/part_{index}/{number}.rs")], ..ClaimRequest::default() };
        let ask = Draft { expects: Expects::Reply, ..Draft::new(Verb::Report, prose(seed, 100)) };
        let mail = (seed..seed + MESSAGES).map(|seed| ours::tell(next, prose(seed, 60 + seed % 800)));
        let for_one = (seed..seed + UNREAD_BY_ONE).filter(|_| index > 0).map(|seed| ours::tell(0, prose(seed, 300)));
        let rest = [ask, Draft::new(Verb::Alert, prose(seed + 1, 80))].map(Action::Send);
        each(client, mail.chain(for_one).chain(rest).chain((0..CLAIMS).map(claim).map(Action::Claim))).await?;
        client.set_status(StatusUpdate { current_goal: Some(prose(seed, 80)), ..StatusUpdate::default() }).await?;
    }
    clients[0]
        .remember((0..agents * UNITS).map(|seed| Unit::new(format!("{seed} {}", prose(seed, 120)))).collect())
        .await?;
    for client in &clients[1..] {
        let ids = client.peek(&Default::default()).await?.messages.iter().map(|message| message.id).collect();
        client.act(&Action::MarkShown(MarkShown { ids })).await?;
    }
    ours::settle_trail(team).await;
    usage::until_quiet(team.stack.pid("sideband") as u32).await?;
    Ok(())
}
