//! How far each service is behind, and the gauges that sum up all teams.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use anyhow::Result;
use metrics::gauge;
use protocol::{Name, Position, Presence, Severity, Source, TaskState, api::Lag};

use crate::{Shared, view::View};

/// `/metrics` takes no token, so asking often must cost nothing more.
const GAUGES_HOLD: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(2);

impl View {
    pub async fn lags(&self) -> Result<Vec<Lag>> {
        let (topics, members) = (&self.team.topics, self.team.listing.borrow().members.clone());
        let sources = |source| members.iter().map(move |member| (topics.source(&member.name, source), &member.name));
        let own = [topics.control(), topics.reports(), topics.captured(), topics.encoded(), topics.journal()];
        let all = Source::ALL.iter().flat_map(|source| sources(*source)).map(|(topic, _)| topic).chain(own);
        let ends = self.team.bus.ends(Vec::from_iter(all).into_iter()).await?;
        let saved = async { tokio::try_join!(self.store.positions(topics), self.store.trail_end(topics)) };
        let (saved, trail) = tokio::time::timeout(PATIENCE, saved).await.ok().and_then(Result::ok).unzip();

        let behind = |topic: &str, position: Option<Position>| {
            (ends.get(topic).unwrap_or(&0) - position.unwrap_or_default().next_offset).max(0)
        };
        let unsaved = |saved: &HashMap<_, _>, topic: String| behind(&topic, saved.get(&topic).copied());
        let (replica, summaries, system) = (self.replica(), self.board.now(), Name::system());
        let outboxes = sources(Source::Outbox)
            .map(|(topic, member)| (topic, Some(member)))
            .chain([(topics.control(), None), (topics.reports(), Some(&system))]);
        let router = outboxes.map(|(topic, member)| behind(&topic, Some(replica.team.position(member)))).sum();
        let activity = sources(Source::Activity)
            .map(|(topic, member)| behind(&topic, summaries.of.get(member).map(|it| it.position)));
        let requests = sources(Source::Memory).map(|(topic, _)| topic).chain([topics.captured()]);
        let lags = [
            ("router", Some(router)),
            ("summarizer", Some(activity.sum())),
            ("encoder", saved.as_ref().map(|saved| requests.map(|topic| unsaved(saved, topic)).sum())),
            ("indexer", saved.as_ref().map(|saved| unsaved(saved, topics.encoded()))),
            (
                "gateway",
                Some(behind(&topics.journal(), Some(Position { next_offset: replica.cursor.offset, stored_at: 0 }))),
            ),
            ("history", trail.map(|trail| (replica.cursor.seq - trail.next_offset).max(0))),
        ];
        Ok(lags.map(|(service, records)| Lag { service: service.into(), records }).into())
    }

    fn add_counts(&self, sums: &mut Sums) {
        let team = &self.replica().team;
        for row in self.rows_of(team, None) {
            sums.add("sideband_agents", Some(("presence", row.status.presence.as_str())), 1);
        }
        for alert in team.alerts(None).filter(|alert| !alert.resolved) {
            sums.add("sideband_open_alerts", Some(("severity", alert.severity.as_str())), 1);
        }
        for task in team.tasks(None, false) {
            sums.add("sideband_open_tasks", Some(("state", task.state.as_str())), 1);
        }
        for member in &team.roster().members {
            let intake = team.mail().intake(&member.name);
            sums.add("sideband_unread_messages", None, team.mail().unread_count(&member.name) as i64);
            sums.add("sideband_mail_tokens", None, intake.delivered);
        }
        sums.add("sideband_deadlocks", None, team.deadlocks().count() as i64);
        sums.add("sideband_teams", None, 1);
    }
}

type Label<T> = Option<(&'static str, T)>;

#[derive(Default)]
struct Sums(BTreeMap<(&'static str, Label<String>), i64>);

impl Sums {
    fn add(&mut self, gauge: &'static str, label: Label<&str>, amount: i64) {
        *self.0.entry((gauge, label.map(|(name, value)| (name, value.to_owned())))).or_default() += amount;
    }
}

/// When they were last measured.
#[derive(Default)]
pub struct Gauges(tokio::sync::Mutex<Option<Instant>>);

/// Brings the gauges up to date. If that takes long it goes on in the background, for the next request.
pub async fn measure(gateway: Shared) {
    let measuring = tokio::spawn(async move {
        let Ok(mut measured_at) = gateway.gauges.0.try_lock() else { return };
        if measured_at.is_some_and(|at| at.elapsed() < GAUGES_HOLD) {
            return;
        }
        let mut sums = Sums::default();
        // A count that has fallen to nothing must say so.
        Presence::ALL.iter().for_each(|it| sums.add("sideband_agents", Some(("presence", it.as_str())), 0));
        Severity::ALL.iter().for_each(|it| sums.add("sideband_open_alerts", Some(("severity", it.as_str())), 0));
        let open = TaskState::ALL.iter().filter(|state| !state.is_finished());
        open.for_each(|it| sums.add("sideband_open_tasks", Some(("state", it.as_str())), 0));
        for view in gateway.teams.views() {
            view.add_counts(&mut sums);
            for Lag { service, records } in view.lags().await.unwrap_or_default() {
                records
                    .into_iter()
                    .for_each(|records| sums.add("sideband_lag_records", Some(("service", &service)), records));
            }
        }
        for ((name, label), sum) in sums.0 {
            gauge!(name, label.as_slice()).set(sum as f64);
        }
        *measured_at = Some(Instant::now());
    });
    drop(tokio::time::timeout(PATIENCE, measuring).await);
}
