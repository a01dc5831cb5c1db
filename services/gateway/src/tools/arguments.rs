//! Checking a call against its tool's definition.

use protocol::{
    Cause, Payload, Refusal, Seq, Severity,
    text::{clip, phrase},
};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Definition, TOOLS, Type, coordinate::Coordinating, remember::Remembering};

/// The arguments of all tools. Which a tool takes is checked against its definition.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Arguments {
    pub text: String,
    pub to: Option<Recipients>,
    pub id: Option<Seq>,
    #[serde(alias = "payload")]
    json: Option<Value>,
    pub key: Option<String>,
    pub seconds: Option<i32>,
    pub summary: Option<String>,
    pub agent: String,
    pub name: String,
    pub ask: bool,
    pub ack: bool,
    pub part: Option<i32>,
    pub if_version: Option<i64>,
    pub channel: String,
    pub r#type: Option<String>,
    pub severity: Option<Severity>,
    pub goal: Option<String>,
    pub progress: Option<String>,
    pub blocker: Option<String>,
    pub finding: Option<String>,
    pub tier: Option<String>,
    pub tool: String,
    pub arguments: Option<Map<String, Value>>,
    #[serde(flatten)]
    pub coordinating: Coordinating,
    #[serde(flatten)]
    pub remembering: Remembering,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`to` takes names")]
pub(super) enum Recipients {
    One(String),
    Many(Vec<String>),
}

impl Arguments {
    pub fn json(&self) -> Option<Payload> {
        self.json.as_ref().map(|json| Payload(json.to_string()))
    }

    pub fn recipients(&mut self) -> Vec<String> {
        match self.to.take() {
            Some(Recipients::One(name)) => vec![name],
            Some(Recipients::Many(names)) => names,
            None => Vec::new(),
        }
    }
}

pub(super) fn definition(tool: &str) -> Result<&'static Definition, Refusal> {
    let unknown = || Cause::NotFound.because(format!("there is no tool named {}", phrase(tool, 80)));
    TOOLS.iter().find(|definition| definition.name == tool).ok_or_else(unknown)
}

pub(super) fn parse(tool: &str, mut given: Map<String, Value>) -> Result<Arguments, Refusal> {
    let definition = definition(tool)?;
    let names = || definition.all_parameters().map(|(name, _)| *name);
    let takes = format!("{tool} takes ({})", names().collect::<Vec<_>>().join(", "));
    given.retain(|_, value| !value.is_null());
    if let Some(unknown) = given.keys().find(|key| !names().any(|name| name.trim_end_matches('?') == *key)) {
        return Err(Cause::Invalid.because(format!("{takes}, not {}", phrase(unknown, 80))));
    }
    if let Some(missing) = names().find(|name| !name.ends_with('?') && !given.contains_key(*name)) {
        return Err(Cause::Invalid.because(format!("{takes}; {missing} is missing")));
    }
    // Models often put a number in quotes, or leave them off an id that is text.
    for (name, kind) in definition.all_parameters() {
        let Some(value) = given.get_mut(name.trim_end_matches('?')) else { continue };
        match (kind, &*value) {
            (Type::Number | Type::Fraction, Value::String(text)) => {
                *value = text.trim().parse().map_or(value.clone(), Value::Number)
            }
            (Type::Text, Value::Number(number)) => *value = number.to_string().into(),
            _ => {}
        }
    }
    serde_json::from_value(given.into())
        .map_err(|error| Cause::Invalid.because(format!("{takes}: {}", clip(&error.to_string(), 200))))
}
