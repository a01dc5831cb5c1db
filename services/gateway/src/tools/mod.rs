//! The tools that a model is given, over MCP or any other way.

mod arguments;
mod call;
mod catalog;
mod coordinate;
mod remember;

use protocol::{Member, api::Tool};
use serde_json::{Value, json};
use team::Team;

use self::catalog::TOOLS;
use crate::{auth::Session, error::ApiResult};

/// A name and a type. A name that ends in `?` is optional.
type Parameters = &'static [(&'static str, Type)];

/// Every word that is listed is in every model call of every agent, so there are as few as will do. The rest is told
/// when the tool `more` is asked for it.
struct Definition {
    name: &'static str,
    description: &'static str,
    parameters: Parameters,
    rare: Parameters,
    advice: &'static str,
    is_listed: bool,
    only_reads: bool,
    is_for: fn(&Team, &Member) -> bool,
}

enum Type {
    Text,
    Texts,
    Number,
    Fraction,
    Flag,
    Numbers,
    Object,
    /// Added by `sideband mcp`, and not shown to the model.
    Hidden,
    OneOf(&'static [&'static str]),
}

fn schema<'a>(parameters: impl Iterator<Item = &'a (&'static str, Type)> + Clone) -> serde_json::Map<String, Value> {
    let property = |(name, kind): &(&'static str, Type)| {
        let schema = match kind {
            Type::Text => json!({ "type": "string" }),
            Type::Texts => json!({ "type": "array", "items": { "type": "string" } }),
            Type::Number => json!({ "type": "integer" }),
            Type::Fraction => json!({ "type": "number" }),
            Type::Flag => json!({ "type": "boolean" }),
            Type::Numbers => json!({ "type": "array", "items": { "type": "integer" } }),
            Type::Object => json!({ "type": "object" }),
            Type::OneOf(words) => json!({ "type": "string", "enum": words }),
            Type::Hidden => return None,
        };
        Some((name.trim_end_matches('?'), schema))
    };
    let required: Vec<_> = parameters.clone().map(|(name, _)| *name).filter(|name| !name.ends_with('?')).collect();
    let required = (!required.is_empty()).then(|| ("required", json!(required)));
    let schema = [("type", json!("object")), ("properties", parameters.filter_map(property).collect())];
    schema.into_iter().chain(required).map(|(key, value)| (key.to_owned(), value)).collect()
}

impl Definition {
    fn all_parameters(&self) -> impl Iterator<Item = &(&'static str, Type)> + Clone {
        self.parameters.iter().chain(self.rare)
    }

    fn describe(&self) -> Tool {
        // Without these, Codex asks its user before each call.
        let harmless = json!({ "destructiveHint": false, "openWorldHint": false });
        Tool {
            name: self.name.into(),
            description: self.description.into(),
            input_schema: schema(self.parameters.iter()).into_iter().collect(),
            annotations: if self.only_reads { json!({ "readOnlyHint": true }) } else { harmless },
        }
    }

    fn explain(&self) -> String {
        format!("{}: {} {}\n{}", self.name, self.description, self.advice, Value::from(schema(self.all_parameters())))
    }
}

impl Session {
    /// The tools that the member's position allows.
    pub fn tools(&self) -> ApiResult<Vec<Tool>> {
        let team = &self.view.replica().team;
        let me = team.member(&self.member)?;
        let is_allowed = |tool: &&Definition| {
            tool.is_listed && (tool.only_reads || tool.name == "more" || !self.read_only) && (tool.is_for)(team, me)
        };
        Ok(TOOLS.iter().filter(is_allowed).map(Definition::describe).collect())
    }
}
