//! Which replicas of a service are alive: each holds advisory locks for as long as its connection lasts.

use anyhow::Result;
use sqlx::{Connection, PgConnection};

use crate::Store;

pub struct Attendance(PgConnection);

impl Store {
    /// A number that is higher than any given out before, until it wraps after two billion transactions.
    pub async fn ticket(&self) -> Result<i32> {
        Ok(sqlx::query_scalar("select (txid_current() % 2147483648)::int").fetch_one(&self.pool).await?)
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
