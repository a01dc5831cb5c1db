//! Work items and gates.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, Subcommand};
use client::Client;
use protocol::{Action, NewTask, Payload, Seq, TaskChange, TaskState, TaskStep, api::Accepted};
use serde_json::json;

use crate::{
    connect::{self, Scope},
    controls::ListArgs,
    input,
    output::Output,
};

const SHOWN_CHARS: usize = 64 << 10;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum TaskCommand {
    /// Add a task for a member below me, for a capability, or for my pool
    Add(AddArgs),
    /// Take a task and show it; with no id, the most urgent that I may
    Take { id: Option<Seq> },
    /// Hand in my task's result
    Done {
        #[command(flatten)]
        task: Noted,
        /// JSON that goes with the result
        #[arg(long, value_name = "JSON")]
        output: Option<String>,
        /// How sure I am of it, from 0 to 1
        #[arg(long, value_name = "NUMBER")]
        confidence: Option<f64>,
    },
    /// Give my task back
    Drop(Noted),
    /// Accept a result, which releases the tasks after it
    Accept(Noted),
    /// Send a result back to its worker
    Reject(Noted),
    /// End a task, and those that come after it
    Cancel(Noted),
    /// Change who has a task, its priority, or what it comes after
    #[command(arg_required_else_help = true)]
    Set {
        id: Seq,
        /// "" puts it in the pool
        #[arg(long, value_name = "NAME")]
        to: Option<String>,
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        priority: Option<i32>,
        /// Replaces the list; with no id, empties it
        #[arg(long, value_name = "ID", value_delimiter = ',', num_args = 0..=1)]
        after: Option<Vec<Seq>>,
    },
    /// Show the open tasks
    List(ListArgs),
    /// Show all of one task
    Show {
        id: Seq,
        #[command(flatten)]
        scope: Scope,
    },
    /// Succeed only if a gate is approved, or another task accepted
    Check { id: Seq },
}

#[derive(Args)]
pub struct Noted {
    id: Seq,
    /// The result or the reason, or - to read it from stdin
    #[arg(default_value = "", allow_hyphen_values = true, value_parser = input::free_text)]
    text: String,
}

#[derive(Args)]
pub struct AddArgs {
    /// What is to be done, or - to read it from stdin
    #[arg(required_unless_present = "file", allow_hyphen_values = true, value_parser = input::free_text)]
    goal: Option<String>,
    /// Who is to do it
    #[arg(long, value_name = "NAME")]
    to: Option<String>,
    /// Give it to the best live agent that offers this, or something like it
    #[arg(long)]
    capability: Option<String>,
    #[arg(long, value_name = "JSON")]
    input: Option<String>,
    /// Tasks that must be accepted first
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    after: Vec<Seq>,
    /// Higher goes first
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    priority: i32,
    /// A human must approve it first; by itself, the approval is all there is to it
    #[arg(long)]
    gate: bool,
    /// If memory has the result of the same task, take that and spend no agent
    #[arg(long, conflicts_with_all = ["after", "gate"])]
    reuse: bool,
    /// Add a YAML list of tasks that name each other
    #[arg(long, conflicts_with_all = ["goal", "to", "capability", "input", "after", "priority", "gate", "reuse"])]
    file: Option<PathBuf>,
}

impl Noted {
    pub fn change(self, step: TaskStep) -> Result<TaskChange> {
        Ok(TaskChange { note: input::text(&self.text)?, ..TaskChange::new(step, self.id) })
    }
}

pub async fn run(command: TaskCommand, out: Output) -> Result<()> {
    let change = match command {
        TaskCommand::Add(args) => return add(args, out).await,
        TaskCommand::Take { id } => TaskChange::new(TaskStep::Take, id),
        TaskCommand::Done { task, output, confidence } => {
            TaskChange { output: output.map(Payload), confidence, ..task.change(TaskStep::Done)? }
        }
        TaskCommand::Drop(task) => task.change(TaskStep::Drop)?,
        TaskCommand::Accept(task) => task.change(TaskStep::Accept)?,
        TaskCommand::Reject(task) => task.change(TaskStep::Reject)?,
        TaskCommand::Cancel(task) => task.change(TaskStep::Cancel)?,
        TaskCommand::Set { id, to, priority, after } => {
            TaskChange { assignee: to, priority, after, ..TaskChange::new(TaskStep::Set, id) }
        }
        TaskCommand::List(list) => {
            return out.list(
                &list.scope.dir.member_or_admin()?.tasks(&list.query()).await?,
                "There are no tasks.",
                |task| task.line(100),
            );
        }
        TaskCommand::Show { id, scope } => {
            let task = scope.dir.member_or_admin()?.task_by_id(id, scope.team).await?;
            return out.show(&task, || task.framed(SHOWN_CHARS));
        }
        TaskCommand::Check { id } => {
            let task = connect::member()?.task_by_id(id, None).await?;
            let holds =
                task.state == TaskState::Accepted || (task.approved_by.is_some() && task.state != TaskState::Cancelled);
            ensure!(holds, "task {id} is {}, not {}", task.state, if task.gate { "approved" } else { "accepted" });
            return out.show(&task, || task.line(100));
        }
    };
    apply(change, out).await
}

pub async fn apply(change: TaskChange, out: Output) -> Result<()> {
    let (client, is_whole) = (connect::member()?, change.step == TaskStep::Take);
    show(&client, client.act(&Action::ChangeTask(change)).await?, is_whole, out).await
}

async fn show(client: &Client, accepted: Accepted, is_whole: bool, out: Output) -> Result<()> {
    let task = client.task_by_id(accepted.id, None).await?;
    let text = || if is_whole { task.framed(SHOWN_CHARS) } else { task.line(100) } + accepted.after(String::new()).trim_start();
    out.show(&task, text)
}

async fn add(
    AddArgs { goal, to, capability, input, after, priority, gate, reuse, file }: AddArgs,
    out: Output,
) -> Result<()> {
    let client = connect::member()?;
    if let Some(file) = file {
        return add_all(&client, &file, out).await;
    }
    let task = NewTask {
        goal: input::text(&goal.unwrap_or_default())?,
        assignee: to,
        capability,
        input: input.map(Payload),
        after,
        priority,
        gate,
        reuse,
        ..NewTask::default()
    };
    show(&client, client.act(&Action::AddTask(task)).await?, reuse, out).await
}

/// If one is refused, those before it are cancelled, so that the file can be mended and given again.
async fn add_all(client: &Client, file: &Path, out: Output) -> Result<()> {
    let plan = team::breakdown::parse(&input::file(file, input::SMALL)?).map_err(|problem| anyhow!(problem));
    let (plan, mut ids) = (plan.with_context(|| format!("no task was added from {}", file.display()))?, HashMap::new());
    for planned in &plan {
        let task = NewTask { after: planned.after.iter().map(|name| ids[name]).collect(), ..planned.task.clone() };
        match client.act(&Action::AddTask(task)).await {
            Ok(accepted) => _ = ids.insert(&planned.name, accepted.id),
            Err(refusal) => {
                for id in plan.iter().rev().filter_map(|added| ids.get(&added.name)) {
                    client
                        .act(&Action::ChangeTask(TaskChange::new(TaskStep::Cancel, *id)))
                        .await
                        .with_context(|| refusal.clone())?;
                }
                return Err(refusal).context(format!(
                    "{:?} was refused, and the {} before it are cancelled",
                    planned.name,
                    ids.len()
                ));
            }
        }
    }
    let line =
        |planned: &team::breakdown::Planned| format!("Added {:?} as task {}.\n", planned.name, ids[&planned.name]);
    out.show(&json!({ "ids": ids }), || plan.iter().map(line).collect())
}
