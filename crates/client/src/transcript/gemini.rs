use std::collections::HashMap;

use serde_json::Value;

use super::Session;
use crate::tools::text_of;

/// The messages of a session. In JSON Lines a message is written again, under its id, each time that it changes.
#[derive(Default)]
pub struct Chat {
    messages: Vec<Value>,
    places: HashMap<String, usize>,
}

impl Chat {
    pub fn add(&mut self, mut record: Value) {
        if let Some(Value::Array(messages)) = record.get_mut("messages").map(Value::take) {
            return messages.into_iter().for_each(|message| self.add(message));
        }
        if !matches!(record["type"].as_str(), Some("user" | "gemini")) || record.get("content").is_none() {
            return;
        }
        let end = self.messages.len();
        match record["id"].as_str().map(|id| *self.places.entry(id.into()).or_insert(end)) {
            Some(place) if place < end => self.messages[place] = record,
            _ => self.messages.push(record),
        }
    }

    pub fn read(self, session: &mut Session) {
        for message in &self.messages {
            if message["type"] == "user" {
                session.prompt(&message["content"]);
                continue;
            }
            session.say(&message["content"]);
            for call in message["toolCalls"].as_array().into_iter().flatten() {
                session.call(&call["id"], call["name"].as_str().unwrap_or_default(), call["args"].clone());
                let response = &call["result"][0]["functionResponse"]["response"];
                let text = text_of(response.get("error").unwrap_or(&response["output"]));
                if let Some(status @ ("success" | "error" | "cancelled")) = call["status"].as_str() {
                    session.result(&call["id"], |call| call.outcome(&text, status != "success"));
                }
            }
        }
    }
}
