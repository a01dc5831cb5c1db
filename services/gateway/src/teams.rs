//! The teams that this gateway follows.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use protocol::{Cause, Name};
use tokio::{sync::watch, time::timeout};

use crate::{
    error::{ApiResult, unavailable},
    view::View,
};

/// How long news of a team made through another gateway may take.
const NEWS: Duration = Duration::from_millis(500);
const LOADING: Duration = Duration::from_secs(10);

/// Each listed team's view, or none while it is loading.
#[derive(Default)]
pub struct Teams(watch::Sender<BTreeMap<Name, Option<Arc<View>>>>);

impl Teams {
    pub fn set(&self, team: &Name, view: Option<Arc<View>>) {
        self.0.send_modify(|teams| drop(teams.insert(team.clone(), view)));
    }

    pub fn is_listed(&self, team: &Name) -> bool {
        self.0.borrow().contains_key(team)
    }

    pub fn views(&self) -> Vec<Arc<View>> {
        self.0.borrow().values().flatten().cloned().collect()
    }

    /// Nothing if there is no such team.
    pub async fn get(&self, team: &Name) -> ApiResult<Option<Arc<View>>> {
        if timeout(NEWS, self.0.subscribe().wait_for(|teams| teams.contains_key(team))).await.is_err() {
            return Ok(None);
        }
        self.loaded(team).await.map(Some)
    }

    /// Waits for a team that is known to be listed.
    pub async fn loaded(&self, team: &Name) -> ApiResult<Arc<View>> {
        self.loaded_within(team, LOADING).await
    }

    pub async fn loaded_within(&self, team: &Name, patience: Duration) -> ApiResult<Arc<View>> {
        let mut teams = self.0.subscribe();
        let loaded = timeout(patience, teams.wait_for(|teams| matches!(teams.get(team), Some(Some(_))))).await;
        let view = loaded.ok().and_then(|teams| teams.ok()?[team].clone());
        view.ok_or_else(|| unavailable(format!("the gateway is still loading team {team}")))
    }

    /// The team that an admin means: the one named, the only one, or the only one with `member`.
    pub async fn choose(&self, team: Option<&Name>, member: Option<&Name>) -> ApiResult<Arc<View>> {
        let names: Vec<_> = self.0.borrow().keys().cloned().collect();
        let mut views = Vec::new();
        if let Some(team) = team {
            let view = self.get(team).await?;
            views.push(view.ok_or_else(|| Cause::NotFound.because(team::unknown("team", team, names.iter())))?);
        } else {
            for name in &names {
                views.push(self.loaded(name).await?);
            }
        }
        for view in &views {
            view.catch_up().await?;
        }
        if let Some(member) = member.filter(|_| views.len() > 1) {
            let rosters: Vec<_> = views.iter().map(|view| view.replica().team.roster().clone()).collect();
            views.retain(|view| view.replica().team.roster().member(member).is_some());
            if views.is_empty() {
                let everyone = rosters.iter().flat_map(|roster| &roster.members).map(|member| &member.name);
                return Err(Cause::NotFound.because(team::unknown("member", member, everyone)).into());
            }
        }
        match &views[..] {
            [view] => Ok(view.clone()),
            [] => Err(Cause::NotFound.because("there is no team yet; make one with `sideband team apply`").into()),
            several => {
                let names = several.iter().map(|view| &*view.team.name).collect::<Vec<_>>().join(", ");
                Err(Cause::Invalid.because(format!("choose a team with --team: {names}")).into())
            }
        }
    }

    /// Fails unless every team can be served from fresh state.
    pub fn check_ready(&self) -> ApiResult<()> {
        let loading = || Err(unavailable("the gateway is still loading a team"));
        self.0.borrow().values().try_for_each(|view| view.as_ref().map_or_else(loading, |view| view.check_fresh()))
    }
}
