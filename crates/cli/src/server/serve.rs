//! Running services: one with `serve`, or all with `up`, by the same code.

use std::{
    io::IsTerminal,
    net::{Ipv4Addr, SocketAddr},
};

use anyhow::{Result, bail, ensure};
use axum::routing::get;
use bus::Bus;
use clap::Args;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use protocol::Service;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::OnceCell,
    task::{JoinHandle, JoinSet},
};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use super::{
    Settings,
    listening::{Sockets, bind},
};
use crate::connect::{Dir, variable};

pub const DEFAULT_PORT: u16 = 7420;

#[derive(Args)]
pub struct ServeArgs {
    /// gateway, router, summarizer, encoder or indexer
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
    let of_stack = if dir.given().is_some() { Settings::of_stack(&dir.folder()?)? } else { Settings::default() };
    let settings = settings.over(of_stack)?;
    let mut services = Services::new("info")?;
    let (stop, mut listener) = (services.stop.clone(), None);
    match (service, listen) {
        (Service::Gateway, _) => {
            let plain = listen.unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into());
            listener = Some(Sockets::open(plain, settings.tls_listen, &settings).await?);
        }
        (_, Some(address)) => services.expose(bind(address).await?),
        (_, None) => {}
    }
    let started = stop.run_until_cancelled(services.start(&[service], &settings, listener)).await;
    services.until_stopped(started.unwrap_or(Ok(()))).await
}

/// The services of this process. If one fails, all stop.
pub struct Services {
    /// Cancelled by Ctrl-C, SIGTERM and SIGHUP.
    pub stop: CancellationToken,
    metrics: PrometheusHandle,
    tasks: JoinSet<Result<()>>,
    /// The encoder's, if it is being loaded ahead.
    pub model: Option<JoinHandle<Result<encoder::Model>>>,
}

impl Services {
    /// Also sets up the process's log, at `level` unless `SIDEBAND_LOG` says otherwise, and its metrics and signals.
    pub fn new(level: &str) -> Result<Self> {
        let filter = EnvFilter::try_from_env("SIDEBAND_LOG")
            .unwrap_or_else(|_| format!("warn,qdrant_edge=error,sideband={level}").into());
        let log = tracing_subscriber::fmt().with_env_filter(filter).with_ansi(std::io::stderr().is_terminal());
        let log = log.log_internal_errors(false).with_writer(std::io::stderr);
        match variable("SIDEBAND_LOG_FORMAT").as_deref() {
            None | Some("text") => log.init(),
            Some("json") => log.json().flatten_event(true).with_span_list(false).init(),
            Some(_) => bail!("SIDEBAND_LOG_FORMAT is text or json"),
        }
        let stop = CancellationToken::new();
        let hangup = (!crate::run::is_under_nohup()).then(SignalKind::hangup);
        for kind in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup) {
            let (mut signals, stop) = (signal(kind)?, stop.clone());
            tokio::spawn(async move { signals.recv().await.inspect(|()| stop.cancel()) });
        }
        Ok(Self { stop, metrics: PrometheusBuilder::new().install_recorder()?, tasks: JoinSet::new(), model: None })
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
    pub async fn start(&mut self, services: &[Service], settings: &Settings, listener: Option<Sockets>) -> Result<()> {
        let (shared_store, stop) = (OnceCell::new(), self.stop.clone());
        let store = async || shared_store.get_or_try_init(|| settings.store()).await.cloned();
        let has_registry = settings.registry_login.is_some() || settings.registry_url.is_some();
        ensure!(has_registry, "the gateway's registry needs --registry-login");
        if let Some(sockets) = listener {
            let (listener, gateway) = sockets.for_gateway(settings)?;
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
        let services = Vec::from_iter(services.iter().filter(|service| **service != Service::Gateway));
        let connect = async |service: &&Service| Bus::connect(settings.bus_of(**service)?).await;
        let buses = self.unless_failed(futures::future::try_join_all(services.iter().map(connect))).await?;
        for (service, bus) in services.into_iter().zip(buses) {
            let stop = stop.clone();
            match service {
                Service::Gateway => continue,
                Service::Router => self.tasks.spawn(router::run(bus, store().await?, stop)),
                Service::Summarizer => self.tasks.spawn(summarizer::run(bus, settings.summary_model()?, stop)),
                Service::Encoder => {
                    let model =
                        if let Some(ahead) = self.model.take() { ahead.await?? } else { settings.model().await? };
                    self.tasks.spawn(encoder::run(bus, store().await?, model, stop))
                }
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
