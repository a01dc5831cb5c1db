//! The audit trail, indexed so that any list of it can be read from any place.

mod reading;

use anyhow::Result;
use protocol::{Kind, Name, Position, Seq, Topics, api::LogLine};
pub use reading::{Access, Direction};

use crate::{StallNews, Store, stalls};

/// Bits of a place that number the lines of one entry.
const LINE_BITS: u32 = 16;

fn first_place(id: Seq) -> i64 {
    id.saturating_mul(1 << LINE_BITS)
}

fn position_name(team: &Topics) -> String {
    team.journal() + "#trail"
}

/// A member's messages in one relationship, or with no pane all its other lines.
fn member_list(member: &Name, pane: Option<Kind>) -> String {
    format!("{member}/{}", pane.map_or("", Kind::as_str))
}

fn channel_list(channel: &Name) -> String {
    format!("#{channel}")
}

fn lists(line: &LogLine) -> Vec<String> {
    let channel = line.message.as_ref().and_then(|message| Some((message.channel.as_ref()?, &message.target_agents)));
    let readers = channel.map_or(&line.to, |(_, targets)| targets).iter().map(|reader| member_list(reader, line.kind));
    let sender = line.from.iter().map(|sender| member_list(sender, line.kind.map(Kind::mirror)));
    let mut lists: Vec<_> = readers.chain(sender).chain(channel.map(|(channel, _)| channel_list(channel))).collect();
    lists.sort_unstable();
    lists.dedup();
    lists
}

/// Postgres cannot hold a NUL in text.
fn searchable(text: &str) -> String {
    text.to_lowercase().replace('\0', " ")
}

/// One line of COPY's text format.
fn copy_row(rows: &mut String, fields: &[Option<&str>]) {
    for (at, field) in fields.iter().enumerate() {
        rows.extend((at > 0).then_some('\t'));
        let Some(mut rest) = *field else {
            *rows += r"\N";
            continue;
        };
        while let Some(special) = rest.bytes().position(|byte| matches!(byte, b'\\' | b'\t' | b'\n' | b'\r')) {
            *rows += &rest[..special];
            rows.extend(rest.as_bytes()[special].escape_ascii().map(char::from));
            rest = &rest[special + 1..];
        }
        *rows += rest;
    }
    rows.push('\n');
}

impl Store {
    /// The last entry in the index, as `next_offset`, and that entry's time.
    pub async fn trail_end(&self, team: &Topics) -> Result<Position> {
        let query = sqlx::query_as("select next_offset, stored_at from positions where topic = $1");
        let (next_offset, stored_at) =
            query.bind(position_name(team)).fetch_optional(&self.pool).await?.unwrap_or_default();
        Ok(Position { next_offset, stored_at })
    }

    /// Adds what the entries after `from` up to `to` hold, unless the index no longer ends at `from`.
    pub async fn extend_trail(
        &self,
        team: &Topics,
        from: Seq,
        to: Position,
        lines: Vec<LogLine>,
        news: &[StallNews],
    ) -> Result<bool> {
        let mut transaction = self.pool.begin().await?;
        let moved = if from == 0 {
            sqlx::query("insert into positions select $1, $2, $3 where $4 = 0 on conflict do nothing")
        } else {
            sqlx::query("update positions set next_offset = $2, stored_at = $3 where topic = $1 and next_offset = $4")
        };
        let moved = moved.bind(position_name(team)).bind(to.next_offset).bind(to.stored_at).bind(from);
        if moved.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }
        let (mut rows, mut listed, mut place, root) = (String::new(), String::new(), 0, Some(team.root()));
        for mut line in lines {
            place = first_place(line.id).max(place + 1);
            let (place, message) = (place.to_string(), line.message.clone());
            lists(&line).iter().for_each(|list| copy_row(&mut listed, &[root, Some(list), Some(&place)]));
            let payload = message.as_ref().and_then(|message| message.payload.as_ref()).map_or("", |json| &json.0);
            let words = searchable(&format!("{} {payload}", line.text));
            if message.is_some() {
                line.text.clear();
            }
            // No name needs quoting, except that `null` would be taken for none.
            let recipients =
                format!("{{{}}}", Vec::from_iter(line.to.iter().map(|name| format!("\"{name}\""))).join(","));
            let (at, json) = (line.at.to_string(), serde_json::to_string(&line)?);
            let (kind, channel) =
                (line.kind.map(Kind::as_str), message.as_ref().and_then(|message| message.channel.as_deref()));
            let head = [root, Some(&place), Some(&at), Some(line.event.as_str()), kind];
            copy_row(
                &mut rows,
                &[head, [channel, line.from.as_deref(), Some(&recipients), Some(&words), Some(&json)]].concat(),
            );
        }
        for (statement, data) in [("copy trail from stdin", rows), ("copy trail_lists from stdin", listed)] {
            let mut copy = transaction.copy_in_raw(statement).await?;
            copy.send(data.as_bytes()).await?;
            copy.finish().await?;
        }
        stalls::record(&mut transaction, team, news).await?;
        transaction.commit().await?;
        Ok(true)
    }

    /// Empties the index, which gateways then make again.
    pub async fn clear_trail(&self, team: &Topics) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        // First, since it waits for a gateway that is adding lines.
        sqlx::query("delete from positions where topic = $1")
            .bind(position_name(team))
            .execute(&mut *transaction)
            .await?;
        for statement in [
            "delete from trail where team = $1",
            "delete from trail_lists where team = $1",
            "delete from stalls where team = $1",
        ] {
            sqlx::query(statement).bind(team.root()).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }
}
