use anyhow::Result;
use protocol::{Hit, Millis, Name, Recall, Topics, UnitId};
use sqlx::{
    FromRow, Postgres, Row,
    postgres::{PgArguments, PgRow},
    query::Query,
};

use super::{Standing, StoredUnit, hit, hit_columns, trust_column};
use crate::Store;

/// The units that one member may see and one search admits. No index is believed on either.
pub struct Scope<'a> {
    pub team: &'a Topics,
    pub member: &'a Name,
    /// All under which it can be a unit's reader.
    pub names: &'a [String],
    pub filters: &'a Recall,
    pub now: Millis,
}

/// A query of the units in a [`Scope`], which binds `$1` to `$9`.
macro_rules! in_scope {
    ($columns:expr, $rest:literal) => {
        sqlx::query(concat!(
            "select ",
            $columns,
            " from memory_units where team = $1 and not erased and coalesce(expires_ms > $2, true)
              and (visible_to is null or source = $3 or visible_to && $4)
              and (cardinality($5::text[]) = 0 or tags @> $5) and ($6::text is null or topic = $6)
              and ($7::text is null or source = $7) and created_ms >= $8 and created_ms < $9 ",
            $rest
        ))
    };
}

type Statement<'a> = Query<'a, Postgres, PgArguments>;

impl Scope<'_> {
    fn bind<'a>(&self, query: Statement<'a>) -> Statement<'a> {
        let Recall { tags, topic, source, since, until, .. } = self.filters;
        let query = query.bind(self.team.root()).bind(self.now).bind(&**self.member).bind(self.names);
        let query = query.bind(tags).bind(topic).bind(source.as_deref());
        query.bind(since.unwrap_or(Millis::MIN)).bind(until.unwrap_or(Millis::MAX))
    }
}

impl Store {
    async fn rows<T>(&self, query: Statement<'_>, read: impl Fn(&PgRow) -> sqlx::Result<T>) -> Result<Vec<T>> {
        Ok(query.fetch_all(&self.pool).await?.iter().map(read).collect::<Result<_, _>>()?)
    }

    pub async fn standings(&self, scope: &Scope<'_>, ids: &[UnitId]) -> Result<Vec<Standing>> {
        let query = in_scope!(
            concat!("id, source, topic, created_ms, ", trust_column!()),
            "and ended_ms is null and id = any($10)"
        );
        self.rows(scope.bind(query).bind(ids), |row| Standing::from_row(row)).await
    }

    /// Those of `ids` that are in scope, also if they are superseded, in no order.
    pub async fn hits(&self, scope: &Scope<'_>, ids: &[UnitId]) -> Result<Vec<Hit>> {
        self.rows(scope.bind(in_scope!(hit_columns!(), "and id = any($10)")).bind(ids), hit).await
    }

    pub async fn newest(&self, scope: &Scope<'_>) -> Result<Vec<Hit>> {
        let query = in_scope!(hit_columns!(), "and ended_ms is null order by id desc limit $10");
        // Planned each time, since the best plan depends on which filters there are.
        self.rows(scope.bind(query.persistent(false)).bind(scope.filters.limit), hit).await
    }

    /// The newest units whose question has this gist.
    pub async fn answers_to(&self, scope: &Scope<'_>, gist: &str) -> Result<Vec<Hit>> {
        let query = in_scope!(hit_columns!(), "and ended_ms is null and gist = $10 order by affirmed_ms desc limit 50");
        self.rows(scope.bind(query).bind(super::writing::digest([gist])), hit).await
    }

    /// How many units an index should have: all, and those with vectors of `model`.
    pub async fn inventory(&self, team: &Topics, model: &str) -> Result<(usize, usize)> {
        let query = sqlx::query(
            "select count(*), count(*) filter (where model = $2 and length(embedding) > 0)
             from memory_units where team = $1 and ended_ms is null",
        );
        let row = query.bind(team.root()).bind(model).fetch_one(&self.pool).await?;
        Ok((row.try_get::<i64, _>(0)? as usize, row.try_get::<i64, _>(1)? as usize))
    }

    /// The next page of a team's units, in order of id; if a model is given, only those that lack its vectors.
    pub async fn units_after(&self, team: &Topics, id: UnitId, lacking: Option<&str>) -> Result<Vec<StoredUnit>> {
        let query = sqlx::query(concat!(
            "select model, embedding, ",
            hit_columns!(),
            " from memory_units where team = $1 and id > $2 and ended_ms is null
              and ($3::text is null or model < $3 or model > $3) order by id limit 256"
        ));
        self.rows(query.persistent(false).bind(team.root()).bind(id).bind(lacking), |row| StoredUnit::from_row(row))
            .await
    }

    pub async fn expired(&self, team: &Topics, now: Millis) -> Result<Vec<UnitId>> {
        let query =
            sqlx::query("select id from memory_units where team = $1 and expires_ms <= $2 and not erased limit 1000");
        self.rows(query.bind(team.root()).bind(now), |row| row.try_get(0)).await
    }
}
