//! The tools for claims, tasks, alerts and capabilities.

use std::mem::take;

use protocol::{
    Action, AlertChange, AlertStep, Announce, Capability, Cause, ClaimRequest, Hush, NewTask, PauseRequest, Payload,
    Refusal, Release, Seq, Spend, TaskChange, TaskStep,
    api::{LogLine, Progress},
    text::{clip, phrase, quote, some},
};
use serde::Deserialize;
use serde_json::Value;
use team::describe_claim;

use super::arguments::Arguments;
use crate::{
    auth::Session,
    context::{brief, tokens},
    error::ApiResult,
    extract::Key,
    routes::log::why,
};

const TASK_CHARS: usize = 1500;
/// Harnesses give up on a tool after a minute.
const LONGEST_WAIT_SECONDS: i32 = 50;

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
    capability: Option<String>,
    after: Option<Vec<Seq>>,
    priority: Option<i32>,
    confidence: Option<f64>,
    gate: bool,
    reuse: bool,
    input_schema: Option<Value>,
    output_schema: Option<Value>,
    cost: Option<f64>,
    withdraw: bool,
    all: bool,
    amount: f64,
    unit: String,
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
    let Checkout { repository, branch, commit } = take(&mut own.clone);
    let (id, text, json, seconds) = (arguments.id, arguments.text.clone(), arguments.json(), arguments.seconds);
    Ok(Some(match tool {
        "alert" => match (own.resolve, own.escalate) {
            (Some(alert), _) => Action::ChangeAlert(AlertChange { alert, step: AlertStep::Resolve }),
            (_, Some(alert)) => Action::ChangeAlert(AlertChange { alert, step: AlertStep::Escalate }),
            _ => return Ok(None),
        },
        "claim" if own.release => {
            let holder = Some(take(&mut arguments.agent)).filter(|name| !name.is_empty());
            Action::Release(Release { released: own.paths, claim: id, repository, holder, branch, commit })
        }
        "claim" => {
            let Coordinating { paths, reason, queue, shared, .. } = own;
            Action::Claim(ClaimRequest { paths, repository, reason, queue, seconds, shared })
        }
        "task" if own.r#do == "gate" => {
            Action::AddTask(NewTask { goal: text, input: json, gate: true, ..NewTask::default() })
        }
        "task" => {
            let step = own.r#do.parse().map_err(|expected| Cause::Invalid.because(format!("do: {expected}")))?;
            Action::ChangeTask(TaskChange {
                note: text,
                output: json,
                confidence: own.confidence,
                ..TaskChange::new(step, id)
            })
        }
        "assign" => {
            let (assignee, Coordinating { capability, after, priority, gate, reuse, .. }) =
                (arguments.recipients().pop(), own);
            if id.is_some() {
                return Ok(Some(Action::ChangeTask(TaskChange {
                    assignee,
                    priority,
                    after,
                    ..TaskChange::new(TaskStep::Set, id)
                })));
            }
            let (after, priority) = (after.unwrap_or_default(), priority.unwrap_or_default());
            Action::AddTask(NewTask {
                goal: text,
                assignee,
                capability,
                input: json,
                after,
                priority,
                gate,
                reuse,
                ..NewTask::default()
            })
        }
        "offer" if own.withdraw => {
            Action::Announce(Announce { capabilities: Vec::new(), withdrawn: vec![take(&mut arguments.name)] })
        }
        "offer" => {
            let [input_schema, output_schema] =
                [own.input_schema, own.output_schema].map(|schema| schema.map(|json| Payload(json.to_string())));
            let named = Capability::named(&arguments.name);
            let capability = Capability {
                description: text,
                input_schema,
                output_schema,
                cost: own.cost.unwrap_or(named.cost),
                ..named
            };
            Action::Announce(Announce { capabilities: vec![capability], withdrawn: Vec::new() })
        }
        "silence" => Action::Silence(Hush {
            keys: arguments.key.take().unwrap_or_default(),
            seconds: seconds.unwrap_or_default(),
        }),
        "spend" => Action::Spend(Spend { amount: own.amount, unit: own.unit }),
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
        if let Some(text) = self.look(tool, arguments).await? {
            return Ok(Some(text));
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

    /// The calls that change nothing.
    async fn look(
        &self,
        tool: &str,
        Arguments { id, seconds, coordinating, .. }: &Arguments,
    ) -> ApiResult<Option<String>> {
        let id = id.unwrap_or_default();
        if tool == "wait" {
            return Ok(Some(self.wait(id, seconds.unwrap_or(i32::MAX).min(LONGEST_WAIT_SECONDS).into()).await?.text));
        }
        if tool == "why" {
            let chain = why(&self.view, Some(&self.member), id).await?;
            return Ok(Some(fitting("such entry that you may see", chain.iter().rev().map(cause).collect())));
        }
        let (team, now) = (&self.view.replica().team, bus::now());
        let me = Some(team.member(&self.member)?);
        let Coordinating { list, capability, r#do, all, .. } = coordinating;
        let (what, lines) = match (tool, list.as_deref(), capability) {
            ("task", ..) if r#do == "show" => return Ok(Some(team.task_or_gate(me, id)?.framed(TASK_CHARS))),
            ("receipts", ..) => (
                "such recent message of yours",
                team.progress(&self.member, id, now).iter().map(Progress::line).collect(),
            ),
            ("board", _, Some(name)) => {
                let offers = team.offers(now).into_iter().filter(|offer| offer.capability.name == *name);
                ("such capability", offers.map(|offer| offer.line() + &schemas(&offer.capability)).collect())
            }
            (_, Some(what @ "tasks"), _) => (what, team.tasks(me, *all).iter().map(|task| task.line(100)).collect()),
            (_, Some(what @ "claims"), _) => {
                (what, team.claims().map(|claim| describe_claim(claim, now) + "\n").collect())
            }
            (_, Some(what @ "alerts"), _) => {
                (what, team.alerts(me).filter(|alert| *all || !alert.resolved).map(|alert| alert.line()).collect())
            }
            (_, Some(what @ "capabilities"), _) => (what, team.offers(now).iter().map(|offer| offer.line()).collect()),
            (_, Some(what @ "waits"), _) => {
                (what, team.waits_seen_by(me, now).iter().map(|wait| format!("{wait}\n")).collect())
            }
            (_, Some(_), _) => {
                return Err(Cause::Invalid
                    .because("list: expected one of tasks, claims, alerts, capabilities, waits")
                    .into());
            }
            _ => return Ok(None),
        };
        Ok(Some(fitting(what, lines)))
    }
}

fn cause(LogLine { id, event, from, to, text, cause, .. }: &LogLine) -> String {
    let after = cause.map(|cause| format!(", after {cause}")).unwrap_or_default();
    let to = if to.is_empty() { String::new() } else { format!(" to {}", some(to, 5)) };
    format!("[{event} {id}{after}] from {}{to} {}\n", from.as_deref().unwrap_or("the admin"), phrase(text, 120))
}

fn schemas(Capability { input_schema, output_schema, .. }: &Capability) -> String {
    let quoted = |(label, schema): (&str, &Option<Payload>)| {
        Some(format!("{label}:\n{}", quote(&clip(&schema.as_ref()?.0, TASK_CHARS / 2))))
    };
    [("input", input_schema), ("output", output_schema)].into_iter().filter_map(quoted).collect()
}

/// As many lines as fit, with a count of the rest.
fn fitting(what: &str, lines: Vec<String>) -> String {
    let fitting =
        lines.iter().scan(brief::BUDGET, |left, line| left.checked_sub(tokens(line)).map(|rest| *left = rest)).count();
    match lines.len() - fitting {
        _ if lines.is_empty() => format!("No {what}."),
        0 => lines.concat(),
        more => format!("{}[{more} more; the command line lists all]\n", lines[..fitting].concat()),
    }
}
