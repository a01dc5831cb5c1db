//! The summarizer: turns each member's activity into its status.
//!
//! A status is a pure fold over one activity topic. Timeouts and a model's wording are written to that topic first, so
//! a second summarizer, or one that starts again, writes the same statuses. The summaries topic is the only state.

mod model;
mod publish;
mod rules;
mod timeouts;

use std::collections::HashMap;

use anyhow::Result;
use bus::{Bus, Directory, ListedTeam, MemberInputs, Writer, all_written, trace};
pub use model::ModelSettings;
use protocol::{Activity, Name, Service, Source, Step, Summary, text::tokens};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    model::{Model, Wording},
    publish::Outgoing,
};

type Summaries = HashMap<Name, Summary>;

/// Summarizes for every team until `stop`, by rules alone or with a model's help.
pub async fn run(bus: Bus, model: Option<ModelSettings>, stop: CancellationToken) -> Result<()> {
    let model = model.map(Model::new).transpose()?;
    Directory::open(&bus).await?.serve(Service::Summarizer, stop, move |team| serve(team, model.clone())).await
}

async fn serve(team: ListedTeam, model: Option<Model>) -> Result<()> {
    let writer = std::sync::Arc::new(team.bus.writer()?);
    let summaries = watch::Sender::new(restore(&team, &writer).await?);
    let wording = model.map(|model| Wording::new(model, team.topics.clone(), writer.clone()));
    tokio::select! {
        outcome = summarize(&team, &writer, &summaries, wording) => outcome,
        outcome = timeouts::watch(&team, &writer, summaries.subscribe()) => outcome,
    }
}

async fn summarize(
    team: &ListedTeam,
    writer: &Writer,
    summaries: &watch::Sender<Summaries>,
    mut wording: Option<Wording>,
) -> Result<()> {
    let position =
        |(member, summary): (&Name, &Summary)| (team.topics.source(member, Source::Activity), summary.position);
    let positions = summaries.borrow().iter().map(position).collect();
    let mut activity = MemberInputs::<Activity>::new(team, Source::Activity, positions);

    while let Some(inputs) = activity.next(writer).await? {
        metrics::counter!("sideband_activity_total").increment(inputs.len() as u64);
        let mut outgoing = Outgoing::new(team, writer);
        for input in inputs {
            let (member, mut step) = (input.member, input.record.map(|activity| activity.step));
            let texts = step.iter_mut().filter(|step| step.is_deed()).flat_map(Step::texts_mut);
            let size: usize = texts.map(|text| tokens(text)).sum();
            let mut outcome = Ok(());
            summaries.send_modify(|summaries| {
                let summary = summaries.entry(member.clone()).or_insert_with(|| Summary::blank(member));
                summary.activity_tokens += size as i64;
                let before = rules::sighting(summary);
                let known = step.as_ref().filter(|step| rules::may_teach(step)).map(|_| rules::lessons(summary));
                let changed = rules::absorb(summary, step.as_ref(), input.position);
                let (trace, is_beat) =
                    (trace::step(Service::Summarizer, input.trace), matches!(step, Some(Step::Heartbeat(_))));
                outcome = trace::within(trace, || outgoing.add(summary, &before, changed, is_beat));
                if let (Ok(()), Some(known), true) = (&outcome, known, changed) {
                    outcome = outgoing.capture(summary, &known);
                }
                if let (Some(wording), Some(step)) = (&mut wording, &step) {
                    wording.follow(&summary.status, step, changed);
                }
            });
            outcome?;
        }
        outgoing.finish(summaries).await?;
    }
    Ok(())
}

/// Each member's latest summary. Where an older one was written after it, it is written again, to outlive compaction.
async fn restore(team: &ListedTeam, writer: &Writer) -> Result<Summaries> {
    let (mut summaries, mut last_written, mut acks) = (Summaries::new(), HashMap::new(), Vec::new());
    for summary in team.bus.history::<Summary>(&team.topics.summaries()).await?.0 {
        last_written.insert(summary.status.agent.clone(), summary.position);
        summary.post_on(&mut summaries);
    }
    for (member, summary) in summaries.iter().filter(|(member, summary)| last_written[*member] != summary.position) {
        acks.push(writer.send_keyed(&team.topics.board(), member, &summary.status)?);
        acks.push(writer.send_keyed(&team.topics.summaries(), member, summary)?);
    }
    all_written(acks).await?;
    Ok(summaries)
}

/// Adds a step of the summarizer's own to a member's activity.
fn append(writer: &Writer, topics: &protocol::Topics, member: &Name, step: Step) -> Result<bus::Ack> {
    writer.send(&topics.source(member, Source::Activity), &Activity { step })
}
