//! Which replicas of a service are alive: each holds advisory locks for as long as its connection lasts.

use std::time::Duration;

use anyhow::Result;
use sqlx::{Connection, PgConnection};

use crate::Store;

const LEAD_CHECK: Duration = Duration::from_secs(1);

pub struct Attendance(PgConnection);

/// A post that only one replica holds.
pub struct Lead(PgConnection);

impl Lead {
    /// How long one that has lost the post may go on. Its successor waits that out.
    pub const WIND_DOWN: Duration = Duration::from_secs(2);

    /// Keeps the post, and returns once it may have passed to another.
    pub async fn lost(mut self) -> anyhow::Error {
        loop {
            tokio::time::sleep(LEAD_CHECK).await;
            let ping = async { anyhow::Ok(tokio::time::timeout(8 * LEAD_CHECK, self.0.ping()).await??) };
            if let Err(error) = ping.await {
                return error;
            }
        }
    }
}

impl Store {
    /// A number that is higher than any given out before, until it wraps after two billion transactions.
    pub async fn ticket(&self) -> Result<i32> {
        Ok(sqlx::query_scalar("select (txid_current() % 2147483648)::int").fetch_one(&self.pool).await?)
    }

    /// Waits for a post, through any outage. Postgres takes it from a holder that has been silent for 10 s.
    pub async fn lead(&self, post: &str) -> Lead {
        let wait = async || {
            let mut connection = PgConnection::connect_with(&self.pool.connect_options()).await?;
            let take = "select pg_try_advisory_lock(hashtextextended($1, 0)), set_config('idle_session_timeout', '10s', false)";
            let mut was_held = false;
            while !sqlx::query_scalar::<_, bool>(take).bind(post).fetch_one(&mut connection).await? {
                was_held = true;
                tokio::time::sleep(LEAD_CHECK).await;
            }
            if was_held {
                tokio::time::sleep(LEAD_CHECK + Lead::WIND_DOWN).await;
            }
            anyhow::Ok(Lead(connection))
        };
        loop {
            match wait().await {
                Ok(lead) => return lead,
                Err(error) => tracing::warn!(post, error = format!("{error:#}"), "waiting for Postgres"),
            }
            tokio::time::sleep(LEAD_CHECK).await;
        }
    }

    /// Joins `groups` under a ticket. Postgres ends the attendance of a replica that has not asked for its peers for 5 s.
    pub async fn attend(&self, groups: &[String], ticket: i32) -> Result<Attendance> {
        let mut connection = PgConnection::connect_with(&self.pool.connect_options()).await?;
        let join = sqlx::query(
            "select pg_advisory_lock_shared(hashtext(name), $2), set_config('idle_session_timeout', '5s', false)
             from unnest($1::text[]) as name",
        );
        join.bind(groups).bind(ticket).execute(&mut connection).await?;
        Ok(Attendance(connection))
    }
}

impl Attendance {
    /// The tickets of all in a group, oldest first.
    pub async fn peers(&mut self, group: &str) -> Result<Vec<i32>> {
        let query = sqlx::query_scalar(
            "select distinct objid::int from pg_locks
             where locktype = 'advisory' and objsubid = 2 and classid::int = hashtext($1)
             and database = (select oid from pg_database where datname = current_database()) order by 1",
        );
        Ok(query.bind(group).fetch_all(&mut self.0).await?)
    }
}
