//! A2A 1.0 over JSON-RPC: a thin way for outside agents to reach the team's tasks. The router decides, as for anyone.

mod card;
mod listing;
mod message;
pub mod rpc;
mod task;

use std::sync::Arc;

use protocol::{Action, Cause, Draft, Name, NewTask, Seq, TaskChange, TaskStep, text::clip};
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

pub use self::card::card;
use self::{
    listing::ListTasks,
    message::{Content, SendMessage},
    rpc::{Answer, Code, Request, Result},
    task::{Standing, State, TaskJson},
};
use crate::{
    auth::{self, Session},
    blocking::{LOOK_PAUSE, RECHECK},
    extract::Key,
};

const VERSION: &str = "1.0";

/// An outside agent's dealings with one member.
pub struct Desk {
    pub session: Session,
    pub agent: Name,
}

#[derive(Deserialize)]
struct TaskId {
    id: String,
}

#[derive(Serialize)]
struct Sent {
    task: TaskJson,
}

impl Desk {
    pub async fn serve(&self, request: &Request<'_>, version: Option<&str>) -> Result<Answer> {
        check_version(version)?;
        match request.method.as_str() {
            "SendMessage" => rpc::answer(Sent { task: self.send(request.params()?).await? }),
            "GetTask" => rpc::answer(self.whole(self.find(&request.params::<TaskId>()?.id).await?).await?),
            "CancelTask" => rpc::answer(self.cancel(&request.params::<TaskId>()?.id).await?),
            "ListTasks" => rpc::answer(request.params::<ListTasks>()?.page(self.standings())?),
            "SendStreamingMessage" | "SubscribeToTask" => {
                Err(Code::Unsupported.because("there is no streaming; use SendMessage and GetTask"))
            }
            "GetExtendedAgentCard" => Err(Code::Unsupported.because("there is no extended agent card")),
            "CreateTaskPushNotificationConfig"
            | "GetTaskPushNotificationConfig"
            | "ListTaskPushNotificationConfigs"
            | "DeleteTaskPushNotificationConfig" => Err(rpc::no_push()),
            other => Err(Code::NoSuchMethod.because(format!("A2A {VERSION} has no method {:?}", clip(other, 80)))),
        }
    }

    async fn send(&self, request: SendMessage) -> Result<TaskJson> {
        let content = request.content()?;
        let id = match &content.task_id {
            Some(typed) => self.follow_up(self.find(typed).await?, content).await?,
            None => self.add(content).await?,
        };
        let mut progress = self.session.view.progress();
        loop {
            let standing = self.standing(id)?;
            if request.returns_immediately() || !standing.state.is_under_way() {
                return self.whole(standing).await;
            }
            sleep(LOOK_PAUSE).await;
            let _ = timeout(RECHECK, progress.changed()).await;
            self.session.verify()?;
        }
    }

    async fn add(&self, content: Content) -> Result<Seq> {
        let (key, Content { text, data, skill, context_id, .. }) = (self.key(&content), content);
        let capability = {
            let team = &self.session.view.replica().team;
            // A retry gets its task even if the skill has since been withdrawn.
            let skill = skill.filter(|_| !team.knows_key(&self.session.member, &key));
            card::capability(team, team.member(&self.agent)?, skill)?
        };
        let task = NewTask {
            goal: if text.trim().is_empty() { "Work on this task's input.".into() } else { text },
            assignee: Some(self.agent.to_string()),
            capability,
            input: data,
            a2a_context: Some(context_id.unwrap_or_else(Key::fresh)),
            ..NewTask::default()
        };
        Ok(self.session.command(Key(key), Action::AddTask(task)).await?.id)
    }

    /// Answers the worker's question, or else tells it more.
    async fn follow_up(&self, standing: Standing, content: Content) -> Result<Seq> {
        let (id, key) = (standing.task.id, self.key(&content));
        if content.context_id.is_some_and(|context| context != standing.context()) {
            return Err(Code::InvalidParams.because(format!("contextId is not that of task {id}")));
        }
        let is_retry = self.session.view.replica().team.knows_key(&self.session.member, &key);
        if standing.task.state.is_finished() && !is_retry {
            return Err(Code::Unsupported.because(format!("task {id} has ended; send a message without a taskId")));
        }
        let draft = Draft::reply(standing.question().unwrap_or(id), content.text);
        let _accepted = self.session.command(Key(key), Action::Send(Draft { payload: content.data, ..draft })).await?;
        Ok(id)
    }

    async fn cancel(&self, typed: &str) -> Result<TaskJson> {
        let Standing { task, .. } = self.find(typed).await?;
        if !task.state.is_finished() {
            let cancel = Action::ChangeTask(TaskChange::new(TaskStep::Cancel, task.id));
            match self.session.command(Key(Key::fresh()), cancel).await {
                Err(error) if error.0.code != Cause::Conflict => return Err(error.into()),
                // A conflict means that it has just ended, and its state says how.
                _ => {}
            }
        }
        match self.standing(task.id)? {
            standing if standing.state == State::Canceled => self.whole(standing).await,
            _ => Err(Code::NotCancelable.because(format!("task {} has already ended", task.id))),
        }
    }

    /// The same for each retry of a message, and of a bounded length.
    fn key(&self, content: &Content) -> String {
        auth::hash(&format!("a2a {} {:?} {}", self.agent, content.task_id, content.message_id))
    }

    async fn find(&self, typed: &str) -> Result<Standing> {
        let id = typed.parse().map_err(|_| self.no_task(typed))?;
        // Another gateway may have added it a moment ago.
        self.session.view.reaches(id).await?;
        self.standing(id)
    }

    fn standing(&self, id: Seq) -> Result<Standing> {
        let team = &self.session.view.replica().team;
        let task = team.card_task(&self.session.member, &self.agent, id);
        task.map(|task| Standing::of(team, task)).ok_or_else(|| self.no_task(&id.to_string()))
    }

    fn standings(&self) -> Vec<Standing> {
        let team = &self.session.view.replica().team;
        team.card_tasks(&self.session.member, &self.agent).map(|task| Standing::of(team, task)).collect()
    }

    fn no_task(&self, typed: &str) -> rpc::Error {
        let (typed, agent) = (clip(typed, 80), &self.agent);
        Code::NoSuchTask.because(format!("{typed:?} is not an open or recent task that you gave {agent}"))
    }

    /// With the body of a long reply in place of its preview, since an outside agent cannot fetch objects.
    async fn whole(&self, mut standing: Standing) -> Result<TaskJson> {
        if let Some(word) = &mut standing.word
            && let Some(text) = self.body(word.reference.as_deref()).await?
        {
            Arc::make_mut(word).text = text;
        }
        if let Some(text) =
            self.body(standing.task.via_card.as_ref().and_then(|card| card.whole_note.as_deref())).await?
        {
            Arc::make_mut(&mut standing.task).note = text;
        }
        Ok(standing.json(true))
    }

    /// None if it is missing, too long or not text, so that the preview stays.
    async fn body(&self, reference: Option<&str>) -> Result<Option<String>> {
        let Some(reference) = reference else { return Ok(None) };
        let longest = self.session.view.team.bus.settings().limits.command_bytes as u64;
        match self.session.read(reference.parse()?, 0..longest).await {
            Ok((body, bytes)) => Ok(String::from_utf8(body).ok().filter(|_| bytes <= longest)),
            Err(error) if error.0.code == Cause::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

/// No version means 0.3, and a patch number does not count.
fn check_version(version: Option<&str>) -> Result<()> {
    let version = version.map(str::trim).filter(|version| !version.is_empty()).unwrap_or("0.3");
    if version.split('.').take(2).eq(VERSION.split('.')) {
        return Ok(());
    }
    let cause = format!("A2A {} is not supported; send `A2A-Version: {VERSION}`", clip(version, 20));
    Err(Code::Version.because(cause))
}
