//! What lets a service go on from where it was.

use std::collections::HashMap;

use anyhow::Result;
use protocol::{Position, Topics};

use crate::Store;

impl Store {
    pub async fn snapshot(&self, team: &Topics, format: i32) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_scalar("select state from snapshots where team = $1 and format = $2");
        Ok(query.bind(team.root()).bind(format).fetch_optional(&self.pool).await?)
    }

    /// The last writer wins. A deposed router's snapshot is older, but as true as any.
    pub async fn save_snapshot(&self, team: &Topics, format: i32, state: &[u8]) -> Result<()> {
        let query = sqlx::query(
            "insert into snapshots values ($1, $2, $3)
             on conflict (team) do update set format = excluded.format, state = excluded.state",
        );
        query.bind(team.root()).bind(format).bind(state).execute(&self.pool).await?;
        Ok(())
    }

    /// The saved positions of a team's topics.
    pub async fn positions(&self, team: &Topics) -> Result<HashMap<String, Position>> {
        let query = sqlx::query_as("select topic, next_offset, stored_at from positions where starts_with(topic, $1)");
        let rows = query.bind(team.root()).fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(topic, next_offset, stored_at)| (topic, Position { next_offset, stored_at }))
            .collect())
    }

    pub async fn save_position(&self, topic: &str, position: Position) -> Result<()> {
        let query = sqlx::query(
            "insert into positions values ($1, $2, $3)
             on conflict (topic) do update set next_offset = excluded.next_offset, stored_at = excluded.stored_at",
        );
        query.bind(topic).bind(position.next_offset).bind(position.stored_at).execute(&self.pool).await?;
        Ok(())
    }
}
