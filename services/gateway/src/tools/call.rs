//! Carrying a tool call out. Each is a thin way to what the other routes do.

use protocol::{
    Acknowledge, Action, Cause, Draft, Expects, Hit, MemoryTask, Payload, Recall, Refusal, Remember, Seq, Severity,
    Status, StatusUpdate, Step, Subscribe, Tier, Unit, Verb,
    api::{Heard, HistoryQuery, Moment},
    text::{clip, phrase, span},
};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{TOOLS, Type, coordinate::Coordinating};
use crate::{
    auth::Session,
    context::{brief, tokens},
    error::ApiResult,
    extract::Key,
    routes::memory::ask,
};

const HISTORY: usize = 15;
const RECALL_BUDGET: usize = 1500;

/// The arguments of all tools. Which a tool takes is checked against its definition.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Arguments {
    pub text: String,
    to: Option<Recipients>,
    ask: bool,
    if_version: Option<i64>,
    pub id: Option<Seq>,
    payload: Option<Value>,
    key: Option<String>,
    #[serde(flatten)]
    pub coordinating: Coordinating,
    channel: String,
    r#type: Option<String>,
    severity: Option<Severity>,
    goal: Option<String>,
    progress: Option<String>,
    blocker: Option<String>,
    finding: Option<String>,
    agent: String,
    pub name: String,
    tier: Option<String>,
    query: String,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`to` takes names")]
enum Recipients {
    One(String),
    Many(Vec<String>),
}

impl Arguments {
    pub fn recipients(&mut self) -> Vec<String> {
        match self.to.take() {
            Some(Recipients::One(name)) => vec![name],
            Some(Recipients::Many(names)) => names,
            None => Vec::new(),
        }
    }
}

fn parse(tool: &str, mut given: Map<String, Value>) -> Result<Arguments, Refusal> {
    let definition = TOOLS.iter().find(|definition| definition.name == tool);
    let definition =
        definition.ok_or_else(|| Cause::NotFound.because(format!("there is no tool named {}", phrase(tool, 80))))?;
    let names = || definition.parameters.iter().map(|(name, _)| *name);
    let takes = format!("{tool} takes ({})", names().collect::<Vec<_>>().join(", "));
    given.retain(|_, value| !value.is_null());
    if let Some(unknown) = given.keys().find(|key| !names().any(|name| name.trim_end_matches('?') == *key)) {
        return Err(Cause::Invalid.because(format!("{takes}, not {}", phrase(unknown, 80))));
    }
    if let Some(missing) = names().find(|name| !name.ends_with('?') && !given.contains_key(*name)) {
        return Err(Cause::Invalid.because(format!("{takes}; {missing} is missing")));
    }
    // Models often put a number in quotes.
    for (name, _) in definition.parameters.iter().filter(|(_, kind)| matches!(kind, Type::Number)) {
        if let Some(value) = given.get_mut(name.trim_end_matches('?'))
            && let Some(number) = value.as_str().and_then(|text| text.trim().parse::<i64>().ok())
        {
            *value = number.into();
        }
    }
    serde_json::from_value(given.into())
        .map_err(|error| Cause::Invalid.because(format!("{takes}: {}", clip(&error.to_string(), 200))))
}

impl Session {
    /// What the model is told. The ids are to be marked as shown once it has been.
    pub async fn call_tool(&self, tool: &str, arguments: Map<String, Value>) -> ApiResult<Heard> {
        let mut arguments = parse(tool, arguments)?;
        if !["inbox", "reply", "consult"].contains(&tool) {
            let team = &self.view.replica().team;
            team.check_unpaused(team.member(&self.member)?)?;
        }
        if let Some(text) = self.coordinate(tool, &mut arguments).await? {
            return Ok(Heard { text, ..Heard::default() });
        }
        let act = async |action| self.command(Key(Key::fresh()), action).await.map(|accepted| accepted.0);
        let text = match tool {
            "inbox" => {
                self.check_may_write()?;
                let heard = self.hear(Moment::Boundary)?;
                if !heard.text.is_empty() {
                    return Ok(heard);
                }
                "No mail.".into()
            }
            "reply" if arguments.text.trim().is_empty() => {
                let id = arguments.id.unwrap_or_default();
                act(Action::Acknowledge(Acknowledge { id })).await.map(|_| format!("Acknowledged {id}."))?
            }
            "status" => {
                let Arguments { goal: current_goal, progress, blocker, finding, .. } = arguments;
                let (blockers, key_findings) = (blocker.map(|one| vec![one]), finding.map(|one| vec![one]));
                let update = StatusUpdate { current_goal, progress, blockers, key_findings, ..StatusUpdate::default() };
                format!("Your status is at version {}.", self.publish(vec![Step::Status(update)]).await?.version)
            }
            "board" if arguments.agent.is_empty() => self.team_block(brief::BUDGET)?,
            "board" => {
                let query =
                    HistoryQuery { tier: Some(Tier::Milestone), limit: Some(HISTORY), ..HistoryQuery::default() };
                self.view.history(Some(&self.member), &arguments.agent, &query).await?.iter().map(past).collect()
            }
            "watch" => {
                let typed = arguments.tier.as_deref().unwrap_or(Tier::default().as_str());
                let tier = (typed != "off").then(|| typed.parse()).transpose();
                let tier = tier.map_err(|expected| Cause::Invalid.because(format!("tier: {expected}, off")))?;
                act(Action::Watch(Subscribe { target: arguments.name, tier })).await.map(|_| "Done.".into())?
            }
            "remember" => {
                self.check_may_write()?;
                let units = vec![Unit { text: arguments.text, ..Unit::default() }];
                format!("Remembered as {}.", ask(self, MemoryTask::Remember(Remember { units })).await?.ids[0])
            }
            "recall" => {
                let recall = Recall { query: arguments.query, limit: Recall::default_limit() };
                recalled(&ask(self, MemoryTask::Recall(recall)).await?.hits)
            }
            verb => {
                act(Action::Send(draft(verb.parse().expect("the other tools are verbs"), arguments))).await?.as_sent()
            }
        };
        Ok(Heard { text: if text.is_empty() { "Nothing yet.".into() } else { text }, ..Heard::default() })
    }
}

fn draft(verb: Verb, mut arguments: Arguments) -> Draft {
    let to = arguments.recipients();
    let Arguments { text, ask, if_version, id, channel, r#type, severity, payload, key, .. } = arguments;
    Draft {
        to,
        payload: payload.map(|json| Payload(json.to_string())),
        alert_key: key,
        expects: if ask { Expects::Reply } else { Expects::Nothing },
        reply_to: id,
        channel: (verb == Verb::Post).then_some(channel),
        event_type: r#type,
        severity,
        if_version,
        ..Draft::new(verb, text)
    }
}

fn past(status: &Status) -> String {
    let Status { agent, version, updated_at, .. } = status;
    format!(
        "[status {agent}, version {version}, {} ago] {}\n",
        span(bus::now() - updated_at),
        phrase(status.headline(), 160)
    )
}

/// Each hit gets an equal share of the budget.
fn recalled(hits: &[Hit]) -> String {
    let share = RECALL_BUDGET / hits.len().max(1);
    let fitted = |hit: &Hit| {
        let mut attempts = std::iter::successors(Some(share * 3), |chars| (*chars > 1).then_some(chars * 3 / 4));
        attempts.find_map(|chars| Some(hit.framed(chars)).filter(|framed| tokens(framed) <= share))
    };
    hits.iter().filter_map(fitted).collect()
}
