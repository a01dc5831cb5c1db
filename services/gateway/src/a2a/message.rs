//! Reading what `SendMessage` asks for.

use protocol::Payload;
use serde::{Deserialize, de::IgnoredAny};

use super::rpc::{self, Code, Result};

#[derive(Deserialize)]
pub struct SendMessage {
    message: Message,
    configuration: Option<Configuration>,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Configuration {
    return_immediately: Option<bool>,
    task_push_notification_config: Option<IgnoredAny>,
}

/// A2A has no field for choosing a skill.
#[derive(Deserialize)]
struct Metadata {
    skill: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    message_id: String,
    role: String,
    parts: Vec<Part>,
    context_id: Option<String>,
    task_id: Option<String>,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
struct Part {
    text: Option<String>,
    data: Option<Payload>,
    raw: Option<IgnoredAny>,
    url: Option<IgnoredAny>,
}

/// A checked message, with its text parts joined.
pub struct Content {
    pub message_id: String,
    pub context_id: Option<String>,
    pub task_id: Option<String>,
    pub skill: Option<String>,
    pub text: String,
    pub data: Option<Payload>,
}

impl SendMessage {
    pub fn returns_immediately(&self) -> bool {
        self.configuration.as_ref().is_some_and(|it| it.return_immediately == Some(true))
    }

    pub fn content(&self) -> Result<Content> {
        let Message { message_id, role, parts, context_id, task_id, metadata } = &self.message;
        if self.configuration.as_ref().is_some_and(|it| it.task_push_notification_config.is_some()) {
            return Err(rpc::no_push());
        }
        if message_id.is_empty() || role != "ROLE_USER" {
            return Err(Code::InvalidParams.because("a message has a messageId, and the role ROLE_USER"));
        }
        let (text, data) = gather(parts)?;
        // In Protocol Buffers an empty string is an absent one.
        let given = |field: &Option<String>| field.clone().filter(|field| !field.is_empty());
        Ok(Content {
            message_id: message_id.clone(),
            context_id: given(context_id),
            task_id: given(task_id),
            skill: metadata.iter().chain(&self.metadata).find_map(|metadata| given(&metadata.skill)),
            text,
            data,
        })
    }
}

fn gather(parts: &[Part]) -> Result<(String, Option<Payload>)> {
    let (mut texts, mut json) = (Vec::new(), None);
    for Part { text, data, raw, url } in parts {
        match (text, data) {
            _ if raw.is_some() || url.is_some() => {
                return Err(Code::ContentType.because("a part holds text or data; files are not supported"));
            }
            (Some(text), None) => texts.push(text.as_str()),
            (None, Some(data)) if json.is_none() => json = Some(data.clone()),
            (None, Some(_)) => return Err(Code::InvalidParams.because("a message has at most one data part")),
            _ => return Err(Code::InvalidParams.because("a part holds either text or data")),
        }
    }
    let text = texts.join("\n");
    if text.trim().is_empty() && json.is_none() {
        return Err(Code::InvalidParams.because("the message is empty"));
    }
    Ok((text, json))
}
