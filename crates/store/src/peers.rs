//! Which replicas of a service are alive: each holds an advisory lock for as long as its connection lasts.

use anyhow::Result;
use sqlx::{Connection, PgConnection};

use crate::Store;

pub struct Attendance {
    connection: PgConnection,
    group: String,
}

impl Store {
    /// Joins `group` as `id`. Postgres ends the attendance of a replica that has not asked for its peers for 5 s.
    pub async fn attend(&self, group: String, id: i32) -> Result<Attendance> {
        let mut connection = PgConnection::connect_with(&self.pool.connect_options()).await?;
        let join = "select pg_advisory_lock_shared(hashtext($1), $2), set_config('idle_session_timeout', '5s', false)";
        sqlx::query(join).bind(&group).bind(id).execute(&mut connection).await?;
        Ok(Attendance { connection, group })
    }
}

impl Attendance {
    /// The ids of all who attend, in order.
    pub async fn peers(&mut self) -> Result<Vec<i32>> {
        let query = sqlx::query_scalar(
            "select distinct objid::int from pg_locks
             where locktype = 'advisory' and objsubid = 2 and classid::int = hashtext($1)
             and database = (select oid from pg_database where datname = current_database()) order by 1",
        );
        Ok(query.bind(&self.group).fetch_all(&mut self.connection).await?)
    }
}
