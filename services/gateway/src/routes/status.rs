//! Publishing activity, and reading the statuses that come of it.

use std::{collections::BTreeMap, time::Duration};

use axum::{Json, extract::State};
use bus::Ack;
use protocol::{
    Activity, Cause, Member, Name, Refusal, Source, Status, StatusUpdate, Step,
    api::{Activities, BoardRow, HistoryQuery, MaskRule, TeamQuery},
};
use team::Team;

use crate::{
    Shared,
    auth::{Caller, Session},
    error::ApiResult,
    extract::{Body, Path, Query},
    view::View,
};

const PATIENCE: Duration = Duration::from_secs(10);
const USUAL_HISTORY: usize = 200;
const LONGEST_HISTORY: usize = 10_000;

impl Session {
    /// Queues all of the steps for the member's activity topic, masked, or none of them.
    pub fn record(&self, steps: impl IntoIterator<Item = Step>) -> ApiResult<Vec<Ack>> {
        self.check_may_write()?;
        let encode = |step| match step {
            Step::Status(StatusUpdate { confidence: Some(1.001..), .. }) => {
                Err(Cause::Invalid.because("confidence is from 0 to 1").into())
            }
            step => self.view.encode(&Activity { step: mask::step(step) }),
        };
        let values = steps.into_iter().map(encode).collect::<ApiResult<Vec<_>>>()?;
        values.iter().map(|value| self.view.write(&self.member, Source::Activity, value)).collect()
    }

    /// Publishes steps, and gives the status once it reflects them.
    pub async fn publish(&self, steps: Vec<Step>) -> ApiResult<Status> {
        let condition = |step: &Step| if let Step::Status(update) = step { update.if_version } else { None };
        let expected = steps.iter().find_map(condition);
        if expected.is_some() && steps.len() > 1 {
            return Err(Cause::Invalid.because("a status with if_version must be published by itself").into());
        }
        let last =
            self.record(steps)?.pop().ok_or_else(|| Cause::Invalid.because("there is no activity to publish"))?;
        let summarized = async {
            let offset = last.offset().await?;
            anyhow::Ok((offset, self.view.board.reflecting(&self.member, offset).await?))
        };
        let (offset, summary) = self.view.hear_from("summarizer", PATIENCE, summarized).await??;
        match expected.filter(|_| summary.conflicts.contains(&offset)) {
            Some(expected) => Err(Refusal::outdated(&self.member, expected, summary.status.version).into()),
            None => Ok(summary.status.clone()),
        }
    }
}

impl View {
    /// Every agent, and each human that has a status, as `viewer` may see them. The admin sees all.
    pub fn rows(&self, viewer: Option<&Name>) -> ApiResult<Vec<BoardRow>> {
        let team = &self.replica().team;
        Ok(self.rows_of(team, viewer.map(|viewer| team.member(viewer)).transpose()?))
    }

    pub fn rows_of(&self, team: &Team, viewer: Option<&Member>) -> Vec<BoardRow> {
        let summaries = self.board.now();
        let status_of = |name: &Name| summaries.of.get(name).map(|summary| (&summary.status, summary.life.seen_at));
        team.board(team, viewer, status_of, bus::now())
    }

    /// The latest versions of a member's status that the query allows, oldest first.
    pub async fn history(&self, viewer: Option<&Name>, typed: &str, query: &HistoryQuery) -> ApiResult<Vec<Status>> {
        let limit = query.limit.unwrap_or(USUAL_HISTORY);
        if !(1..=LONGEST_HISTORY).contains(&limit) {
            return Err(Cause::Invalid.because(format!("the limit must be from 1 to {LONGEST_HISTORY}")).into());
        }
        let topic = {
            let team = &self.replica().team;
            let subject = match (viewer, Name::fold(typed).parse::<Name>()) {
                (None, Ok(name)) if team.is_retired(&name) => name,
                (None, _) => team.member(typed)?.name.clone(),
                (Some(viewer), _) => team.visible_member(team.member(viewer)?, typed)?.name.clone(),
            };
            self.team.topics.agent_status(&subject)
        };
        let (_permit, bus) = (self.start_reading(viewer)?, &self.team.bus);
        let wanted = |status: &Status| {
            query.tier.is_none_or(|tier| status.tier >= tier)
                && query.before.is_none_or(|before| status.version < before)
        };
        // Backwards, in growing slices. A summarizer that starts again may have written a version twice.
        let read = async {
            let (mut span, mut found, mut slice) = (bus.span(&topic).await?, BTreeMap::new(), limit as i64);
            while found.len() < limit && !span.is_empty() {
                let start = span.start.max(span.end - slice);
                let statuses = bus.slice::<Status>(&topic, start..span.end).await?;
                found.extend(statuses.into_iter().filter(wanted).map(|status| (status.version, status)));
                (span.end, slice) = (start, (slice * 8).min(LONGEST_HISTORY as i64 * 2));
            }
            let older = found.len().saturating_sub(limit);
            anyhow::Ok(found.into_values().skip(older).collect())
        };
        Ok(self.hear_from("broker", 2 * PATIENCE, read).await??)
    }
}

/// Publishes my activity or stated status, with credentials masked, and returns my status once it is on the board.
#[utoipa::path(post, path = "/v1/activity", request_body = Activities, responses((status = OK, body = Status)))]
pub async fn publish(session: Session, Body(body): Body<Activities>) -> ApiResult<Json<Status>> {
    session.publish(body.activities.into_iter().map(|activity| activity.step).collect()).await.map(Json)
}

/// The latest status of every agent, and of each human that has published one.
#[utoipa::path(get, path = "/v1/board", params(TeamQuery), responses((status = OK, body = Vec<BoardRow>)))]
pub async fn board(
    State(gateway): State<Shared>,
    caller: Caller,
    Query(query): Query<TeamQuery>,
) -> ApiResult<Json<Vec<BoardRow>>> {
    caller.view(&gateway, query.team.as_ref()).await?.rows(caller.member()).map(Json)
}

/// The latest versions of a member's status, oldest first. They are kept for a week.
#[utoipa::path(
    get, path = "/v1/members/{name}/history", params(("name" = String, Path), HistoryQuery),
    responses((status = OK, body = Vec<Status>)),
)]
pub async fn history(
    State(gateway): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    Query(query): Query<HistoryQuery>,
) -> ApiResult<Json<Vec<Status>>> {
    caller.view(&gateway, query.team.as_ref()).await?.history(caller.member(), &name, &query).await.map(Json)
}

/// The rules that find credentials, for a client that masks its activity before sending it.
#[utoipa::path(get, path = "/v1/masking", responses((status = OK, body = Vec<MaskRule>)))]
pub async fn masking(_: Caller) -> Json<Vec<MaskRule>> {
    Json(mask::rules().copied().collect())
}
