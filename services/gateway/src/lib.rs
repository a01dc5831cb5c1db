//! The gateway: HTTP, WebSocket and the dashboard for members and admins, and the schema registry for everyone.
//!
//! It holds nothing that is not in Kafka or Postgres. It writes to a member's topics on the strength of its token, and
//! answers from its own copy of each team's state, so any gateway can serve any request, and be killed at any time.

mod a2a;
mod attention;
mod audit;
mod auth;
mod blocking;
mod browser;
mod changes;
mod context;
mod editing;
mod error;
mod extract;
mod hearing;
mod keeper;
mod listening;
mod matching;
mod memory;
mod objects;
mod past;
mod registry;
mod routes;
mod stalls;
mod tallies;
mod teams;
mod tls;
mod tools;
mod trail;
mod view;
mod vitals;
mod waiters;
mod webhooks;

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::Result;
use axum::serve::{Listener, ListenerExt};
use bus::{Bus, Directory};
use metrics_exporter_prometheus::PrometheusHandle;
use protocol::{Service, api::BEFORE_PIN};
pub use registry::PATH as REGISTRY_PATH;
use store::{Objects, Store};
pub use tls::{Certificate, TlsListener};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{error::ApiResult, teams::Teams, vitals::Gauges};

/// How long requests under way may take to finish once the gateway is stopping.
const GRACE: Duration = Duration::from_secs(2);

pub struct Settings {
    pub bus: bus::Settings,
    pub admin_token: String,
    /// Whether services and members use this gateway as their schema registry.
    pub serves_registry: bool,
    /// Where members reach a gateway.
    pub public_url: String,
    /// What members' Kafka clients are given over the defaults, among it where they reach the registry.
    pub member_kafka: BTreeMap<String, String>,
}

/// At least one is needed.
#[derive(Default)]
pub struct Listeners {
    pub plain: Option<TcpListener>,
    pub tls: Option<TlsListener>,
}

struct Gateway {
    settings: Settings,
    /// Of a certificate that no authority vouches for.
    pin: Option<String>,
    store: Store,
    objects: Objects,
    metrics: PrometheusHandle,
    /// Empty at first: connecting needs the registry, which this gateway may be.
    bus: OnceLock<Bus>,
    teams: Teams,
    gauges: Gauges,
}

type Shared = Arc<Gateway>;

impl Gateway {
    /// The public address as a client is given it.
    fn pinned_url(&self) -> String {
        self.pin.iter().fold(self.settings.public_url.clone(), |url, pin| url + BEFORE_PIN + pin)
    }

    fn bus(&self) -> ApiResult<&Bus> {
        self.bus.get().ok_or_else(|| error::unavailable("the gateway is still connecting to Kafka"))
    }
}

/// Serves until `stop`.
pub async fn run(
    Listeners { plain, tls }: Listeners,
    settings: Settings,
    store: Store,
    objects: Objects,
    metrics: PrometheusHandle,
    stop: CancellationToken,
) -> Result<()> {
    let gateway = Arc::new(Gateway {
        settings,
        pin: tls.as_ref().and_then(|tls| tls.pin.clone()),
        store,
        objects,
        metrics,
        bus: OnceLock::new(),
        teams: Teams::default(),
        gauges: Gauges::default(),
    });
    let plain = plain.map(|listener| listener.tap_io(|connection| drop(connection.set_nodelay(true))));
    let routes = routes::router(gateway.clone());
    let outside = routes::for_other_hosts(routes.clone(), gateway.clone());
    let follow = async { stop.run_until_cancelled(follow_teams(gateway, stop.clone())).await.unwrap_or(Ok(())) };
    tokio::try_join!(serve(plain, routes, &stop), serve(tls, outside, &stop), follow).map(drop)
}

async fn serve(
    listener: Option<impl Listener<Addr = std::net::SocketAddr>>,
    routes: axum::Router,
    stop: &CancellationToken,
) -> Result<()> {
    let Some(listener) = listener else { return Ok(()) };
    // Given the router itself, axum would make a copy of every route for each connection.
    let routes = routes.into_make_service();
    tokio::select! {
        served = axum::serve(listener, routes).with_graceful_shutdown(stop.clone().cancelled_owned()) => Ok(served?),
        () = async { stop.cancelled().await; tokio::time::sleep(GRACE).await } => Ok(()),
    }
}

async fn follow_teams(gateway: Shared, stop: CancellationToken) -> Result<()> {
    let bus = Bus::connect(gateway.settings.bus.clone()).await?;
    let directory = Directory::open(&bus).await?;
    directory.teams().into_keys().for_each(|team| gateway.teams.set(team, None));
    gateway.bus.get_or_init(|| bus);
    directory.serve(Service::Gateway, stop, move |team| view::follow(gateway.clone(), team)).await
}
