//! Carrying a tool call out. Each is a thin way to what the other routes do.

use protocol::{
    Acknowledge, Action, Cause, Draft, Expects, Status, StatusUpdate, Step, Subscribe, Tier, Verb,
    api::{Heard, HistoryQuery, Moment},
    in_parts,
    text::{phrase, span},
};
use serde_json::{Map, Value};

use super::arguments::{Arguments, definition, parse};
use crate::{auth::Session, context::brief, error::ApiResult, extract::Key};

const HISTORY: usize = 15;

impl Session {
    /// What the model is told. The ids are to be marked as shown once it has been.
    pub async fn call_tool(&self, tool: &str, arguments: Map<String, Value>) -> ApiResult<Heard> {
        let mut arguments = parse(tool, arguments)?;
        if tool == "more" {
            return match arguments.arguments {
                Some(inner) => Box::pin(self.call_tool(&arguments.tool, inner)).await,
                None => Ok(Heard { text: definition(&arguments.tool)?.explain(), ..Heard::default() }),
            };
        }
        if !["inbox", "reply", "consult", "get"].contains(&tool) {
            let team = &self.view.replica().team;
            team.check_unpaused(team.member(&self.member)?)?;
        }
        if let Some(text) = self.coordinate(tool, &mut arguments).await? {
            return Ok(Heard { text, ..Heard::default() });
        }
        if let Some(text) = self.use_memory(tool, &mut arguments).await? {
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
            verb => self.send(verb.parse().expect("the other tools are verbs"), arguments).await?,
        };
        Ok(Heard { text: if text.is_empty() { "Nothing yet.".into() } else { text }, ..Heard::default() })
    }

    async fn send(&self, verb: Verb, mut arguments: Arguments) -> ApiResult<String> {
        let (summary, only) = (arguments.summary.take(), arguments.part);
        let whole = draft(verb, arguments);
        let drafts = match summary {
            Some(text) => in_parts(&whole.text.clone(), Draft { text, ..whole }),
            None => vec![whole],
        };
        let mut last = None;
        for draft in drafts
            .into_iter()
            .filter(|draft| only.is_none() || draft.part.as_ref().is_some_and(|part| part.number == only))
        {
            last = Some(self.command(Key(Key::fresh()), Action::Send(draft)).await?);
        }
        Ok(last.ok_or_else(|| Cause::Invalid.because("the text, with a summary, has no such part"))?.as_sent())
    }
}

fn draft(verb: Verb, mut arguments: Arguments) -> Draft {
    let (to, payload) = (arguments.recipients(), arguments.json());
    let Arguments { text, ask, ack, seconds, if_version, id, channel, r#type, severity, key, .. } = arguments;
    Draft {
        to,
        payload,
        alert_key: key,
        expects: if ask {
            Expects::Reply
        } else if ack {
            Expects::Ack
        } else {
            Expects::Nothing
        },
        within_seconds: seconds,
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
