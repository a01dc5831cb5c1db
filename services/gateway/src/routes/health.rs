//! Whether the gateway is well, and how a team's services keep up.

use std::{collections::HashMap, time::Duration};

use axum::{Json, extract::State};
use protocol::{
    DeadLetter, MemberKind,
    api::{Health, Rejected, TeamQuery, TokenUse},
};

use crate::{Shared, auth::Caller, error::ApiResult, extract::Query, vitals};

/// Of the team's latest dead letters.
const LOOKED_AT: i64 = 500;
const SHOWN: usize = 50;
const PATIENCE: Duration = Duration::from_secs(20);

/// Whether the process is alive.
#[utoipa::path(get, path = "/healthz", security(()), responses((status = OK, body = String)))]
pub async fn live() -> &'static str {
    "ok\n"
}

/// Whether the gateway is connected to Kafka and up to date with every team.
#[utoipa::path(get, path = "/readyz", security(()), responses((status = OK, body = String)))]
pub async fn ready(State(gateway): State<Shared>) -> ApiResult<&'static str> {
    gateway.bus()?;
    gateway.teams.check_ready().map(|()| "ready\n")
}

/// This process's metrics, for Prometheus. They name no team or member.
#[utoipa::path(get, path = "/metrics", security(()), responses((status = OK, body = String)))]
pub async fn metrics(State(gateway): State<Shared>) -> String {
    vitals::measure(gateway.clone()).await;
    gateway.metrics.render()
}

/// Each service's lag, the dead letters, and what agents have been given and spared.
#[utoipa::path(get, path = "/v1/health", params(TeamQuery), responses((status = OK, body = Health)))]
pub async fn health(
    State(gateway): State<Shared>,
    caller: Caller,
    Query(query): Query<TeamQuery>,
) -> ApiResult<Json<Health>> {
    let view = caller.view(&gateway, query.team.as_ref()).await?;
    let (_permit, bus, topics) = (view.start_reading(caller.member())?, &view.team.bus, &view.team.topics);
    let letters = async {
        let (span, mut reader, mut letters) =
            (bus.span(&topics.dead_letters()).await?, bus.reader::<DeadLetter>(), Vec::new());
        let mut next = span.start.max(span.end - LOOKED_AT);
        reader.add((next < span.end).then(|| (topics.dead_letters(), next)))?;
        while next < span.end {
            for read in reader.next().await? {
                next = read.offset + 1;
                let (at, DeadLetter { topic, offset, reason, .. }) = (read.timestamp, read.trusted()?);
                letters.push(Rejected {
                    at,
                    member: topics.writer_of(&topic).filter(|writer| !writer.is_system()),
                    topic,
                    offset,
                    reason,
                });
            }
        }
        anyhow::Ok(letters)
    };
    // This page matters most while Postgres is away.
    let tallies = async {
        anyhow::Ok(view.save_tallies().await.and(view.store.tallies(topics).await).unwrap_or_else(|_| HashMap::new()))
    };
    let (lags, letters, tallies) =
        view.hear_from("broker", PATIENCE, async { tokio::try_join!(view.lags(), letters, tallies) }).await??;

    let team = &view.replica().team;
    let viewer = caller.member().map(|viewer| team.member(viewer)).transpose()?;
    let rejected = letters.into_iter().rev().filter(|letter| match (viewer, &letter.member) {
        (Some(viewer), Some(member)) => team.may_audit(viewer, member),
        (Some(viewer), None) => viewer.kind == MemberKind::Human && viewer.supervisor.is_none(),
        (None, _) => true,
    });
    let agents =
        team.roster().members.iter().filter(|member| member.kind == MemberKind::Agent).map(|member| &member.name);
    let tokens = agents.filter(|agent| viewer.is_none_or(|viewer| team.is_in_charge(viewer, agent))).map(|agent| {
        let (intake, tally) = (team.mail().intake(agent), tallies.get(agent).copied().unwrap_or_default());
        TokenUse {
            agent: agent.clone(),
            mail: intake.delivered,
            awareness: tally.awareness,
            saved_by_status: tally.spared.max(0),
            saved_by_reference: (intake.spared - tally.fetched).max(0),
        }
    });
    Ok(Json(Health { lags, dead_letters: rejected.take(SHOWN).collect(), tokens: tokens.collect() }))
}
