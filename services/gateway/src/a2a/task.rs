//! A task as A2A shows it.

use std::sync::Arc;

use protocol::{Expects, Message, Millis, Payload, Seq, Task, TaskState};
use serde::{Deserialize, Serialize};
use team::Team;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum State {
    #[default]
    #[serde(rename = "TASK_STATE_UNSPECIFIED")]
    Unspecified,
    #[serde(rename = "TASK_STATE_SUBMITTED")]
    Submitted,
    #[serde(rename = "TASK_STATE_WORKING")]
    Working,
    #[serde(rename = "TASK_STATE_INPUT_REQUIRED")]
    InputRequired,
    /// No task has it, but a list may ask for it.
    #[serde(rename = "TASK_STATE_AUTH_REQUIRED")]
    AuthRequired,
    #[serde(rename = "TASK_STATE_COMPLETED")]
    Completed,
    #[serde(rename = "TASK_STATE_FAILED")]
    Failed,
    #[serde(rename = "TASK_STATE_CANCELED")]
    Canceled,
    #[serde(rename = "TASK_STATE_REJECTED")]
    Rejected,
}

impl State {
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Submitted | Self::Working)
    }
}

/// A task at one moment, with what its worker has said about it.
pub struct Standing {
    pub task: Arc<Task>,
    pub word: Option<Arc<Message>>,
    pub state: State,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskJson {
    id: String,
    context_id: String,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    artifacts: Option<Vec<Artifact>>,
}

#[derive(Serialize)]
struct Status {
    state: State,
    timestamp: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<MessageJson>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct MessageJson {
    message_id: String,
    context_id: String,
    task_id: String,
    role: &'static str,
    parts: Vec<Part>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Artifact {
    artifact_id: &'static str,
    parts: Vec<Part>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Part {
    Text(String),
    Data(Payload),
}

/// None for none, since A2A allows no empty list of them.
fn parts(text: &str, data: Option<&Payload>) -> Option<Vec<Part>> {
    let text = (!text.is_empty()).then(|| Part::Text(text.into()));
    Some(Vec::from_iter(text.into_iter().chain(data.cloned().map(Part::Data)))).filter(|parts| !parts.is_empty())
}

impl Standing {
    pub fn of(team: &Team, task: &Arc<Task>) -> Self {
        let word = team.word_on(task).cloned();
        let state = match task.state {
            TaskState::Accepted => State::Completed,
            TaskState::Cancelled if !task.dropped_by.is_empty() => State::Rejected,
            TaskState::Cancelled if task.assignee.is_none() => State::Failed,
            TaskState::Cancelled => State::Canceled,
            // The router accepts it in a moment.
            TaskState::Done => State::Working,
            _ if word.as_ref().is_some_and(|word| word.expects == Expects::Reply) => State::InputRequired,
            TaskState::Taken => State::Working,
            TaskState::Waiting | TaskState::Gated | TaskState::Ready | TaskState::Assigned => State::Submitted,
        };
        Self { task: task.clone(), word, state }
    }

    pub fn context(&self) -> &str {
        self.task.via_card.as_ref().map_or("", |card| &card.context)
    }

    pub fn question(&self) -> Option<Seq> {
        self.word.as_ref().filter(|_| self.state == State::InputRequired).map(|word| word.id)
    }

    pub fn updated_at(&self) -> Millis {
        self.word.iter().map(|word| word.at).fold(self.task.since, Millis::max)
    }

    pub fn json(&self, with_artifacts: bool) -> TaskJson {
        let (task, id, context_id) = (&self.task, self.task.id.to_string(), self.context().to_owned());
        let (message_id, said) = match &self.word {
            Some(word) => (word.id.to_string(), parts(&word.text, word.payload.as_ref())),
            None => (format!("{id}-end"), parts(&task.note, None).filter(|_| task.state == TaskState::Cancelled)),
        };
        let message = said.map(|parts| MessageJson {
            message_id,
            context_id: context_id.clone(),
            task_id: id.clone(),
            role: "ROLE_AGENT",
            parts,
        });
        let timestamp = format!("{:.3}", jiff::Timestamp::from_millisecond(self.updated_at()).unwrap_or_default());
        let artifacts = with_artifacts.then(|| {
            let result = parts(&task.note, task.output.as_ref()).filter(|_| self.state == State::Completed);
            Vec::from_iter(result.map(|parts| Artifact { artifact_id: "result", parts }))
        });
        TaskJson { id, context_id, status: Status { state: self.state, timestamp, message }, artifacts }
    }
}
