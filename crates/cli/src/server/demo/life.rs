//! Scripted agents that keep the example team at work, so that there is something to watch and someone to talk to.

use std::{
    env,
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::Result;
use folder::Folder;
use nix::sys::signal::Signal;
use protocol::{
    Action, ClaimRequest, Draft, Effect, Expects, Finish, Heartbeat, Kind, Message, NewTask, Release, Seq, Sign,
    StatusUpdate, Step, Task, TaskChange, TaskState, TaskStep, Todo, TodoList, TodoState, ToolCall, ToolResult, Verb,
    api::{InboxQuery, ListQuery, Moment},
};
use tokio::time::sleep;

use super::{
    cast::{Actor, Stage},
    script::{FEATURES, Feature, JOBS},
};
use crate::connect::Dir;

const PROCESS: &str = "demo";
const BEAT: Duration = Duration::from_millis(1500);
/// Then the agents go offline, so that a demo that was forgotten does not fill a disk.
const LIFETIME: Duration = Duration::from_secs(4 * 3600);

/// In a process of its own, which also serves a stack that is detached.
pub fn start(folder: &Folder) -> Result<()> {
    let mut command = Command::new(env::current_exe()?);
    command.arg("demo-life").arg("--dir").arg(folder.path()).process_group(0);
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(folder.start_log(PROCESS)?).spawn()?;
    std::thread::spawn(move || child.wait());
    Ok(())
}

pub async fn stop(folder: &Folder) -> Result<()> {
    folder.pid_file(PROCESS).stop(Signal::SIGTERM, Duration::from_secs(5)).await
}

pub async fn run(dir: &Dir) -> Result<()> {
    let folder = dir.folder()?;
    let Some(_claim) = folder.pid_file(PROCESS).claim()? else { return Ok(()) };
    let (stage, mut agents) = (Stage::set(dir).await?, tokio::task::JoinSet::new());
    for (name, pace) in [("lead", 1), ("releaser", 1), ("backend", 4), ("frontend", 6), ("tester", 5), ("writer", 3)] {
        agents.spawn(Agent { actor: stage.cast(name).await?, pace, beats: 0, round: 0, job: None }.live());
    }
    let stack_ends = async {
        while folder.pid_file(crate::connect::STACK_PROCESS).is_running() {
            sleep(BEAT).await;
        }
    };
    drop(tokio::time::timeout(LIFETIME, stack_ends).await);
    folder.pid_file(PROCESS).remove();
    Ok(())
}

struct Agent {
    actor: Actor,
    /// Beats for each move.
    pace: usize,
    beats: usize,
    round: usize,
    /// Its task, and the steps of it that are done.
    job: Option<(Seq, usize)>,
}

fn feature_of(text: &str) -> &'static Feature {
    FEATURES.iter().find(|feature| text.contains(feature.name)).unwrap_or(&FEATURES[0])
}

impl Agent {
    async fn live(mut self) {
        loop {
            // A human may have paused it, or cancelled its task. It looks again at the next beat.
            if let Err(error) = self.beat().await {
                eprintln!("{}: {error:#}", self.actor.name);
                self.job = None;
            }
            sleep(BEAT).await;
        }
    }

    async fn beat(&mut self) -> Result<()> {
        let client = &self.actor.client;
        let signs = [Sign::Alive, Sign::Listening].map(|sign| Heartbeat::regular(sign, "demo"));
        let heard = client.hear(Moment::Boundary, signs).await?;
        for message in
            client.peek(&InboxQuery::default()).await?.messages.iter().filter(|mail| heard.ids.contains(&mail.id))
        {
            self.answer(message).await?;
        }
        client.mark_shown(&heard.ids).await?;
        self.beats += 1;
        let is_paused = client.hear(Moment::BeforeTool, []).await?.refusal.is_some();
        if is_paused || !(self.beats - 1).is_multiple_of(self.pace) {
            return Ok(());
        }
        let tasks = client.tasks(&ListQuery::default()).await?;
        match &*self.actor.name {
            "lead" => self.lead(&tasks).await,
            "releaser" => self.release(&tasks).await,
            _ => self.work(&tasks).await,
        }
    }

    async fn answer(&self, message: &Message) -> Result<()> {
        let asked = FEATURES.iter().find(|feature| feature.question[0] == message.text);
        let text = match asked {
            Some(feature) => feature.question[1],
            None if *message.from == *"owner" && message.kind != Kind::Channel && message.task.is_none() => {
                "Understood. I am a scripted agent, so I can say no more than that."
            }
            None if message.expects == Expects::Ack => return Ok(self.actor.client.acknowledge(message.id).await?),
            None => return Ok(()),
        };
        self.actor.send(Draft::reply(message.id, text)).await.map(drop)
    }

    async fn change(&self, step: TaskStep, task: Seq, note: &str) -> Result<()> {
        let change = TaskChange { note: note.into(), ..TaskChange::new(step, task) };
        Ok(self.actor.client.act(&Action::ChangeTask(change)).await.map(drop)?)
    }

    async fn add(&self, task: NewTask) -> Result<Seq> {
        Ok(self.actor.client.act(&Action::AddTask(task)).await?.id)
    }

    /// Accepts what is done, and keeps two features under way.
    async fn lead(&mut self, tasks: &[Task]) -> Result<()> {
        let own = Vec::from_iter(tasks.iter().filter(|task| task.supervisor == self.actor.name));
        for task in own.iter().filter(|task| task.state == TaskState::Done) {
            self.change(TaskStep::Accept, task.id, "").await?;
            if task.assignee.as_deref() == Some("writer") {
                self.actor
                    .send(Draft::new(Verb::Report, format!("All of {} is accepted.", feature_of(&task.goal).name)))
                    .await?;
            }
        }
        if own.len() > JOBS.len() {
            return Ok(());
        }
        let (feature, mut after) = (&FEATURES[self.round % FEATURES.len()], Vec::new());
        self.round += 1;
        for pair in JOBS.chunks(2) {
            let before = std::mem::take(&mut after);
            for (worker, goal, ..) in pair {
                let (goal, assignee) = (format!("{goal} {}", feature.name), Some(worker.to_string()));
                after.push(self.add(NewTask { goal, assignee, after: before.clone(), ..NewTask::default() }).await?);
            }
        }
        self.actor.state(&format!("Ship {}", feature.name), "split into four tasks").await
    }

    /// Keeps one approval open, and asks one question.
    async fn release(&mut self, tasks: &[Task]) -> Result<()> {
        const BEATS_BETWEEN: usize = 40;
        let is_waiting = tasks.iter().any(|task| task.gate && task.supervisor == self.actor.name);
        let resources_awaited = Some(Vec::from_iter(is_waiting.then(|| "the owner's approval".to_owned())));
        let current_goal = Some("Release this week's work".into());
        self.actor
            .client
            .set_status(StatusUpdate { current_goal, resources_awaited, ..StatusUpdate::default() })
            .await?;
        if is_waiting || self.beats % BEATS_BETWEEN != 1 {
            return Ok(());
        }
        self.round += 1;
        self.add(NewTask {
            goal: format!("Deploy release 1.{} to production", self.round),
            gate: true,
            ..NewTask::default()
        })
        .await?;
        if self.round == 1 {
            let question =
                Draft::new(Verb::Consult, "The migration locks `orders` for about 40 s. Run it tonight, or on Sunday?");
            self.actor.send(Draft { expects: Expects::Reply, within_seconds: Some(24 * 3600), ..question }).await?;
        }
        Ok(())
    }

    /// Takes its next task, or does one step of it.
    async fn work(&mut self, tasks: &[Task]) -> Result<()> {
        let (Actor { name, client, .. }, mut steps) = (&self.actor, Vec::new());
        let Some((_, _, root, plan)) = JOBS.iter().find(|(worker, ..)| **worker == **name) else { return Ok(()) };
        let mut own =
            tasks.iter().filter(|task| task.assignee.as_ref() == Some(name) && task.state.is_with_its_worker());
        let Some(task) = own.next() else { return Ok(()) };
        let (feature, done) =
            (feature_of(&task.goal), self.job.filter(|(id, _)| *id == task.id).map_or(0, |(_, done)| done));
        let folder = format!("{root}/{}", feature.folder);
        if done == 0 {
            self.change(TaskStep::Take, task.id, "").await?;
            client
                .act(&Action::Claim(ClaimRequest {
                    paths: vec![format!("{folder}/**")],
                    reason: task.goal.clone(),
                    ..ClaimRequest::default()
                }))
                .await?;
            let cleared = StatusUpdate {
                current_goal: Some(String::new()),
                progress: Some(String::new()),
                ..StatusUpdate::default()
            };
            // What the opening scene stated would hide the derived status.
            steps.extend(
                (self.round == 0).then_some(Step::Status(cleared)).into_iter().chain([Step::prompt(&task.goal)]),
            );
            self.round += 1;
        }
        let state = |at: usize| {
            [TodoState::Completed, TodoState::InProgress, TodoState::Pending][(at.cmp(&done) as i8 + 1) as usize]
        };
        let todos = plan.iter().enumerate().map(|(at, text)| Todo {
            text: text.to_string(),
            state: state(at),
            id: String::new(),
        });
        steps.push(Step::Todos(TodoList { todos: todos.collect() }));
        let fails = **name == *"tester" && done == 2;
        for attempt in 0..if fails { 3 } else { 1 } {
            let (tool, target, effect, output) = if fails {
                (
                    "Bash",
                    format!("npm test -- {folder} --shard={attempt}"),
                    Effect::Command,
                    "staging refused the connection".into(),
                )
            } else {
                ("Edit", format!("{folder}/part{done}"), Effect::Edit, format!("{}\n", feature.lesson).repeat(8))
            };
            steps.push(Step::ToolCall(ToolCall { tool: tool.into(), target, effect }));
            steps.push(Step::ToolResult(ToolResult {
                failed: fails,
                output,
                call: None,
                digest: self.beats as i32 + attempt,
            }));
        }
        steps.extend((done == plan.len()).then(|| Step::Finish(Finish::default())));
        client.publish(steps).await?;
        self.job = Some((task.id, done + 1));

        let say = match (&**name, done) {
            ("frontend", 1) => {
                Some(Draft { expects: Expects::Reply, ..Draft::new(Verb::Tell, feature.question[0]).to("backend") })
            }
            ("backend", 2) => {
                Some(Draft { event_type: Some("interface_changed".into()), ..Draft::post("api", feature.change) })
            }
            ("tester", 4) => Some(Draft {
                event_type: Some("approve".into()),
                ..Draft::post("review", format!("All tests of {} pass.", feature.name))
            }),
            _ => None,
        };
        if let Some(draft) = say {
            self.actor.send(draft).await?;
        }
        if done == plan.len() {
            client.act(&Action::Release(Release::default())).await?;
            self.change(TaskStep::Done, task.id, feature.lesson).await?;
        }
        Ok(())
    }
}
