//! Running services: one with `serve`, or all with `up`, by the same code.

use std::{
    io::IsTerminal,
    net::{Ipv4Addr, SocketAddr},
};

use anyhow::{Context, Result};
use axum::routing::get;
use bus::Bus;
use clap::{Args, ValueEnum};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::OnceCell,
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use crate::{
    connect::{Dir, refuse_agents},
    settings::{DEFAULT_PORT, Settings},
};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Service {
    Gateway,
    Router,
    Summarizer,
    Encoder,
    Indexer,
}

#[derive(Args)]
pub struct ServeArgs {
    service: Service,
    /// Where a gateway serves [default: 127.0.0.1:7420], or another service its /healthz and /metrics
    #[arg(long, env = "SIDEBAND_LISTEN", value_name = "ADDR")]
    listen: Option<SocketAddr>,
    #[command(flatten)]
    dir: Dir,
    #[command(flatten)]
    settings: Settings,
}

pub async fn one(ServeArgs { service, listen, dir, settings }: ServeArgs) -> Result<()> {
    refuse_agents()?;
    let of_stack = if dir.given().is_some() { Settings::of_stack(&dir.folder()?)? } else { Settings::default() };
    let settings = settings.over(of_stack)?;
    let mut services = Services::new("info")?;
    let (stop, mut listener) = (services.stop.clone(), None);
    match (service, listen) {
        (Service::Gateway, _) => {
            listener = Some(bind(listen.unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into())).await?)
        }
        (_, Some(address)) => services.expose(bind(address).await?),
        (_, None) => {}
    }
    let started = stop.run_until_cancelled(services.start(&[service], &settings, listener)).await;
    services.until_stopped(started.unwrap_or(Ok(()))).await
}

pub async fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

/// The services of this process. If one fails, all stop.
pub struct Services {
    /// Cancelled by Ctrl-C, SIGTERM and SIGHUP.
    pub stop: CancellationToken,
    metrics: PrometheusHandle,
    tasks: JoinSet<Result<()>>,
}

impl Services {
    /// Also sets up the process's log, at `level` unless `SIDEBAND_LOG` says otherwise, and its metrics and signals.
    pub fn new(level: &str) -> Result<Self> {
        let filter = EnvFilter::try_from_env("SIDEBAND_LOG")
            .unwrap_or_else(|_| format!("warn,qdrant_edge=error,sideband={level}").into());
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_ansi(std::io::stderr().is_terminal());
        log.log_internal_errors(false).with_writer(std::io::stderr).init();
        let stop = CancellationToken::new();
        let hangup = (!is_under_nohup()).then(SignalKind::hangup);
        for kind in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup) {
            let (mut signals, stop) = (signal(kind)?, stop.clone());
            tokio::spawn(async move { signals.recv().await.inspect(|()| stop.cancel()) });
        }
        Ok(Self { stop, metrics: PrometheusBuilder::new().install_recorder()?, tasks: JoinSet::new() })
    }

    /// Runs a task that is simply dropped on stopping.
    pub fn attach(&mut self, task: impl Future<Output = Result<()>> + Send + 'static) {
        let stop = self.stop.clone();
        self.tasks.spawn(async move { stop.run_until_cancelled(task).await.unwrap_or(Ok(())) });
    }

    fn expose(&mut self, listener: TcpListener) {
        let metrics = self.metrics.clone();
        let routes =
            axum::Router::new().route("/healthz", get("ok\n")).route("/metrics", get(async move || metrics.render()));
        self.attach(async { Ok(axum::serve(listener, routes).await?) });
    }

    /// Starts services, returning once each has all that it depends on. `listener` is the gateway's.
    pub async fn start(
        &mut self,
        services: &[Service],
        settings: &Settings,
        listener: Option<TcpListener>,
    ) -> Result<()> {
        let (shared_store, stop) = (OnceCell::new(), self.stop.clone());
        let store = async || shared_store.get_or_try_init(|| settings.store()).await.cloned();
        if let Some(listener) = listener {
            let gateway = gateway_settings(settings, listener.local_addr()?)?;
            let objects = settings.objects(store().await?).await?;
            self.tasks.spawn(gateway::run(
                listener,
                gateway,
                store().await?,
                objects,
                self.metrics.clone(),
                stop.clone(),
            ));
        }
        if services == [Service::Gateway] {
            return Ok(());
        }
        let bus = self.unless_failed(Bus::connect(settings.bus()?)).await?;
        for service in services {
            let (bus, stop) = (bus.clone(), stop.clone());
            match service {
                Service::Gateway => continue,
                Service::Router => self.tasks.spawn(router::run(bus, store().await?, stop)),
                Service::Summarizer => self.tasks.spawn(summarizer::run(bus, settings.summary_model()?, stop)),
                Service::Encoder => self.tasks.spawn(encoder::run(bus, store().await?, settings.model().await?, stop)),
                Service::Indexer => self.tasks.spawn(indexer::run(bus, store().await?, settings.qdrant().await?, stop)),
            };
        }
        Ok(())
    }

    /// Waits for `step`, unless a service fails first.
    pub async fn unless_failed<T>(&mut self, step: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::pin!(step);
        loop {
            tokio::select! {
                outcome = &mut step => return outcome,
                Some(ended) = self.tasks.join_next() => ended??,
            }
        }
    }

    /// Runs until a signal or a failure, or not at all if starting failed, and then lets every service finish.
    pub async fn until_stopped(mut self, started: Result<()>) -> Result<()> {
        let stop = self.stop.clone();
        let mut outcome = started;
        if outcome.is_ok() {
            outcome = self
                .unless_failed(async {
                    stop.cancelled().await;
                    Ok(())
                })
                .await;
        }
        stop.cancel();
        while let Some(ended) = self.tasks.join_next().await {
            outcome = outcome.and(ended.unwrap_or_else(|panic| Err(panic.into())));
        }
        outcome
    }
}

/// Whether SIGHUP is ignored, which a handler would undo. It is the first bit of the mask.
pub fn is_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask & 1 == 1)
}

fn gateway_settings(settings: &Settings, mut address: SocketAddr) -> Result<gateway::Settings> {
    let (mut bus, serves_registry) = (settings.bus()?, settings.registry_url.is_none());
    if serves_registry {
        // A gateway is its own registry, so that it can start while all others are down.
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        bus.registry.url = format!("http://{address}{}", gateway::REGISTRY_PATH);
    }
    let admin_token = settings.admin_token()?.to_owned();
    let (public_url, public_registry_url) = (settings.gateway_url().to_owned(), settings.registry_url());
    Ok(gateway::Settings { bus, admin_token, serves_registry, public_url, public_registry_url })
}
