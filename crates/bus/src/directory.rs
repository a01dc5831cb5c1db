//! Which teams there are, and a task for each.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use anyhow::Result;
use protocol::{Listing, Name, Service, Topics, directory_topic};
use tokio::{sync::watch, task::JoinSet};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::{Bus, Reader};

const RESTART_PAUSE: Duration = Duration::from_secs(1);
/// How long a team's task may take to finish once asked to stop.
const GRACE: Duration = Duration::from_secs(20);

pub struct Directory {
    bus: Bus,
    listings: Vec<Listing>,
    reader: Reader<Listing>,
}

/// What a service's task for one team is given.
#[derive(Clone)]
pub struct ListedTeam {
    pub bus: Bus,
    pub name: Name,
    pub topics: Topics,
    /// The members whose topics exist.
    pub listing: watch::Receiver<Listing>,
    pub stop: CancellationToken,
}

impl Directory {
    pub async fn open(bus: &Bus) -> Result<Self> {
        let (listings, reader) = bus.history(&directory_topic(&bus.settings.prefix)).await?;
        Ok(Self { bus: bus.clone(), listings, reader })
    }

    /// The teams that there were on opening, each with its latest listing.
    pub fn teams(&self) -> BTreeMap<&Name, &Listing> {
        let mut listings = Vec::from_iter(self.listings.iter().filter(|listing| listing.seq != Listing::REQUESTED));
        listings.sort_by_key(|listing| listing.seq);
        listings.into_iter().map(|listing| (&listing.team, listing)).collect()
    }

    /// Runs `serve` for each team, now and as teams are added, until `stop`.
    ///
    /// A task that fails is started afresh, so it recovers from any error the way it recovers from a crash.
    pub async fn serve<F, Task>(mut self, service: Service, stop: CancellationToken, serve: F) -> Result<()>
    where
        F: Fn(ListedTeam) -> Task + Clone + Send + 'static,
        Task: Future<Output = Result<()>> + Send + 'static,
    {
        let mut teams: HashMap<Name, watch::Sender<Listing>> = HashMap::new();
        let mut tasks = JoinSet::new();
        // Latest first, so that a task starts from its team's present.
        self.listings.sort_by_key(|listing| -listing.seq);
        loop {
            for listing in self.listings.drain(..) {
                let name = listing.team.clone();
                match teams.get(&name) {
                    Some(known) if known.borrow().seq < listing.seq => drop(known.send_replace(listing)),
                    Some(_) => {}
                    None if listing.seq == Listing::REQUESTED && service != Service::Router => {}
                    None => {
                        let (sender, listing) = watch::channel(listing);
                        let span = tracing::info_span!("team", %service, team = %name);
                        let (bus, topics, stop) = (self.bus.clone(), self.bus.topics(&name), stop.clone());
                        teams.insert(name.clone(), sender);
                        let team = ListedTeam { bus, name, topics, listing, stop };
                        tasks.spawn(keep_running(service, team, serve.clone()).instrument(span));
                    }
                }
            }
            tokio::select! {
                () = stop.cancelled() => break,
                Some(ended) = tasks.join_next() => ended?,
                batch = self.reader.next() => {
                    self.listings = batch?.into_iter().map(|read| read.trusted()).collect::<Result<_>>()?;
                }
            }
        }
        if tokio::time::timeout(GRACE, tasks.join_all()).await.is_err() {
            tracing::warn!(%service, "stopped without finishing");
        }
        Ok(())
    }
}

async fn keep_running<Task>(service: Service, team: ListedTeam, serve: impl Fn(ListedTeam) -> Task)
where
    Task: Future<Output = Result<()>>,
{
    while !team.stop.is_cancelled() {
        if let Err(error) = serve(team.clone()).await {
            tracing::error!(error = format!("{error:#}"), "starting again");
            metrics::counter!("sideband_task_restarts_total", "service" => service.as_str()).increment(1);
            team.stop.run_until_cancelled(tokio::time::sleep(RESTART_PAUSE)).await;
        }
    }
}
