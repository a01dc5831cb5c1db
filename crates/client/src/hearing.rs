//! Text and tools for a model. The gateway frames and budgets all of it.

use std::collections::BTreeMap;

use protocol::{
    Cause, Name, Step, Subscribe, Tier,
    api::{Accepted, BudgetQuery, Edits, Framed, Heard, Hearing, Moment, Tool},
    text::phrase,
};
use serde_json::{Map, Value};

use crate::{Client, Result, http::PATIENCE, new_key};

impl Client {
    /// Publishes activity, and gives what my model should be told now. Show it, then call [`Self::mark_shown`].
    pub async fn hear(&self, moment: Moment, steps: impl IntoIterator<Item = Step>) -> Result<Heard> {
        self.exchange(&self.hearing(moment, steps)).await
    }

    /// The request that [`Self::hear`] makes, with its activity masked, to add to before [`Self::exchange`].
    pub fn hearing(&self, moment: Moment, steps: impl IntoIterator<Item = Step>) -> Hearing {
        Hearing { moment, activities: self.outgoing(steps), shown: Vec::new(), edits: Edits::default() }
    }

    pub async fn exchange(&self, hearing: &Hearing) -> Result<Heard> {
        self.post("/v1/hear", hearing, PATIENCE).await
    }

    /// My role, the roster and my open items, in at most 700 tokens.
    pub async fn brief(&self) -> Result<String> {
        self.get("/v1/brief", &()).await.map(|Framed { text }| text)
    }

    /// My teammates' statuses as a block for a prompt, in at most `budget` tokens.
    pub async fn team_block(&self, budget: usize) -> Result<String> {
        self.get("/v1/team-block", &BudgetQuery { budget: Some(budget) }).await.map(|Framed { text }| text)
    }

    /// Hears of a member, a group or `all` from this tier up, or with none stops.
    pub async fn watch(&self, target: &str, tier: Option<Tier>) -> Result<Accepted> {
        self.command("/v1/watches", &new_key(), &Subscribe { target: target.into(), tier }).await
    }

    /// The members whose status reaches me unasked.
    pub async fn watches(&self) -> Result<BTreeMap<Name, Tier>> {
        self.get("/v1/watches", &()).await
    }

    /// The tools that my position allows.
    pub async fn tools(&self) -> Result<Vec<Tool>> {
        self.get("/v1/tools", &()).await
    }

    /// Calls one of them. Give the model the text, then call [`Self::mark_shown`].
    pub async fn call_tool(&self, name: &str, mut arguments: Map<String, Value>) -> Result<Heard> {
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') {
            return Err(Cause::NotFound.because(format!("there is no tool named {}", phrase(name, 80))));
        }
        let (tool, own) = protocol::api::called(name, &mut arguments);
        for argument in own.values_mut().filter(|_| tool == "status") {
            if let Value::String(text) = argument {
                *text = mask::text(text);
            }
        }
        self.post(&format!("/v1/tools/{name}"), &arguments, crate::member::MEMORY_PATIENCE).await
    }
}
