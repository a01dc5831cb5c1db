//! A local view of the team, kept up to date in the background.

use std::{
    collections::{BTreeMap, VecDeque},
    env,
};

use protocol::{
    Cause, Heartbeat, Name, Notice, Presence, Sign, Status,
    api::{Moment, ServerFrame},
};
use tokio::{sync::watch, task::JoinHandle};

use crate::{Client, Error, Result, new_key, socket::Socket};

/// Set by `sideband run`: the id of one life of an agent, which all its heartbeats share.
pub const RUN: &str = "SIDEBAND_RUN";

const QUERY: &str = "mail=false&statuses=true";
/// Versions kept of each status, and notices kept.
const KEPT: usize = 100;

/// The team's statuses, read without a request.
pub struct Awareness {
    client: Client,
    /// Absent if it only observes.
    run_id: Option<String>,
    view: watch::Receiver<View>,
    tasks: Vec<JoinHandle<()>>,
}

#[derive(Default)]
struct View {
    members: Vec<Name>,
    /// Oldest first.
    statuses: BTreeMap<Name, VecDeque<Status>>,
    notices: BTreeMap<i64, Notice>,
    ended: Option<Error>,
}

/// The team as numbers, for a learning policy.
#[derive(Debug, PartialEq)]
pub struct Observation {
    /// Every member, sorted.
    pub members: Vec<Name>,
    /// One row for each member, in the order of [`Self::FEATURES`]. What is unknown is 0.
    pub rows: Vec<[f32; Self::FEATURES.len()]>,
}

impl Observation {
    pub const FEATURES: [&str; 10] = [
        "working",
        "idle",
        "blocked",
        "stuck",
        "offline",
        "completion",
        "confidence",
        "blockers",
        "resources_held",
        "resources_awaited",
    ];

    fn row(status: &Status) -> [f32; 10] {
        let is = |presence| f32::from(status.presence == presence);
        [
            is(Presence::Working),
            is(Presence::Idle),
            is(Presence::Blocked),
            is(Presence::Stuck),
            is(Presence::Offline),
            status.completion.unwrap_or_default(),
            status.confidence.unwrap_or_default(),
            status.blockers.len() as f32,
            status.resources_held.len() as f32,
            status.resources_awaited.len() as f32,
        ]
    }
}

impl Client {
    /// Like [`Self::observe`], and keeps my member online while it lives.
    pub async fn awareness(&self) -> Result<Awareness> {
        let (mut awareness, client, run_id) =
            (self.observe().await?, self.clone(), env::var(RUN).unwrap_or_else(|_| new_key()));
        awareness.run_id = Some(run_id.clone());
        awareness.tasks.push(tokio::spawn(async move { drop(client.keep_alive(&run_id).await) }));
        Ok(awareness)
    }

    /// Returns once the view has every status as it stands.
    pub async fn observe(&self) -> Result<Awareness> {
        let ((socket, _), (sender, view)) = (self.open_socket(QUERY).await?, watch::channel(View::default()));
        let tasks = vec![tokio::spawn(follow(self.clone(), socket, sender))];
        let mut awareness = Awareness { client: self.clone(), run_id: None, view, tasks };
        while awareness.view.borrow_and_update().members.is_empty() {
            awareness.changed().await?;
        }
        Ok(awareness)
    }

    /// Sends heartbeats through any outage, and returns only when they are refused for good.
    pub async fn keep_alive(&self, run_id: &str) -> Error {
        let mut beats = tokio::time::interval(Heartbeat::INTERVAL);
        beats.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            beats.tick().await;
            let beat = self.hear(Moment::Busy, [Heartbeat::regular(Sign::Alive, run_id)]);
            match tokio::time::timeout(Heartbeat::INTERVAL, beat).await {
                Ok(Err(refusal)) if matches!(refusal.code, Cause::Unauthenticated | Cause::Forbidden) => {
                    return refusal;
                }
                _ => {}
            }
        }
    }
}

async fn follow(client: Client, mut socket: Socket, view: watch::Sender<View>) {
    let ended = loop {
        match client.next_frame(&mut socket).await {
            Ok(Some(frame)) => view.send_modify(|view| view.take(frame)),
            Ok(None) => match client.reopen_socket(QUERY).await {
                Ok((again, _)) => socket = again,
                Err(refusal) => break refusal,
            },
            Err(refusal) => break refusal,
        }
    };
    view.send_modify(|view| view.ended = Some(ended));
}

impl View {
    fn take(&mut self, frame: ServerFrame) {
        match frame {
            ServerFrame::Status(status) => {
                let versions = self.statuses.entry(status.agent.clone()).or_default();
                versions.retain(|known| known.version < status.version);
                versions.push_back(*status);
                versions.drain(..versions.len().saturating_sub(KEPT));
            }
            ServerFrame::Members(members) => {
                self.statuses.retain(|name, _| members.binary_search(name).is_ok());
                self.members = members;
            }
            ServerFrame::Notice(notice) => {
                self.notices.insert(notice.id, notice);
                if self.notices.len() > KEPT {
                    self.notices.pop_first();
                }
            }
            _ => {}
        }
    }
}

impl Awareness {
    /// Sorted.
    pub fn members(&self) -> Vec<Name> {
        self.view.borrow().members.clone()
    }

    /// A member's latest status, if it has one.
    pub fn status(&self, member: &str) -> Option<Status> {
        self.view.borrow().statuses.get(&*Name::fold(member))?.back().cloned()
    }

    pub fn statuses(&self) -> Vec<Status> {
        self.view.borrow().statuses.values().filter_map(VecDeque::back).cloned().collect()
    }

    /// The last 100 versions that were pushed here, oldest first. [`Client::history`] has every version.
    pub fn recent(&self, member: &str) -> Vec<Status> {
        self.view.borrow().statuses.get(&*Name::fold(member)).into_iter().flatten().cloned().collect()
    }

    pub fn notices(&self) -> Vec<Notice> {
        self.view.borrow().notices.values().cloned().collect()
    }

    pub fn observation(&self) -> Observation {
        let members = self.members();
        let row = |name: &Name| Observation::row(&self.status(name).unwrap_or_else(|| Status::blank(name.clone())));
        Observation { rows: members.iter().map(row).collect(), members }
    }

    /// Waits for the view to change, through any outage. It fails only if the token no longer holds.
    pub async fn changed(&mut self) -> Result<()> {
        let _ = self.view.changed().await;
        self.view.borrow().ended.clone().map_or(Ok(()), Err)
    }

    /// Says that its member is offline. Merely dropped, it is so after 20 s.
    pub async fn close(self) -> Result<()> {
        self.tasks.iter().for_each(JoinHandle::abort);
        let Some(run_id) = &self.run_id else { return Ok(()) };
        self.client.broadcast([Heartbeat::once(Sign::Ended, run_id)]).await
    }
}

impl Drop for Awareness {
    fn drop(&mut self) {
        self.tasks.iter().for_each(JoinHandle::abort);
    }
}
