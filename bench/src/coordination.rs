//! How soon a deadlock is named, what a task costs in a small and a large backlog, and whether the router stays small.

use std::time::Instant;

use anyhow::{Result, ensure};
use harness::{Stack, Team, soon};
use protocol::{
    Action, AlertChange, AlertStep, ClaimRequest, Draft, Expects, Finish, MarkShown, NewTask, Release, Seq, Step,
    TaskChange, TaskStep, Verb, api::InboxQuery,
};

use crate::{
    figures::{self, Figures},
    load::percentile,
    ours::each,
    usage,
};

const TEAM: &str = "limits: {commands_per_second: 10000000}\nagents: [lead, {name: api, supervisor: lead}, {name: web, supervisor: lead}]";
/// Of each kind of work, under way at once.
const AT_ONCE: usize = 200;

#[derive(clap::Args)]
pub struct Options {
    /// Finished commands after which the router's memory is read for the last time
    #[arg(long, default_value_t = 1_000_000)]
    commands: usize,
}

pub async fn run(Options { commands }: Options) -> Result<Figures> {
    let (stack, mut figures) = (Stack::start(&["--without", "router"]), Figures::new());
    let router = stack.serve(&["router"]);
    let mut record = |name: &str, figure| figures::record(&mut figures, name, figure);

    let (team, start, mut done) = (stack.team(TEAM), Instant::now(), 0);
    for quarter in 1..=4 {
        while done < commands * quarter / 4 {
            done += work(&team, done).await?;
        }
        record(&format!("router_mb_after_quarter_{quarter}"), usage::private_megabytes(router.child.id())?);
    }
    record("mixed_commands_per_second", done as f64 / start.elapsed().as_secs_f64());
    record("deadlock_slowest_ms", slowest_deadlock(&stack.team(TEAM)).await?);

    let (team, mut open) = (stack.team(TEAM), 0);
    for backlog in [0, 900, 9000] {
        each(&team.client("lead"), (open..backlog).map(|_| task("web"))).await?;
        open = backlog;
        record(&format!("task_round_median_ms_with_{backlog}_open"), task_round(&team).await?);
    }
    Ok(figures)
}

fn task(assignee: &str) -> Action {
    Action::AddTask(NewTask { goal: "Add paging".into(), assignee: Some(assignee.into()), ..NewTask::default() })
}

fn step(step: TaskStep, id: Seq) -> Action {
    Action::ChangeTask(TaskChange::new(step, id))
}

/// Tasks, claims, asks and alerts, each from start to finish. Gives the number of commands.
async fn work(team: &Team<'_>, first: usize) -> Result<usize> {
    let ([lead, api, web], numbers) =
        (["lead", "api", "web"].map(|member| team.client(member)), || first..first + AT_ONCE);
    let claim =
        |number| Action::Claim(ClaimRequest { paths: vec![format!("src/{number}.rs")], ..ClaimRequest::default() });
    let ask = |number| {
        Action::Send(Draft {
            expects: Expects::Reply,
            ..Draft::new(Verb::Tell, format!("What of x{number}?")).to("web")
        })
    };
    let tasks = each(&lead, numbers().map(|_| task("api"))).await?;
    let claims = each(&api, numbers().map(claim)).await?;
    let asks = each(&api, numbers().map(ask)).await?;
    each(&web, asks.iter().map(|id| Action::Send(Draft::reply(*id, format!("Use y{id}"))))).await?;
    let alerts =
        each(&web, numbers().map(|number| Action::Send(Draft::new(Verb::Alert, format!("Look at z{number}"))))).await?;
    each(&lead, alerts.iter().map(|&alert| Action::ChangeAlert(AlertChange { alert, step: AlertStep::Resolve })))
        .await?;
    each(&api, claims.iter().map(|id| Action::Release(Release { claim: Some(*id), ..Release::default() }))).await?;
    each(&api, tasks.iter().map(|id| step(TaskStep::Done, *id))).await?;
    each(&lead, tasks.iter().map(|id| step(TaskStep::Accept, *id))).await?;
    for member in [&lead, &api] {
        member.see(lead.seen());
        let ids = member.peek(&InboxQuery::default()).await?.messages.iter().map(|message| message.id).collect();
        member.act(&Action::MarkShown(MarkShown { ids })).await?;
    }
    Ok(9 * AT_ONCE + 2)
}

/// From the end of the turn that closes a cycle until its supervisor has the alert, the slowest of 20.
async fn slowest_deadlock(team: &Team<'_>) -> Result<f64> {
    let ([lead, api, web], mut slowest) = (["lead", "api", "web"].map(|member| team.client(member)), 0_f64);
    let mut alerts = lead.subscribe(0).await?;
    for round in 0..20 {
        let mut asks = Vec::new();
        for (from, to, name) in [(&api, &web, "web"), (&web, &api, "api")] {
            from.publish([Step::prompt("work")]).await?;
            let question = Draft::new(Verb::Tell, format!("What of x{round}?")).to(name);
            let id = from.send(&Draft { expects: Expects::Reply, ..question }).await?;
            asks.push((to, id));
        }
        for (reader, id) in &asks {
            reader.mark_shown(&[*id]).await?;
        }
        api.publish([Step::Finish(Finish::default())]).await?;
        let start = Instant::now();
        web.publish([Step::Finish(Finish::default())]).await?;
        ensure!(soon("the alert", alerts.next()).await?.text.starts_with("Deadlock"), "another message came");
        slowest = slowest.max(start.elapsed().as_secs_f64() * 1e3);
        for (reader, id) in asks {
            reader.send(&Draft::reply(id, format!("Use y{round}"))).await?;
        }
        harness::eventually("its end", async || lead.alerts(&Default::default()).await.ok().filter(Vec::is_empty))
            .await;
    }
    Ok(slowest)
}

/// Adding a task, handing it in and accepting it, one after another.
async fn task_round(team: &Team<'_>) -> Result<f64> {
    let (lead, api, mut times) = (team.client("lead"), team.client("api"), Vec::new());
    for _ in 0..200 {
        let start = Instant::now();
        let id = lead.act(&task("api")).await?.id;
        api.act(&step(TaskStep::Done, id)).await?;
        lead.act(&step(TaskStep::Accept, id)).await?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    Ok(percentile(&mut times, 50))
}
