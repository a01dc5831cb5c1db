//! The tools for claims, tasks, alerts and capabilities.

use std::mem::take;

use protocol::{
    Action, AlertChange, AlertStep, Announce, Capability, Cause, ClaimRequest, NewTask, PauseRequest, Payload, Refusal,
    Release, Seq, TaskChange, TaskStep,
};
use serde::Deserialize;
use serde_json::Value;
use team::describe_claim;

use super::call::Arguments;
use crate::{
    auth::Session,
    context::{brief, tokens},
    error::ApiResult,
    extract::Key,
};

const TASK_CHARS: usize = 1500;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Coordinating {
    resolve: Option<Seq>,
    escalate: Option<Seq>,
    paths: Vec<String>,
    reason: String,
    queue: bool,
    release: bool,
    clone: Checkout,
    r#do: String,
    json: Option<Value>,
    capability: Option<String>,
    after: Option<Vec<Seq>>,
    priority: Option<i32>,
    seconds: Option<i32>,
    shared: bool,
    deny: bool,
    resume: bool,
    list: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Checkout {
    repository: String,
    branch: String,
    commit: String,
}

/// The command that a call stands for, if it is one of these tools'.
fn action(tool: &str, arguments: &mut Arguments) -> Result<Option<Action>, Refusal> {
    let mut own = take(&mut arguments.coordinating);
    let (json, Checkout { repository, branch, commit }) =
        (own.json.take().map(|json| Payload(json.to_string())), take(&mut own.clone));
    let (id, text) = (arguments.id, arguments.text.clone());
    Ok(Some(match tool {
        "alert" => match (own.resolve, own.escalate) {
            (Some(alert), _) => Action::ChangeAlert(AlertChange { alert, step: AlertStep::Resolve }),
            (_, Some(alert)) => Action::ChangeAlert(AlertChange { alert, step: AlertStep::Escalate }),
            _ => return Ok(None),
        },
        "claim" if own.release => {
            Action::Release(Release { released: own.paths, claim: None, repository, holder: None, branch, commit })
        }
        "claim" => {
            let Coordinating { paths, reason, queue, seconds, shared, .. } = own;
            Action::Claim(ClaimRequest { paths, repository, reason, queue, seconds, shared })
        }
        "task" if own.r#do == "gate" => {
            Action::AddTask(NewTask { goal: text, input: json, gate: true, ..NewTask::default() })
        }
        "task" => {
            let step = own.r#do.parse().map_err(|expected| Cause::Invalid.because(format!("do: {expected}")))?;
            Action::ChangeTask(TaskChange { note: text, output: json, ..TaskChange::new(step, id) })
        }
        "assign" => {
            let (assignee, Coordinating { capability, after, priority, .. }) = (arguments.recipients().pop(), own);
            if id.is_some() {
                return Ok(Some(Action::ChangeTask(TaskChange {
                    assignee,
                    priority,
                    after,
                    ..TaskChange::new(TaskStep::Set, id)
                })));
            }
            let (after, priority) = (after.unwrap_or_default(), priority.unwrap_or_default());
            Action::AddTask(NewTask { goal: text, assignee, capability, input: json, after, priority, gate: false })
        }
        "offer" => {
            let capability = Capability { description: text, ..Capability::named(&arguments.name) };
            Action::Announce(Announce { capabilities: vec![capability], withdrawn: Vec::new() })
        }
        "approve" => Action::ChangeTask(TaskChange {
            note: text,
            ..TaskChange::new(if own.deny { TaskStep::Deny } else { TaskStep::Approve }, id)
        }),
        "pause" => Action::Pause(PauseRequest { paused: !own.resume, agents: arguments.recipients(), reason: text }),
        _ => return Ok(None),
    }))
}

impl Session {
    /// What the model is told, if the call is one of these tools'.
    pub(super) async fn coordinate(&self, tool: &str, arguments: &mut Arguments) -> ApiResult<Option<String>> {
        if let Some(list) = arguments.coordinating.list.take() {
            return self.list(&list).map(Some);
        }
        let Some(action) = action(tool, arguments)? else { return Ok(None) };
        let takes = matches!(&action, Action::ChangeTask(change) if change.step == TaskStep::Take);
        let accepted = self.command(Key(Key::fresh()), action).await?.0;
        let team = &self.view.replica().team;
        let outcome = match (tool, team.task(None, accepted.id), team.claims().find(|claim| claim.id == accepted.id)) {
            (_, Ok(task), _) if takes => task.framed(TASK_CHARS),
            ("task" | "assign" | "approve", Ok(task), _) => task.line(40),
            ("claim", _, Some(claim)) => describe_claim(claim, bus::now()) + ".",
            _ => "Done.".into(),
        };
        Ok(Some(accepted.after(outcome.trim_end().into())))
    }

    /// As many lines as fit, with a count of the rest.
    fn list(&self, what: &str) -> ApiResult<String> {
        let (team, now) = (&self.view.replica().team, bus::now());
        let me = Some(team.member(&self.member)?);
        let lines: Vec<_> = match what {
            "tasks" => team.tasks(me, false).iter().map(|task| task.line(100)).collect(),
            "claims" => team.claims().map(|claim| describe_claim(claim, now) + "\n").collect(),
            "alerts" => team.alerts(me).filter(|alert| !alert.resolved).map(|alert| alert.line()).collect(),
            "capabilities" => team.offers(now).iter().map(|offer| offer.line()).collect(),
            _ => {
                return Err(Cause::Invalid.because("list: expected one of tasks, claims, alerts, capabilities").into());
            }
        };
        let fitting = lines
            .iter()
            .scan(brief::BUDGET, |left, line| left.checked_sub(tokens(line)).map(|rest| *left = rest))
            .count();
        Ok(match lines.len() - fitting {
            _ if lines.is_empty() => format!("No {what}."),
            0 => lines.concat(),
            more => format!("{}[{more} more; the command line lists all]\n", lines[..fitting].concat()),
        })
    }
}
