//! Hearing the team without asking.

use std::collections::BTreeMap;

use axum::Json;
use protocol::{
    Action, Name, Presence, Step, Subscribe, Tier,
    api::{Accepted, BudgetQuery, Framed, Heard, Hearing, Moment},
};

use crate::{
    auth::Session,
    context::{brief, check_budget, statuses},
    error::ApiResult,
    extract::{Body, Key, Query},
};

/// What a hook does, in one request: publishes my activity, and gives what I should be told now.
///
/// Mail in the answer is held back from other takers for 5 s. Put the text in the context, then mark the ids as shown.
#[utoipa::path(post, path = "/v1/hear", request_body = Hearing, responses((status = OK, body = Heard)))]
pub async fn hear(
    session: Session,
    Body(Hearing { moment, activities, shown, edits }): Body<Hearing>,
) -> ApiResult<Json<Heard>> {
    session.check_may_write()?;
    if !shown.is_empty() {
        session.mark_shown(Key(Key::fresh()), shown)?;
    }
    let heard = if moment == Moment::BeforeTool { session.before_tool(&edits) } else { session.hear(moment) }?;
    if heard.refusal.is_some() {
        return Ok(Json(heard));
    }
    let goes_on = matches!(moment, Moment::Stop | Moment::Idle) && !heard.text.is_empty();
    let steps = activities.into_iter().map(|activity| activity.step);
    // An empty prompt says that the agent is at work, and no more.
    session.record(
        steps.filter(|step| !(goes_on && matches!(step, Step::Finish(_)))).chain(goes_on.then(|| Step::prompt(""))),
    )?;
    Ok(Json(heard))
}

/// My role, the roster and my open items, in at most 700 tokens.
#[utoipa::path(get, path = "/v1/brief", responses((status = OK, body = Framed)))]
pub async fn brief(session: Session) -> ApiResult<Json<Framed>> {
    Ok(Json(Framed { text: session.brief(false)? }))
}

impl Session {
    /// The others' statuses: first those who are held up, then those that I watch.
    pub fn team_block(&self, budget: usize) -> ApiResult<String> {
        let (watched, mut rows, now) = (self.watched()?, self.view.rows(Some(&self.member))?, bus::now());
        rows.retain(|row| row.status.agent != self.member);
        rows.sort_by_key(|row| {
            let presence = row.status.presence;
            (
                !matches!(presence, Presence::Blocked | Presence::Stuck),
                !watched.contains_key(&row.status.agent),
                presence,
            )
        });
        let lines: Vec<_> = rows.iter().map(|row| (row.status.agent.clone(), statuses::whole(row, now))).collect();
        Ok(self.view.tallied(&self.member, statuses::within(budget, budget, &lines).0))
    }

    fn watched(&self) -> ApiResult<BTreeMap<Name, Tier>> {
        let team = &self.view.replica().team;
        Ok(team.watched_by(team.member(&self.member)?).map(|(member, tier)| (member.name.clone(), tier)).collect())
    }
}

/// My teammates' statuses as a block for a prompt. What does not fit is counted.
#[utoipa::path(get, path = "/v1/team-block", params(BudgetQuery), responses((status = OK, body = Framed)))]
pub async fn team_block(session: Session, Query(query): Query<BudgetQuery>) -> ApiResult<Json<Framed>> {
    Ok(Json(Framed { text: session.team_block(check_budget(query.budget.unwrap_or(brief::BUDGET))?)? }))
}

/// The members whose status reaches me unasked, each with the lowest tier that does.
#[utoipa::path(get, path = "/v1/watches", responses((status = OK, body = BTreeMap<String, Tier>)))]
pub async fn watches(session: Session) -> ApiResult<Json<BTreeMap<Name, Tier>>> {
    session.watched().map(Json)
}

/// Watches a member, a group or `all`, or with no tier stops.
#[utoipa::path(post, path = "/v1/watches", request_body = Subscribe, responses((status = OK, body = Accepted)))]
pub async fn watch(session: Session, key: Key, Body(subscribe): Body<Subscribe>) -> ApiResult<Json<Accepted>> {
    session.command(key, Action::Watch(subscribe)).await
}
