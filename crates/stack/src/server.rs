//! Starting, watching and stopping Kafka or Postgres.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use folder::POLL;
use nix::sys::signal::Signal;
use tokio::{process::Child, time::sleep};

use crate::{Cache, Folder, kafka::Kafka, postgres::Postgres};

/// A broker with thousands of topics takes a while to recover them.
const START_PATIENCE: Duration = Duration::from_secs(300);
const STOP_PATIENCE: Duration = Duration::from_secs(45);
const RESTART_PAUSE: Duration = Duration::from_secs(1);

/// A running server. It outlives this value: [`Server::stop_all`] ends it.
pub struct Server {
    folder: Folder,
    program: Program,
    child: Child,
}

enum Program {
    Kafka(Kafka),
    Postgres(Postgres),
}

impl Server {
    pub async fn kafka(cache: &Cache, folder: &Folder) -> Result<(Self, Kafka)> {
        let kafka = Kafka::prepare(cache, folder).await?;
        Ok((Self::start(folder, Program::Kafka(kafka.clone())).await?, kafka))
    }

    /// Starts Postgres, and gives its URL.
    pub async fn postgres(cache: &Cache, folder: &Folder) -> Result<(Self, String)> {
        let postgres = Postgres::prepare(cache, folder).await?;
        let url = postgres.url();
        Ok((Self::start(folder, Program::Postgres(postgres)).await?, url))
    }

    async fn start(folder: &Folder, program: Program) -> Result<Self> {
        Ok(Self { child: program.launch(folder).await?, folder: folder.clone(), program })
    }

    /// Starts the server again whenever it dies, and returns only if that fails.
    pub async fn keep_running(mut self) -> Result<()> {
        loop {
            let status = self.child.wait().await?;
            let name = self.program.name();
            eprintln!("{name} ended ({status}); starting it again");
            sleep(RESTART_PAUSE).await;
            // Postgres's workers take a moment to follow their parent.
            self.folder.pid_file(name).stop(Signal::SIGCONT, STOP_PATIENCE).await?;
            self.child = self.program.launch(&self.folder).await?;
        }
    }

    /// Stops the folder's servers, whichever process started them.
    pub async fn stop_all(folder: &Folder) -> Result<()> {
        let (kafka, postgres) = (folder.pid_file("kafka"), folder.pid_file("postgres"));
        // To Postgres, SIGTERM means waiting for every client to leave.
        let (kafka, postgres) =
            tokio::join!(kafka.stop(Signal::SIGTERM, STOP_PATIENCE), postgres.stop(Signal::SIGINT, STOP_PATIENCE));
        kafka.and(postgres)
    }
}

impl Program {
    fn name(&self) -> &'static str {
        match self {
            Self::Kafka(_) => "kafka",
            Self::Postgres(_) => "postgres",
        }
    }

    fn is_ready(&self) -> bool {
        match self {
            Self::Kafka(kafka) => kafka.is_ready(),
            Self::Postgres(postgres) => postgres.is_ready(),
        }
    }

    async fn launch(&self, folder: &Folder) -> Result<Child> {
        let (name, deadline) = (self.name(), Instant::now() + START_PATIENCE);
        let command = match self {
            Self::Kafka(kafka) => kafka.command(),
            Self::Postgres(postgres) => postgres.command(),
        };
        let mut child = folder.pid_file(name).spawn(command, folder.start_log(name)?)?;
        while !self.is_ready() {
            if let Some(status) = child.try_wait()? {
                bail!("{name} ended while starting ({status}); its log ends:\n{}", folder.log_tail(name));
            }
            ensure!(Instant::now() < deadline, "{name} is not ready; see {}", folder.log_path(name).display());
            sleep(POLL).await;
        }
        Ok(child)
    }
}
