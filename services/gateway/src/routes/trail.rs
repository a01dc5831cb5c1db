//! Lists, counts and exports from the index of the audit trail.

use std::{io, ops::Range, sync::Arc};

use axum::{
    Json,
    body::Body,
    extract::State,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use protocol::{
    Cause, Member, Millis, Name,
    api::{LogLine, PeriodQuery, Stalls, Traffic, TrailLine, TrailPage, TrailQuery},
};
use store::trail::{Access, Direction};

use super::log::{JSON_LINES, to_json_lines};
use crate::{Gateway, Shared, auth::Caller, error::ApiResult, extract::Query, view::View};

const USUAL_PAGE: usize = 50;
const LONGEST_PAGE: usize = 500;
const EXPORT_PAGE: usize = 2000;
const LONGEST_SEARCH: usize = 500;
const USUAL_PERIOD_SECONDS: u32 = 3600;
const LONGEST_PERIOD_SECONDS: u32 = 31 * 24 * 3600;
const SLOTS: usize = 60;

async fn settled_view(gateway: &Gateway, caller: &Caller, team: Option<&Name>) -> ApiResult<Arc<View>> {
    let view = caller.view(gateway, team).await?;
    view.settle_trail().await.map(|()| view)
}

/// Nothing for the admin, who sees all.
fn access(view: &View, caller: &Caller) -> ApiResult<Option<Access>> {
    let Some(viewer) = caller.member() else { return Ok(None) };
    let team = &view.replica().team;
    let viewer = team.member(viewer)?;
    let audited = team.names().filter(|member| team.may_audit(viewer, member));
    let channels = viewer.channels.iter().map(Name::to_string).collect();
    Ok(Some(Access { members: audited.map(Name::to_string).collect(), channels }))
}

fn check(query: &TrailQuery) -> ApiResult<usize> {
    let limit = query.limit.unwrap_or(USUAL_PAGE);
    let problem = match query {
        _ if !(1..=LONGEST_PAGE).contains(&limit) => format!("the limit must be from 1 to {LONGEST_PAGE}"),
        TrailQuery { pane: Some(_), agent: None, .. } => "a pane is of one member; give `agent` too".into(),
        TrailQuery { search: Some(search), .. } if search.len() > LONGEST_SEARCH => {
            format!("a search holds at most {LONGEST_SEARCH} bytes")
        }
        _ => return Ok(limit),
    };
    Err(Cause::Invalid.because(problem).into())
}

/// A page of the audit trail, newest first. Who sees which line is as for `/v1/log`.
#[utoipa::path(get, path = "/v1/trail", params(TrailQuery), responses((status = OK, body = TrailPage)))]
pub async fn page(
    State(gateway): State<Shared>,
    caller: Caller,
    Query(query): Query<TrailQuery>,
) -> ApiResult<Json<TrailPage>> {
    let limit = check(&query)?;
    let view = settled_view(&gateway, &caller, query.team.as_ref()).await?;
    let (access, direction) = (access(&view, &caller)?, Direction::Older(query.before));
    let (lines, has_more) = view.store.trail(&view.team.topics, access.as_ref(), &query, direction, limit).await?;
    let older = lines.last().map(|(place, _)| *place).filter(|_| has_more);

    let (team, now) = (&view.replica().team, bus::now());
    let viewer = caller.member().map(|viewer| team.member(viewer)).transpose()?;
    let audits = |member: &Name| viewer.is_none_or(|viewer| team.may_audit(viewer, member));
    let with_receipts = |(place, line): (i64, LogLine)| {
        let receipts = line.message.iter().flat_map(|message| {
            let sees_all = audits(&message.from);
            let recipients = message.to.iter().filter(move |recipient| sees_all || audits(recipient));
            recipients.filter_map(|recipient| team.progress_with(recipient, &message.from, message.id, now))
        });
        TrailLine { place, receipts: receipts.collect(), line }
    };
    Ok(Json(TrailPage { lines: lines.into_iter().map(with_receipts).collect(), older }))
}

/// Every line that the filters pass, as JSON Lines, oldest first. `before` and `limit` do not apply.
#[utoipa::path(
    get, path = "/v1/trail/export", params(TrailQuery),
    responses((status = OK, body = LogLine, content_type = "application/x-ndjson")),
)]
pub async fn export(
    State(gateway): State<Shared>,
    caller: Caller,
    Query(mut query): Query<TrailQuery>,
) -> ApiResult<Response> {
    check(&query)?;
    let view = settled_view(&gateway, &caller, query.team.as_ref()).await?;
    query.through = query.through.into_iter().chain([view.replica().cursor.seq]).min();
    let export = Export { view, caller, query, next: Some(Direction::Newer(None)) };
    // An error breaks the response off, so that a part is never taken for the whole.
    let chunks = futures::stream::try_unfold(export, async |mut export| {
        let chunk = export.next().await.map_err(|error| io::Error::other(error.0))?;
        io::Result::Ok(chunk.map(|chunk| (chunk, export)))
    });
    Ok(([(CONTENT_TYPE, JSON_LINES)], Body::from_stream(chunks)).into_response())
}

struct Export {
    view: Arc<View>,
    caller: Caller,
    query: TrailQuery,
    next: Option<Direction>,
}

impl Export {
    async fn next(&mut self) -> ApiResult<Option<Vec<u8>>> {
        let (Self { view, caller, query, .. }, Some(direction)) = (&*self, self.next) else { return Ok(None) };
        caller.verify(view)?;
        let access = access(view, caller)?;
        let (lines, has_more) =
            view.store.trail(&view.team.topics, access.as_ref(), query, direction, EXPORT_PAGE).await?;
        self.next = has_more.then(|| Direction::Newer(lines.last().map(|(place, _)| *place)));
        to_json_lines(lines.into_iter().map(|(_, line)| line).collect()).map(Some)
    }
}

fn period(query: &PeriodQuery) -> ApiResult<Range<Millis>> {
    let seconds = query.seconds.unwrap_or(USUAL_PERIOD_SECONDS);
    if !(1..=LONGEST_PERIOD_SECONDS).contains(&seconds) {
        return Err(Cause::Invalid.because(format!("a period is 1 to {LONGEST_PERIOD_SECONDS} seconds long")).into());
    }
    let until = query.until.unwrap_or(Millis::MAX).clamp(0, bus::now());
    Ok(until - Millis::from(seconds) * 1000..until)
}

/// Who has said how much to whom, among the latest 50,000 messages of a period that I may see.
#[utoipa::path(get, path = "/v1/traffic", params(PeriodQuery), responses((status = OK, body = Vec<Traffic>)))]
pub async fn traffic(
    State(gateway): State<Shared>,
    caller: Caller,
    Query(query): Query<PeriodQuery>,
) -> ApiResult<Json<Vec<Traffic>>> {
    let view = settled_view(&gateway, &caller, query.team.as_ref()).await?;
    Ok(Json(view.store.traffic(&view.team.topics, access(&view, &caller)?.as_ref(), period(&query)?).await?))
}

/// Whose work stood still when. Of members outside my charge, only what their status shows.
#[utoipa::path(get, path = "/v1/stalls", params(PeriodQuery), responses((status = OK, body = Stalls)))]
pub async fn stalls(
    State(gateway): State<Shared>,
    caller: Caller,
    Query(query): Query<PeriodQuery>,
) -> ApiResult<Json<Stalls>> {
    let view = settled_view(&gateway, &caller, query.team.as_ref()).await?;
    let period = period(&query)?;
    let slot_ms = ((period.end - period.start) as u64).div_ceil(SLOTS as u64) as Millis;
    // Slots keep their edges from one request to the next, so a chart only ever shifts by whole cells.
    let since = (period.end / slot_ms + 1 - SLOTS as Millis) * slot_ms;
    let (mine, others) = {
        let team = &view.replica().team;
        let viewer = caller.member().map(|viewer| team.member(viewer)).transpose()?;
        let names = |wanted: &dyn Fn(&Member, &Member) -> bool| {
            let members =
                team.roster().members.iter().filter(|member| viewer.is_none_or(|viewer| wanted(viewer, member)));
            Vec::from_iter(members.map(|member| member.name.to_string()))
        };
        (
            names(&|viewer, member| team.is_in_charge(viewer, &member.name)),
            names(&|viewer, member| team.roster().may_see(viewer, member)),
        )
    };
    let empty = Stalls { since, slot_ms, slots: SLOTS, cells: Vec::new() };
    Ok(Json(view.store.stalls(&view.team.topics, empty, &mine, &others, period.end).await?))
}
