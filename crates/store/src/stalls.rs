//! When each member's work stood still.

use std::collections::HashMap;

use anyhow::Result;
use protocol::{
    Millis, Name, Topics,
    api::{StallCause, StallCell, Stalls},
};
use sqlx::PgConnection;

use crate::{Store, parsed};

/// How one matter, such as a member's presence or a claim, stands from `at` on.
pub struct StallNews {
    pub matter: String,
    pub at: Millis,
    /// Who is held up by it, why, and until when at the latest.
    pub stalled: Vec<(Name, StallCause, Millis)>,
}

/// `news` is in order.
pub(crate) async fn record(connection: &mut PgConnection, team: &Topics, news: &[StallNews]) -> Result<()> {
    let Some(earliest) = news.iter().map(|news| news.at).min() else { return Ok(()) };
    let (mut next_word, mut stalls) = (HashMap::new(), Vec::new());
    for StallNews { matter, at, stalled } in news.iter().rev() {
        let next = next_word.insert(matter.as_str(), *at).unwrap_or(Millis::MAX);
        stalls.extend(
            stalled.iter().map(|(member, cause, until)| (&**matter, &**member, *cause as i16, *at, next.min(*until))),
        );
    }
    let (matters, times): (Vec<_>, Vec<_>) = next_word.into_iter().unzip();
    let end = sqlx::query(
        "update stalls set ended_ms = word.at_ms from unnest($2::text[], $3::bigint[]) as word (matter, at_ms)
         where team = $1 and stalls.matter = word.matter and ended_ms > word.at_ms and ended_ms > $4",
    );
    end.bind(team.root()).bind(matters).bind(times).bind(earliest).execute(&mut *connection).await?;
    let (matters, members, causes, starts, ends): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        stalls.into_iter().collect();
    let start = sqlx::query(
        "insert into stalls select $1, * from unnest($2::text[], $3::text[], $4::smallint[], $5::bigint[], $6::bigint[])",
    );
    start
        .bind(team.root())
        .bind(matters)
        .bind(members)
        .bind(causes)
        .bind(starts)
        .bind(ends)
        .execute(connection)
        .await?;
    Ok(())
}

impl Store {
    /// Fills in a period's cells, from the stalls of `anything` and the presence of `presence_only`. Nothing counts past `now`.
    pub async fn stalls(
        &self,
        team: &Topics,
        period: Stalls,
        anything: &[String],
        presence_only: &[String],
        now: Millis,
    ) -> Result<Stalls> {
        let query = sqlx::query_as(
            "with within as (
                 select member, cause, greatest(started_ms, $2) - $2 as started, least(ended_ms, $3) - $2 as ended
                 from stalls
                 where team = $1 and ended_ms > $2 and started_ms < least(ended_ms, $3)
                     and (member = any($5) or member = any($6) and cause = any($7))
             ), cells as (
                 select member, slot, max(cause) as cause,
                     range_agg(int8range(started, ended) * int8range(slot * $4, (slot + 1) * $4)) as times
                 from within, generate_series(started / $4, (ended - 1) / $4) as slot
                 where started < ended group by member, slot
             )
             select member, slot, cause, (select sum(upper(time) - lower(time)) from unnest(times) as time)::bigint
             from cells order by member, slot",
        );
        let until = now.min(period.since + period.slot_ms * period.slots as Millis);
        let public = [StallCause::Paused, StallCause::Blocked, StallCause::Stuck].map(|cause| cause as i16);
        let query = query.bind(team.root()).bind(period.since).bind(until).bind(period.slot_ms);
        let _turn = self.slow_readers.acquire().await?;
        let rows = query.bind(anything).bind(presence_only).bind(public).fetch_all(&self.pool).await?;
        let cell = |(member, slot, cause, millis): (String, i64, i16, i64)| {
            let (share, cause) = (millis as f32 / period.slot_ms as f32, StallCause::ALL[cause as usize]);
            Ok(StallCell { member: parsed(&member)?, slot: slot as usize, share, cause })
        };
        Ok(Stalls { cells: rows.into_iter().map(cell).collect::<Result<_>>()?, ..period })
    }
}
