//! `doctor`'s checks of a deployment.

use anyhow::Result;
use bus::{Bus, Directory};
use client::Client;
use protocol::{Beat, Kind, Listing, Name, Source};
use team::{Retention, TopicPlan};

use super::{Deployment, Settings};
use crate::doctor::Checks;

/// On a host that has only joined a team elsewhere, there is no deployment to check.
pub async fn run(checks: &mut Checks, deployment: Deployment, has_joined: bool) {
    if !(has_joined && deployment.has_folder())
        && let Some(settings) = checks
            .run("settings", "run `sideband up`, or give the stack's --dir", async { deployment.settings() })
            .await
    {
        as_operator(checks, &settings).await;
    }
}

async fn as_operator(checks: &mut Checks, settings: &Settings) -> Option<()> {
    if let Some(store) = checks.run("postgres", "run `sideband up`, or check --postgres-url", settings.store()).await {
        checks.run("objects", "check --objects and, for S3, the AWS_ variables", settings.objects(store)).await;
    }
    checks.run("qdrant", "check --qdrant-url and --qdrant-api-key, or --qdrant-dir", settings.qdrant()).await;
    checks
        .run("model", "run `sideband up` online, or check --model, --onnx-runtime and --device", settings.model())
        .await;
    let remedy = "run `sideband up`, or check --kafka and --kafka-config";
    let kafka = checks.run("kafka", remedy, async { Bus::probe(&settings.bus()?).await }).await;
    let gateway = async { Ok(Client::new(settings.gateway_url(), "")?.ready().await?) };
    let gateway =
        checks.run("gateway", "run `sideband up` or `sideband serve gateway`, and read its log", gateway).await;
    if settings.registry_url.is_none() {
        gateway?;
    }
    let registry = async { Bus::attach(settings.bus()?).await };
    let bus = checks.run("schema registry", "check --registry-url and --registry-login", registry).await?;
    kafka?;
    if bus.settings().require_acls {
        checks
            .run("kafka ACLs", "turn on the broker's authorizer, and let the services alter ACLs", bus.require_acls())
            .await;
    }
    let directory =
        checks.run("teams", "start a gateway, which makes the directory topic", Directory::open(&bus)).await?;
    for (team, listing) in directory.teams() {
        checks
            .run(
                &format!("retention of {team}"),
                "set the topic as `sideband team plan` says",
                check_retention(&bus, listing),
            )
            .await;
        checks.run(&format!("router of {team}"), "run `sideband serve router`", hear_owner(&bus, team)).await;
    }
    Some(())
}

async fn hear_owner(bus: &Bus, team: &Name) -> Result<()> {
    let (_, mut beats) = bus.history::<Beat>(&bus.topics(team).routers()).await?;
    let is_owners = |beat: &Beat| beat.epoch.is_some() && !beat.resigned;
    while !beats.next().await?.iter().any(|read| read.record.as_ref().is_ok_and(is_owners)) {}
    Ok(())
}

/// Of the topics that hold state, mail or what is not yet handled.
async fn check_retention(bus: &Bus, Listing { team, members, .. }: &Listing) -> Result<()> {
    let (topics, mut plans) = (bus.topics(team), Vec::new());
    let mut plan = |name, retention| plans.push(TopicPlan { name, retention });
    plan(topics.journal(), Retention::Journal);
    for member in members {
        plan(topics.source(&member.name, Source::Outbox), Retention::UntilHandled);
        Kind::INBOXES.into_iter().for_each(|kind| plan(topics.inbox(&member.name, kind), Retention::Forever));
    }
    bus.check_topics(&plans).await
}
