use axum::extract::State;

use crate::{Shared, error::ApiResult};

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
    gateway.metrics.render()
}
