use std::ops::Range;

use anyhow::Result;
use futures::TryStreamExt;
use protocol::{
    Kind, Millis, Topics,
    api::{LogLine, Traffic, TrailQuery},
};
use sqlx::{Postgres, QueryBuilder};

use super::{channel_list, first_place, member_list, searchable};
use crate::{Store, parsed};

/// A page ends early once it is this large.
const PAGE_BYTES: usize = 2 << 20;
/// Traffic is counted over this many of a period's latest messages.
const TRAFFIC_MESSAGES: i64 = 50_000;

/// Whose lines and which channels a reader may see.
pub struct Access {
    pub members: Vec<String>,
    pub channels: Vec<String>,
}

/// From the place next to the given one, or from the end.
#[derive(Clone, Copy)]
pub enum Direction {
    Older(Option<i64>),
    Newer(Option<i64>),
}

impl Store {
    /// Up to `limit` lines with their places, and whether there are more. The admin needs no `access`.
    pub async fn trail(
        &self,
        team: &Topics,
        access: Option<&Access>,
        query: &TrailQuery,
        direction: Direction,
        limit: usize,
    ) -> Result<(Vec<(i64, LogLine)>, bool)> {
        let (mut after, mut before, order) = match direction {
            Direction::Older(place) => (0, place.unwrap_or(i64::MAX), "desc"),
            Direction::Newer(place) => (place.unwrap_or(0), i64::MAX, "asc"),
        };
        for last in query.id.iter().chain(&query.through) {
            before = before.min(first_place(last.saturating_add(1)));
        }
        after = after.max(query.id.map_or(0, |id| first_place(id).saturating_sub(1)));

        let (lists, first) = (lists(query), format!(" order by place {order} limit {}", limit + 1));
        let mut sql = QueryBuilder::<Postgres>::new("select place, line from ");
        if lists.is_empty() {
            sql.push("trail where true");
        } else {
            // Each list is walked in its own order, so a page costs the same however long the trail is.
            sql.push("unnest(").push_bind(&lists).push(") as wanted, lateral (select place, line from trail_lists");
            sql.push(" join trail using (team, place) where list = wanted");
        }
        sql.push(" and team = ").push_bind(team.root());
        sql.push(" and place > ").push_bind(after).push(" and place < ").push_bind(before);
        filter(&mut sql, query);
        access.into_iter().for_each(|access| restrict(&mut sql, access));
        if !lists.is_empty() {
            sql.push(&first).push(") as found");
        }
        sql.push(&first);

        let _turn = self.slow_readers.acquire().await?;
        let mut rows = sql.build_query_as::<(i64, String)>().persistent(false).fetch(&self.pool);
        let (mut lines, mut bytes) = (Vec::new(), 0);
        while let Some((place, json)) = rows.try_next().await? {
            if lines.len() == limit || bytes > PAGE_BYTES {
                return Ok((lines, true));
            }
            bytes += json.len();
            let mut line: LogLine = serde_json::from_str(&json)?;
            line.text.extend(line.message.as_ref().map(|message| message.text.as_str()));
            lines.push((place, line));
        }
        Ok((lines, false))
    }

    /// Who has said how much to whom, apart from posts and alerts.
    pub async fn traffic(&self, team: &Topics, access: Option<&Access>, period: Range<Millis>) -> Result<Vec<Traffic>> {
        let query = sqlx::query_as(
            "select sender, recipient, kind, count(*) from (
                 select sender, recipients, kind from trail
                 where team = $1 and at_ms >= $2 and at_ms <= $3 and kind not in ('channel', 'alert')
                     and ($4::text[] is null or sender = any($4) or recipients && $4)
                 order by at_ms desc limit $5
             ) as latest, unnest(recipients) as recipient
             where $4 is null or sender = any($4) or recipient = any($4)
             group by 1, 2, 3 order by 4 desc, 1, 2, 3",
        );
        let query =
            query.bind(team.root()).bind(period.start).bind(period.end).bind(access.map(|access| &access.members));
        let _turn = self.slow_readers.acquire().await?;
        let rows = query.bind(TRAFFIC_MESSAGES).persistent(false).fetch_all(&self.pool).await?;
        let traffic = |(from, to, kind, messages): (String, String, String, i64)| {
            Ok(Traffic { from: parsed(&from)?, to: parsed(&to)?, kind: parsed(&kind)?, messages })
        };
        rows.into_iter().map(traffic).collect()
    }
}

fn lists(query: &TrailQuery) -> Vec<String> {
    match (&query.agent, query.pane) {
        (Some(agent), Some(pane)) => vec![member_list(agent, Some(pane))],
        (Some(agent), None) => {
            Kind::ALL.iter().copied().map(Some).chain([None]).map(|pane| member_list(agent, pane)).collect()
        }
        (None, _) => query.channel.iter().map(channel_list).collect(),
    }
}

fn filter(sql: &mut QueryBuilder<Postgres>, query: &TrailQuery) {
    let words = [
        ("kind", query.kind.map(Kind::as_str)),
        ("event", query.event.map(|event| event.as_str())),
        ("channel", query.channel.as_deref()),
    ];
    for (column, word) in words.into_iter().filter(|(_, word)| word.is_some()) {
        sql.push(format!(" and {column} = ")).push_bind(word);
    }
    for (comparison, time) in [(">=", query.since), ("<=", query.until)].into_iter().filter(|(_, time)| time.is_some())
    {
        sql.push(format!(" and at_ms {comparison} ")).push_bind(time);
    }
    for word in searchable(query.search.as_deref().unwrap_or_default()).split_whitespace() {
        sql.push(" and strpos(words, ").push_bind(word).push(") > 0");
    }
}

fn restrict(sql: &mut QueryBuilder<Postgres>, Access { members, channels }: &Access) {
    sql.push(" and (sender = any(").push_bind(members).push(") or recipients && ").push_bind(members);
    sql.push(" or channel = any(").push_bind(channels).push("))");
}
