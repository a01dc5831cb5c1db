//! Counting what reaches each agent's context besides mail.

use std::collections::HashMap;

use anyhow::Result;
use protocol::{Name, Topics};

use crate::{Store, parsed};

/// In tokens.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Of statuses, briefs and notices.
    pub awareness: i64,
    /// Of the activity that statuses stood for, less those statuses.
    pub spared: i64,
    /// Of the objects that it read.
    pub fetched: i64,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, Self { awareness, spared, fetched }: Self) {
        *self = Self {
            awareness: self.awareness + awareness,
            spared: self.spared + spared,
            fetched: self.fetched + fetched,
        };
    }
}

impl Store {
    pub async fn add_tallies(&self, team: &Topics, tallies: &HashMap<Name, Tally>) -> Result<()> {
        let column = |of: fn(&Tally) -> i64| Vec::from_iter(tallies.values().map(of));
        let query = sqlx::query(
            "insert into token_use as known
             select $1, * from unnest($2::text[], $3::bigint[], $4::bigint[], $5::bigint[]) order by 2
             on conflict (team, member) do update set awareness = known.awareness + excluded.awareness,
                 spared = known.spared + excluded.spared, fetched = known.fetched + excluded.fetched",
        );
        let query = query.bind(team.root()).bind(Vec::from_iter(tallies.keys().map(|name| &**name)));
        let query = query.bind(column(|it| it.awareness)).bind(column(|it| it.spared)).bind(column(|it| it.fetched));
        query.execute(&self.pool).await?;
        Ok(())
    }

    pub async fn tallies(&self, team: &Topics) -> Result<HashMap<Name, Tally>> {
        let query = sqlx::query_as("select member, awareness, spared, fetched from token_use where team = $1");
        let rows: Vec<(String, _, _, _)> = query.bind(team.root()).fetch_all(&self.pool).await?;
        rows.into_iter()
            .map(|(member, awareness, spared, fetched)| Ok((parsed(&member)?, Tally { awareness, spared, fetched })))
            .collect()
    }
}
