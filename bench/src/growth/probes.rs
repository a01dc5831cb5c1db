//! The calls that are timed. Agent-0 has a backlog of mail, and the other agents have none.

use std::{collections::BTreeMap, fs, path::Path, time::Instant};

use anyhow::{Context, Result, ensure};
use harness::{Run, Team, payload, soon};
use protocol::{
    Action, ClaimRequest, Command, Draft, NewTask, Receipt, Release, Source, StatusUpdate, TaskChange, TaskStep, Unit,
    Verb, api::InboxQuery,
};
use serde_json::{Value, json};

use crate::{
    load::{percentile, prose},
    ours::{self, member},
    peers::Peers,
};

const RUNS: usize = 15;

/// The median milliseconds of each call.
#[derive(Default)]
struct Times(BTreeMap<String, f64>);

impl Times {
    async fn of<T>(&mut self, name: &str, mut call: impl AsyncFnMut(usize) -> Result<T>) -> Result<()> {
        let mut times = Vec::new();
        for run in 0..RUNS {
            let start = Instant::now();
            call(run).await.with_context(|| name.to_owned())?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
        self.0.insert(name.into(), percentile(&mut times, 50));
        Ok(())
    }
}

pub async fn time(team: &Team<'_>, object: &Path, peers: &Peers) -> Result<BTreeMap<String, f64>> {
    let mut times = Times::default();
    (0..8).for_each(|index| drop(team.token(&member(index))));
    rust_sdk(team, &mut times).await?;
    reads(team, &mut times).await?;
    let reference = stores(team, object, &mut times).await?;
    let job = json!({ "url": team.stack.url(), "token": team.token("agent-0"), "runs": RUNS, "object": object });
    let python: BTreeMap<String, f64> = peers.python(include_str!("../../peers/sdk_calls.py"), &job)?;
    times.0.extend(python.into_iter().map(|(name, time)| (format!("python_{name}"), time)));
    // These use up some of the backlog.
    mcp(team, &reference, &mut times).await?;
    commands(team, &mut times).await?;
    hooks(team, &mut times).await?;
    kafka(team, &mut times).await?;
    Ok(times.0)
}

async fn rust_sdk(team: &Team<'_>, times: &mut Times) -> Result<()> {
    let [busy, agent, owner] = ["agent-0", "agent-1", "owner"].map(|member| team.client(member));
    let tell = |run| Draft::new(Verb::Tell, prose(run, 512)).to("agent-7");
    times.of("rust_tell", async |run| Ok(agent.send(&tell(run)).await?)).await?;
    let some = InboxQuery { budget: Some(4000), ..InboxQuery::default() };
    times.of("rust_inbox_in_a_budget", async |_| Ok(busy.peek(&some).await?)).await?;
    times.of("rust_inbox_whole", async |_| Ok(busy.peek(&InboxQuery::default()).await?)).await?;
    let status = |run| StatusUpdate { progress: Some(format!("{run}/{RUNS}")), ..StatusUpdate::default() };
    times.of("rust_status", async |run| Ok(agent.set_status(status(run)).await?)).await?;
    let claim_and_release = async |run| {
        let paths = vec![format!("docs/{run}/*.md")];
        let id = agent.act(&Action::Claim(ClaimRequest { paths, ..ClaimRequest::default() })).await?.id;
        Ok(agent.act(&Action::Release(Release { claim: Some(id), ..Release::default() })).await?)
    };
    times.of("rust_claim_and_release", claim_and_release).await?;
    let task_round = async |run| {
        let task = NewTask { goal: prose(run, 100), assignee: Some("agent-1".into()), ..NewTask::default() };
        let id = owner.act(&Action::AddTask(task)).await?.id;
        agent.act(&Action::ChangeTask(TaskChange::new(TaskStep::Done, id))).await?;
        Ok(owner.act(&Action::ChangeTask(TaskChange::new(TaskStep::Accept, id))).await?)
    };
    times.of("rust_task_round", task_round).await?;
    let pipeline = agent.pipeline().await?;
    times.of("websocket_tell", async |run| Ok(pipeline.submit(Action::Send(tell(run))).await.await?)).await?;
    times.of("websocket_first_message", async |_| Ok(busy.subscribe(0).await?.next().await?)).await?;
    times.of("websocket_all_statuses", async |_| Ok(agent.observe().await?)).await
}

/// Memory and objects. Gives the reference of agent-2's object.
async fn stores(team: &Team<'_>, object: &Path, times: &mut Times) -> Result<String> {
    let (agent, content) = (team.client("agent-2"), fs::read(object)?);
    let unit = |run| Unit::new(format!("By the SDK: {}", prose(run, 120)));
    times.of("rust_remember", async |run| Ok(agent.remember(vec![unit(run)]).await?)).await?;
    times.of("rust_recall", async |run| Ok(agent.recall(&prose(run, 60), 10).await?)).await?;
    // The same content is stored once, so only the first `put` writes it.
    let reference = agent.put(content.clone()).await?.reference;
    times.of("rust_put", async |_| Ok(agent.put(content.clone()).await?)).await?;
    times.of("rust_get", async |_| Ok(agent.fetch(reference).await?)).await?;
    let (reference, command) = (reference.to_string(), |arguments: &[&str]| Ok(team.cli("agent-2", arguments).ok()));
    times.of("cli_remember", async |run| command(&["remember", &format!("By a command, run {run}")])).await?;
    times.of("cli_recall", async |run| command(&["recall", &prose(run, 70)])).await?;
    times.of("cli_put", async |_| command(&["put", &object.to_string_lossy()])).await?;
    times.of("cli_get", async |_| command(&["get", &reference])).await?;
    Ok(reference)
}

async fn reads(team: &Team<'_>, times: &mut Times) -> Result<()> {
    let id = team.client("agent-1").send(&Draft::new(Verb::Tell, "Have you read this?").to("agent-7")).await?;
    for (name, member, path) in [
        ("http_board", "agent-1", "/v1/board"),
        ("http_brief", "agent-0", "/v1/brief"),
        ("http_team_block", "agent-1", "/v1/team-block"),
        ("http_history", "agent-1", "/v1/members/agent-2/history"),
        ("http_receipts", "agent-1", &format!("/v1/messages/{id}/receipts")),
        ("http_log_of_one_id", "agent-1", &format!("/v1/log?id={id}")),
        ("http_claims", "agent-1", "/v1/claims"),
        ("http_tasks", "owner", "/v1/tasks"),
        ("http_alerts", "owner", "/v1/alerts"),
        ("http_waits", "owner", "/v1/waits"),
        ("http_capabilities", "agent-1", "/v1/capabilities"),
        ("dashboard_overview", "owner", "/v1/overview"),
        ("dashboard_pane", "owner", "/v1/trail?agent=agent-1&pane=peer"),
        ("dashboard_audit_page", "owner", "/v1/trail"),
        ("dashboard_search_without_a_hit", "owner", "/v1/trail?search=absent"),
        ("dashboard_traffic", "owner", "/v1/traffic"),
        ("dashboard_heat_map", "owner", "/v1/stalls"),
        ("dashboard_health", "owner", "/v1/health"),
    ] {
        times.of(name, async |_| ours::get(team, member, path).await).await?;
    }
    Ok(())
}

async fn mcp(team: &Team<'_>, reference: &str, times: &mut Times) -> Result<()> {
    let http = reqwest::Client::new();
    let ask = async |member: &str, method: &str, params: Value| {
        let request = http.post(team.stack.url() + "/mcp").bearer_auth(team.token(member));
        let request = request.header("accept", "application/json, text/event-stream");
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let answer: Value = request.json(&body).send().await?.error_for_status()?.json().await?;
        ensure!(answer["result"].is_object() && answer["result"]["isError"] != true, "{answer}");
        Ok(())
    };
    times.of("mcp_list", async |_| ask("agent-2", "tools/list", json!({})).await).await?;
    let calls: [(_, _, &dyn Fn(usize) -> Value); 11] = [
        ("tell", "agent-2", &|run| json!({ "to": "agent-7", "text": prose(run, 512) })),
        ("inbox", "agent-0", &|_| json!({})),
        ("status", "agent-2", &|run| json!({ "progress": run.to_string() })),
        ("claim", "agent-2", &|run| json!({ "paths": [format!("mcp/{run}.rs")] })),
        ("remember", "agent-2", &|run| json!({ "text": format!("By MCP: {}", prose(run, 120)) })),
        ("recall", "agent-2", &|run| json!({ "query": prose(run, 50) })),
        ("get", "agent-2", &|_| json!({ "ref": reference })),
        ("board", "agent-2", &|_| json!({})),
        ("board_of_tasks", "agent-2", &|_| json!({ "list": "tasks" })),
        ("board_of_claims", "agent-2", &|_| json!({ "list": "claims" })),
        ("board_of_waits", "agent-2", &|_| json!({ "list": "waits" })),
    ];
    for (name, member, arguments) in calls {
        let call = |run| json!({ "name": name.split('_').next(), "arguments": arguments(run) });
        times.of(&format!("mcp_{name}"), async |run| ask(member, "tools/call", call(run)).await).await?;
    }
    Ok(())
}

async fn commands(team: &Team<'_>, times: &mut Times) -> Result<()> {
    for (name, member, line) in [
        ("tell", "agent-3", "tell agent-7 Run-#"),
        ("inbox_empty", "agent-3", "inbox"),
        ("inbox", "agent-0", "inbox"),
        ("status", "agent-3", "status --progress #"),
        ("board", "agent-3", "board"),
        ("brief", "agent-3", "brief"),
        ("claim", "agent-3", "claim cli/#.rs"),
        ("claims", "agent-3", "claims"),
        ("task_add", "owner", "task add Goal-# --to agent-7"),
        ("task_list", "agent-3", "task list"),
        ("alert", "agent-3", "alert raise Run-#"),
        ("log_of_one_agent", "agent-3", "log --agent agent-3"),
    ] {
        let command = async |run: usize| {
            let line = line.replace('#', &run.to_string());
            Ok(team.cli(member, &Vec::from_iter(line.split(' '))).current_dir(&team.stack.scratch).ok())
        };
        times.of(&format!("cli_{name}"), command).await?;
    }
    Ok(())
}

async fn hooks(team: &Team<'_>, times: &mut Times) -> Result<()> {
    let edit = json!({ "tool_name": "Edit", "tool_input": { "file_path": "/repo/src/free.rs" }, "tool_response": {} });
    for (name, member, event, own) in [
        ("session_start", "agent-4", "SessionStart", &json!({ "source": "startup" })),
        ("before_an_edit", "agent-4", "PreToolUse", &edit),
        ("no_mail", "agent-4", "PostToolUse", &edit),
        ("with_a_backlog", "agent-0", "PostToolUse", &edit),
        ("stop", "agent-4", "Stop", &json!({})),
    ] {
        let hook = async |_| {
            let output = team.hook(member, "claude").fed(&payload(event, own.clone()));
            ensure!(
                output.status.success() && !String::from_utf8_lossy(&output.stdout).contains("systemMessage"),
                "{output:?}"
            );
            Ok(())
        };
        times.of(&format!("hook_{name}"), hook).await?;
    }
    Ok(())
}

async fn kafka(team: &Team<'_>, times: &mut Times) -> Result<()> {
    let (bus, me) = (team.kafka("agent-5").await, member(5));
    let (writer, mut receipts, topic) = (bus.writer()?, bus.reader::<Receipt>(), team.topics.receipts(&me));
    receipts.add([(topic.clone(), bus.span(&topic).await?.end)])?;
    let until_receipted = async |run| {
        let command = Command { key: client::new_key(), action: ours::tell(7, prose(run, 512)) };
        writer.send(&team.topics.source(&me, Source::Outbox), &command)?;
        let is_its = |read: bus::Read<Receipt>| read.record.is_ok_and(|receipt| receipt.key == command.key);
        while !soon("a receipt", receipts.next()).await?.into_iter().any(is_its) {}
        Ok(())
    };
    times.of("kafka_tell_until_receipted", until_receipted).await
}
