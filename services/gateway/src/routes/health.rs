//! Whether the gateway is well, and how a team's services keep up.

use std::{collections::HashMap, time::Duration};

use axum::{Json, extract::State};
use protocol::{
    DeadLetter, MemberKind,
    api::{Health, Rejected, TeamQuery, TokenUse},
};

use crate::{Shared, auth::Caller, error::ApiResult, extract::Query, vitals};

const DEAD_LETTERS: i64 = 50;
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
        let span = bus.span(&topics.dead_letters()).await?;
        bus.slice::<DeadLetter>(&topics.dead_letters(), span.start.max(span.end - DEAD_LETTERS)..span.end).await
    };
    // This page matters most while Postgres is away.
    let tallies = async {
        anyhow::Ok(view.save_tallies().await.and(view.store.tallies(topics).await).unwrap_or_else(|_| HashMap::new()))
    };
    let (lags, letters, tallies) =
        view.hear_from("broker", PATIENCE, async { tokio::try_join!(view.lags(), letters, tallies) }).await??;

    let team = &view.replica().team;
    let viewer = caller.member().map(|viewer| team.member(viewer)).transpose()?;
    let rejected = letters.into_iter().rev().filter_map(|read| {
        let DeadLetter { topic, offset, reason, .. } = read.record.ok()?;
        let member = topics.writer_of(&topic);
        let is_visible =
            viewer.is_none_or(|viewer| member.as_ref().is_some_and(|member| team.may_audit(viewer, member)));
        is_visible.then_some(Rejected { at: read.timestamp, member, topic, offset, reason })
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
    Ok(Json(Health { lags, dead_letters: rejected.collect(), tokens: tokens.collect() }))
}
