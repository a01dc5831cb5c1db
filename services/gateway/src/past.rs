//! A team as it was, by replaying its journal.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use anyhow::Result;
use bus::Journal;
use protocol::{
    Cause, Millis, Name, Seq, Status,
    api::{MomentQuery, Overview},
};
use team::{Team, Viewpoint};

use crate::{auth::Session, error::ApiResult, view::View};

const KEPT_FOR: Duration = Duration::from_secs(300);
const PATIENCE: Duration = Duration::from_secs(120);

/// The last past state that was looked at. A later one is replayed from it, and an earlier one from the start.
#[derive(Default)]
pub struct Past(tokio::sync::Mutex<Option<Replayed>>);

struct Replayed {
    team: Team,
    /// The time of its last entry.
    at: Millis,
    used: Instant,
}

impl Past {
    pub fn forget_if_unused(&self) {
        self.0.try_lock().map(|mut last| last.take_if(|last| last.used.elapsed() > KEPT_FOR)).ok();
    }
}

impl Session {
    pub async fn past_overview(&self, moment: &MomentQuery) -> ApiResult<Overview> {
        let (view, seq) = (&self.view, self.view.replica().cursor.seq);
        if let Some(id) = moment.id.filter(|id| !(1..=seq).contains(id)) {
            return Err(Cause::NotFound.because(format!("there is no entry {id}")).into());
        }
        let (last, time) = (moment.id.unwrap_or(seq), moment.at.map_or(Millis::MAX, |at| at.min(bus::now())));
        let _permit = view.start_reading(Some(&self.member))?;
        let look = async {
            let mut kept = view.past.0.lock().await;
            kept.take_if(|kept| kept.team.seq() > last || kept.at > time);
            let past = kept.get_or_insert_with(|| Replayed { team: Team::default(), at: 0, used: Instant::now() });
            view.replay(past, last, time).await?;
            if past.team.roster().members.is_empty() {
                return Err(Cause::NotFound.because("the team did not exist yet").into());
            }
            let now = if moment.id.is_some() { past.at } else { time };
            let statuses = view.statuses_at(&past.team, now).await?;
            let present = &view.replica().team;
            let (team, viewer) = (&past.team, present.member(&self.member)?);
            let status_of = |name: &Name| statuses.get(name).map(|status| (status, status.updated_at));
            let board = team.board(present, Some(viewer), status_of, now);
            Ok(Viewpoint { team, present, viewer, now, may_act: false }.overview(view.team.name.clone(), board))
        };
        view.hear_from("broker", PATIENCE, look).await?
    }
}

impl View {
    /// Cancelling it leaves `past` part of the way.
    async fn replay(&self, past: &mut Replayed, last: Seq, time: Millis) -> Result<()> {
        let start = self.replica().place(|place| place.seq <= past.team.seq());
        let mut journal = Journal::open(&self.team.bus, &self.team.topics, start)?;
        while past.team.seq() < last {
            past.used = Instant::now();
            for entry in journal.next().await?.entries {
                if entry.seq > last || entry.at > time {
                    return Ok(());
                }
                if entry.seq > past.team.seq() {
                    past.team.apply(&entry);
                    past.at = past.at.max(entry.at);
                }
            }
        }
        Ok(())
    }

    async fn statuses_at(&self, team: &Team, time: Millis) -> Result<HashMap<Name, Status>> {
        let topics = team.roster().members.iter().map(|member| self.team.topics.agent_status(&member.name));
        let mut statuses: HashMap<_, _> = self
            .team
            .bus
            .tails_at::<Status>(topics.collect(), time)
            .await?
            .into_values()
            .map(|status| (status.agent.clone(), status))
            .collect();
        // A status that has not changed since may be older than its topic keeps.
        let unchanged = self
            .board
            .now()
            .of
            .values()
            .map(|summary| summary.status.clone())
            .filter(|status| status.updated_at <= time)
            .collect::<Vec<_>>();
        statuses.extend(unchanged.into_iter().map(|status| (status.agent.clone(), status)));
        Ok(statuses)
    }
}
