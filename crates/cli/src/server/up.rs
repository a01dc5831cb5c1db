//! `up` and `down`: the whole stack on one machine.

use std::{
    env,
    net::{Ipv4Addr, SocketAddr},
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use client::Client;
use folder::Folder;
use nix::sys::signal::{Signal, kill};
use protocol::Service;
use serde_json::json;
use stack::{KAFKA_USER, Kafka, Server};
use tokio::{io::AsyncReadExt, process::Command, time::sleep};

use super::{
    Settings,
    listening::Sockets,
    serve::{DEFAULT_PORT, Services},
    settings::GIVEN,
};
use crate::{
    connect::{Dir, IN_USE, STACK_PROCESS as PROCESS},
    output::Output,
};

/// It takes a Java process of its own, which would slow the start.
const QUOTA_DELAY: Duration = Duration::from_secs(10);
const READY_PATIENCE: Duration = Duration::from_secs(300);
/// Covers the services finishing, and then the servers.
const STOP_PATIENCE: Duration = Duration::from_secs(85);
/// Set for the process that `--detach` starts, which has the same arguments.
const DETACHED: &str = "SIDEBAND_DETACHED";

#[derive(Args)]
pub struct UpArgs {
    #[command(flatten)]
    pub dir: Dir,
    /// The gateway's port [default: the last one used; at first 7420, or a free one]
    #[arg(long, value_name = "P")]
    port: Option<u16>,
    /// Also serve other hosts there, with TLS; needs --public-url
    #[arg(long, value_name = "ADDR", conflicts_with = "tls_listen")]
    listen: Option<SocketAddr>,
    /// Return once ready, leaving the stack running
    #[arg(long)]
    pub detach: bool,
    /// Leave out a service, to run it with `serve --dir` instead
    #[arg(long, value_name = "SERVICE", value_delimiter = ',')]
    without: Vec<Service>,
    #[command(flatten)]
    settings: Settings,
}

pub async fn up(args: UpArgs, out: Output) -> Result<()> {
    let dir = args.dir.clone();
    let announce = async || {
        let folder = dir.folder()?;
        let settings = Settings::of_stack(&folder)?;
        let (url, public) = (settings.gateway_url(), &settings.public_url);
        let outside = public
            .iter()
            .map(|public| format!("\nOther hosts reach it at {public}; `sideband invite NAME` lets one in."));
        let text = || {
            format!(
                "Sideband is ready at {url}, with its data in {}{}",
                folder.path().display(),
                String::from_iter(outside)
            )
        };
        out.show(&json!({ "url": url, "public_url": public, "dir": folder.path().to_string_lossy() }), text)
    };
    with_stack(args, announce).await
}

/// Brings the stack up and calls `then` once it is ready. In the foreground, it then runs until stopped.
pub async fn with_stack(args: UpArgs, then: impl AsyncFnOnce() -> Result<()>) -> Result<()> {
    ensure!(!args.without.contains(&Service::Gateway), "the stack needs its gateway; `serve gateway` can add more");
    let folder = args.dir.folder()?;
    folder.create()?;
    if env::var_os(DETACHED).is_some() {
        // Out of the terminal's session, so that closing the terminal leaves it running.
        nix::unistd::setsid()?;
        run(args, &folder, "info", async || crate::output::print("\n")).await
    } else if args.detach {
        detach(args, &folder).await?;
        then().await
    } else {
        run(args, &folder, "warn", then).await
    }
}

async fn run(args: UpArgs, folder: &Folder, log_level: &str, then: impl AsyncFnOnce() -> Result<()>) -> Result<()> {
    let pid_file = folder.pid_file(PROCESS);
    let running = || format!("the stack in {} is already up; `sideband down` stops it", folder.path().display());
    let _claim = pid_file.claim()?.with_context(running)?;
    let mut services = Services::new(log_level)?;
    let stop = services.stop.clone();
    let start = async {
        start(args, folder, &mut services).await?;
        services.unless_failed(then()).await
    };
    let started = stop.run_until_cancelled(start).await.context("interrupted while starting").flatten();
    let outcome = services.until_stopped(started).await;
    let stopped = Server::stop_all(folder).await;
    pid_file.remove();
    outcome.and(stopped)
}

async fn start(args: UpArgs, folder: &Folder, services: &mut Services) -> Result<()> {
    let given = Settings { tls_listen: args.listen.or(args.settings.tls_listen), ..args.settings };
    let given = given.over(folder.load(GIVEN)?.unwrap_or_default())?;
    let port = args.port.map_or_else(|| folder.keep_port("gateway", Some(DEFAULT_PORT)), Ok)?;
    let with_tls = given.clone().over(Settings { tls_dir: Some(folder.path().join("tls")), ..Settings::default() })?;
    let listener = Sockets::open((Ipv4Addr::LOCALHOST, port).into(), given.tls_listen, &with_tls).await?;
    folder.set_port("gateway", listener.local.port())?;
    // Left by a stack that was killed.
    Server::stop_all(folder).await?;
    let local_url = format!("http://{}", listener.local);
    fetch(&given).await?;
    // The model loads while the broker starts.
    let loading = |given: Settings| tokio::spawn(async move { given.model().await });
    services.model = (!args.without.contains(&Service::Encoder)).then(|| loading(given.clone()));
    let settings = given.clone().over(start_servers(&given, folder, local_url.clone(), services).await?)?;
    // Another gateway of this stack needs a port of its own.
    folder.save(IN_USE, &Settings { tls_listen: None, ..settings.clone() })?;
    if given.has_own_kafka() {
        super::provision(&Settings { provision: None, ..settings.clone() }).await?;
    }

    let wanted: Vec<_> = Service::ALL.iter().copied().filter(|service| !args.without.contains(service)).collect();
    services.start(&wanted, &settings, Some(listener)).await?;
    services.unless_failed(until_ready(&local_url)).await?;
    // Only now, so that a setting that stopped the stack from starting is not there the next time.
    folder.save(GIVEN, &given)
}

/// Starts whichever of Kafka and Postgres is not given, and returns the settings for a stack that is all local.
async fn start_servers(given: &Settings, folder: &Folder, url: String, services: &mut Services) -> Result<Settings> {
    let (cache, secrets) = (given.cache()?, folder.secrets()?);
    let kafka = async { if given.has_own_kafka() { Server::kafka(&cache, folder).await.map(Some) } else { Ok(None) } };
    let postgres = async {
        if given.postgres_url.is_none() { Server::postgres(&cache, folder).await.map(Some) } else { Ok(None) }
    };
    let (kafka, postgres) = tokio::try_join!(kafka, postgres)?;
    let ((kafka, broker), (postgres, postgres_url)) = (kafka.unzip(), postgres.unzip());
    let kafka_config = broker.as_ref().map(Kafka::client_config);
    broker.into_iter().for_each(|broker| services.attach(set_quotas(broker)));
    kafka.into_iter().chain(postgres).for_each(|server| services.attach(server.keep_running()));
    Ok(Settings {
        kafka_logins: kafka_config.as_ref().and_then(|file| file.parent()).map(Into::into),
        service_users: kafka_config.as_ref().map(|_| KAFKA_USER.parse()).transpose()?,
        kafka_config,
        postgres_url,
        qdrant_dir: Some(folder.path().join("qdrant")),
        objects: Some(folder.path().join("objects").to_string_lossy().into()),
        registry_login: given.registry_url.is_none().then(|| format!("sideband:{}", secrets.registry)),
        gateway_url: Some(url),
        admin_token: Some(secrets.admin_token),
        ..Settings::default()
    })
}

async fn set_quotas(broker: Kafka) -> Result<()> {
    sleep(QUOTA_DELAY).await;
    while let Err(error) = broker.clone().set_quotas().await {
        eprintln!("Cannot set Kafka's quotas yet: {error:#}");
        sleep(QUOTA_DELAY).await;
    }
    Ok(())
}

/// Fetches all that these settings need and the cache lacks.
async fn fetch(given: &Settings) -> Result<()> {
    if given.has_own_kafka() {
        given.cache()?.kafka_jars().await?;
    }
    given.model_files().await.map(drop)
}

async fn until_ready(url: &str) -> Result<()> {
    let (gateway, deadline) = (Client::new(url, "")?, Instant::now() + READY_PATIENCE);
    while let Err(cause) = gateway.ready().await {
        ensure!(Instant::now() < deadline, "the gateway is not ready: {cause}");
        sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

/// Runs this same command in the background, and returns once that says it is ready.
async fn detach(args: UpArgs, folder: &Folder) -> Result<()> {
    if folder.pid_file(PROCESS).is_running() {
        let url = Settings::of_stack(folder)?.gateway_url().to_owned();
        eprintln!("The stack is already up; to change its settings, run `sideband down` first");
        return until_ready(&url).await;
    }
    // Here, where the progress can be seen.
    fetch(&args.settings.over(folder.load(GIVEN)?.unwrap_or_default())?).await?;
    let mut command = Command::new(env::current_exe()?);
    command.args(env::args_os().skip(1)).env(DETACHED, "1");
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(folder.start_log(PROCESS)?).spawn()?;
    let mut says = child.stdout.take().context("stdout is piped")?;
    tokio::select! {
        ready = says.read_u8() => if ready.is_ok() { return Ok(()) },
        _ = tokio::signal::ctrl_c() => kill(nix::unistd::Pid::from_raw(child.id().context("it is running")? as i32), Signal::SIGTERM)?,
    }
    child.wait().await?;
    bail!("the stack did not start; {} ends:\n{}", folder.log_path(PROCESS).display(), folder.log_tail(PROCESS))
}

pub async fn down(dir: &Dir, out: Output) -> Result<()> {
    let folder = dir.folder()?;
    folder.secrets()?;
    super::demo::life::stop(&folder).await?;
    folder.pid_file(PROCESS).stop(Signal::SIGTERM, STOP_PATIENCE).await?;
    Server::stop_all(&folder).await?;
    let shown = folder.path().to_string_lossy();
    out.show(&json!({ "dir": shown }), || format!("Sideband is down; its data is kept in {shown}"))
}
