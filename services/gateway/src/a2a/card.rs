//! A member's agent card. It tells its name, role and capabilities, and nothing else of the team.

use protocol::{
    Capability, Member,
    text::{clip, some},
};
use serde_json::{Value, json};
use team::Team;

use super::{
    VERSION,
    rpc::{Code, Result},
};

pub fn card(team: &Team, agent: &Member, public_url: &str) -> Value {
    let name = &agent.name;
    let description = if agent.role.trim().is_empty() { format!("Takes tasks as {name}") } else { agent.role.clone() };
    let mut skills: Vec<_> = team.capabilities(agent).map(|it| skill(&it.name, &describe(&it))).collect();
    // A card must have a skill.
    if skills.is_empty() {
        skills.push(skill(name, &description));
    }
    let (url, modes) =
        (format!("{}/v1/a2a/{name}", public_url.trim_end_matches('/')), ["text/plain", "application/json"]);
    json!({
        "name": name,
        "description": description,
        "version": env!("CARGO_PKG_VERSION"),
        "supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": VERSION}],
        "capabilities": {"streaming": false, "pushNotifications": false, "extendedAgentCard": false},
        "securitySchemes": {"token": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}},
        "securityRequirements": [{"schemes": {"token": {"list": []}}}],
        "defaultInputModes": modes,
        "defaultOutputModes": modes,
        "skills": skills,
    })
}

fn skill(id: &str, description: &str) -> Value {
    json!({"id": id, "name": id, "description": description, "tags": [id]})
}

/// A skill has no field for a schema.
fn describe(Capability { name, description, input_schema, output_schema, .. }: &Capability) -> String {
    let mut text = if description.trim().is_empty() { name.clone() } else { description.clone() };
    for (side, schema) in [("Input", input_schema), ("Output", output_schema)] {
        text.extend(schema.iter().map(|schema| format!("\n{side} schema: {}", schema.0)));
    }
    text
}

/// The capability that a skill of the card stands for. That of a member without any stands for none.
pub fn capability(team: &Team, agent: &Member, skill: Option<String>) -> Result<Option<String>> {
    let Some(skill) = skill else { return Ok(None) };
    let names: Vec<_> = team.capabilities(agent).map(|capability| capability.name.clone()).collect();
    let known = match &names[..] {
        names if names.contains(&skill) => return Ok(Some(skill)),
        [] if *skill == *agent.name => return Ok(None),
        [] => agent.name.to_string(),
        names => some(names, 15),
    };
    Err(Code::InvalidParams.because(format!("{} has no skill {:?}; it has {known}", agent.name, clip(&skill, 80))))
}
