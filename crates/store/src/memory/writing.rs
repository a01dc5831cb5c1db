use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use protocol::{Embedding, Millis, Name, Origin, Reference, Topics, Unit, UnitId};
use sha2::{Digest, Sha256};
use sqlx::{PgConnection, QueryBuilder};

use super::{StoredUnit, hit_columns};
use crate::{Holder, Sharing, Store, holds};

/// Where the units of one write come from.
pub struct Author<'a> {
    pub source: &'a Name,
    /// The readers that it answers to, for the objects that a unit mentions.
    pub identities: Vec<String>,
    pub at: Millis,
    pub origin: Origin,
    pub origin_id: Option<i64>,
    pub model: &'a str,
}

pub struct NewUnit<'a> {
    pub unit: &'a Unit,
    /// Units with the same one are duplicates.
    pub identity: Vec<String>,
    pub gist: Option<String>,
    /// Besides its source; if absent, the whole team.
    pub readers: Option<Vec<String>>,
    pub embedding: Option<&'a Embedding>,
}

pub(super) fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    parts.into_iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0])).finalize().to_vec()
}

impl Author<'_> {
    fn expiry(&self, unit: &Unit) -> Option<Millis> {
        unit.expires_seconds.map(|seconds| self.at + Millis::from(seconds) * 1000)
    }

    /// Whether a unit that ended then stands for this write, which must not bring it back. Only a member's later
    /// word does.
    fn is_settled_by(&self, ended: Millis) -> bool {
        self.at <= ended || self.origin != Origin::Written
    }
}

impl Store {
    /// Stores units and gives their ids. Handling a write twice does no harm: a duplicate merges into the unit before it.
    pub async fn remember(&self, team: &Topics, author: &Author<'_>, units: &[NewUnit<'_>]) -> Result<Vec<UnitId>> {
        let mut transaction = self.pool.begin().await?;
        sqlx::query("select pg_advisory_xact_lock(hashtextextended($1, 0))")
            .bind(team.root())
            .execute(&mut *transaction)
            .await?;
        let last = sqlx::query_scalar("select coalesce(max(id), 0) from memory_units where team = $1");
        let mut last: UnitId = last.bind(team.root()).fetch_one(&mut *transaction).await?;

        let digests: Vec<_> = units
            .iter()
            .map(|new| digest([team.root()].into_iter().chain(new.identity.iter().map(String::as_str))))
            .collect();
        let earlier = sqlx::query_as(
            "select digest, id, coalesce(ended_ms, expires_ms) from memory_units where digest = any($1) order by id",
        );
        let earlier: Vec<(Vec<u8>, UnitId, Option<Millis>)> =
            earlier.bind(&digests).fetch_all(&mut *transaction).await?;
        let standing = earlier.into_iter().filter(|(.., end)| end.is_none_or(|end| author.is_settled_by(end)));
        let mut known: HashMap<_, _> = standing.map(|(digest, id, _)| (digest, id)).collect();

        let (mut ids, mut fresh, mut repeats) = (Vec::new(), Vec::new(), Vec::new());
        for (new, digest) in units.iter().zip(digests) {
            let id = *known.entry(digest.clone()).or_insert(last + 1);
            if id > last {
                last = id;
                fresh.push((id, digest, new));
            } else {
                repeats.push((id, new));
            }
            ids.push(id);
        }
        insert(&mut transaction, team, author, &fresh).await?;
        let mut current = Vec::from_iter(fresh.into_iter().map(|(id, _, new)| (id, new)));
        for (id, new) in repeats {
            current.extend(merge(&mut transaction, team, author, id, new.unit).await?.then_some((id, new)));
        }
        for (id, new) in current {
            hold_mentioned(&mut transaction, team, author, id, new).await?;
        }
        for (id, new) in ids.iter().zip(units).filter(|(_, new)| !new.unit.supersedes.is_empty()) {
            let supersede = sqlx::query(
                "update memory_units set ended_ms = $4, superseded_by = $2
                 where team = $1 and id = any($3) and id <> $2 and ended_ms is null",
            );
            supersede
                .bind(team.root())
                .bind(id)
                .bind(&new.unit.supersedes)
                .bind(author.at)
                .execute(&mut *transaction)
                .await?;
        }
        transaction.commit().await?;
        Ok(ids)
    }

    /// Units as they stand, unless they are erased.
    pub async fn stored_units(&self, team: &Topics, ids: &[UnitId]) -> Result<Vec<StoredUnit>> {
        let query = sqlx::query_as(concat!(
            "select model, embedding, ",
            hit_columns!(),
            " from memory_units where team = $1 and id = any($2) and not erased"
        ));
        Ok(query.bind(team.root()).bind(ids).fetch_all(&self.pool).await?)
    }

    pub async fn refresh(&self, team: &Topics, model: &str, vectors: &[(UnitId, &Embedding)]) -> Result<()> {
        let (ids, embeddings): (Vec<UnitId>, Vec<&[u8]>) =
            vectors.iter().map(|(id, embedding)| (id, &embedding.bytes[..])).unzip();
        let query = sqlx::query(
            "update memory_units as unit set model = $2, embedding = new.embedding
             from unnest($3::bigint[], $4::bytea[]) as new (id, embedding)
             where team = $1 and unit.id = new.id and ended_ms is null",
        );
        query.bind(team.root()).bind(model).bind(ids).bind(embeddings).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn vote(&self, team: &Topics, id: UnitId, member: &Name, helpful: bool) -> Result<()> {
        let query = sqlx::query(
            "update memory_units
             set helpful_to = array_remove(helpful_to, $3) || array(select $3 where $4),
                 wrong_to = array_remove(wrong_to, $3) || array(select $3 where not $4)
             where team = $1 and id = $2",
        );
        query.bind(team.root()).bind(id).bind(&**member).bind(helpful).execute(&self.pool).await?;
        Ok(())
    }

    /// Leaves tombstones, and lets go of the objects that the units mentioned.
    pub async fn erase(&self, team: &Topics, ids: &[UnitId], at: Millis) -> Result<()> {
        let query = sqlx::query(
            "with released as (delete from object_holds where team = $1 and holder > 0 and holder = any($2))
             update memory_units
             set erased = true, ended_ms = least($3, expires_ms), text = '', question = null, gist = null, input = null,
                 payload = null, summary = null, topic = null, tags = '{}', based_on = '{}', embedding = ''
             where team = $1 and id = any($2) and not erased",
        );
        query.bind(team.root()).bind(ids).bind(at).execute(&self.pool).await?;
        Ok(())
    }
}

async fn insert(
    connection: &mut PgConnection,
    team: &Topics,
    author: &Author<'_>,
    units: &[(UnitId, Vec<u8>, &NewUnit<'_>)],
) -> Result<()> {
    if units.is_empty() {
        return Ok(());
    }
    let mut query = QueryBuilder::new(
        "insert into memory_units (team, id, digest, gist, source, created_ms, affirmed_ms, origin, origin_id, text, question, tags,
         input, payload, summary, topic, visible_to, expires_ms, based_on, supersedes, model, embedding) ",
    );
    query.push_values(units, |mut row, (id, identity, NewUnit { unit, gist, readers, embedding, .. })| {
        row.push_bind(team.root())
            .push_bind(id)
            .push_bind(identity)
            .push_bind(gist.as_ref().map(|gist| digest([gist])));
        row.push_bind(&**author.source)
            .push_bind(author.at)
            .push_bind(author.at)
            .push_bind(author.origin.as_str())
            .push_bind(author.origin_id);
        row.push_bind(&unit.text).push_bind(&unit.question).push_bind(&unit.tags);
        row.push_bind(unit.input.as_ref().map(|json| &json.0)).push_bind(unit.payload.as_ref().map(|json| &json.0));
        row.push_bind(&unit.summary).push_bind(&unit.topic).push_bind(readers);
        row.push_bind(author.expiry(unit)).push_bind(&unit.based_on).push_bind(&unit.supersedes);
        row.push_bind(embedding.map_or("", |_| author.model)).push_bind(embedding.map_or(&[][..], |it| &it.bytes));
    });
    query.build().persistent(units.len() == 1).execute(connection).await?;
    Ok(())
}

/// Lists add up, to a point, and the later expiry holds. False if the unit has ended.
async fn merge(
    connection: &mut PgConnection,
    team: &Topics,
    author: &Author<'_>,
    id: UnitId,
    unit: &Unit,
) -> Result<bool> {
    let query = sqlx::query(
        "update memory_units
         set tags = (tags || array(select unnest($3::text[]) except select unnest(tags)))[:256],
             based_on = (based_on || array(select unnest($4::text[]) except select unnest(based_on)))[:256],
             supersedes = (supersedes || array(select unnest($5::bigint[]) except select unnest(supersedes || id)))[:256],
             summary = coalesce(summary, $6),
             expires_ms = case when expires_ms is not null and $7::bigint is not null then greatest(expires_ms, $7) end,
             affirmed_ms = greatest(affirmed_ms, $8)
         where team = $1 and id = $2 and ended_ms is null",
    );
    let query = query.bind(team.root()).bind(id).bind(&unit.tags).bind(&unit.based_on).bind(&unit.supersedes);
    Ok(query.bind(&unit.summary).bind(author.expiry(unit)).bind(author.at).execute(connection).await?.rows_affected()
        > 0)
}

async fn hold_mentioned(
    connection: &mut PgConnection,
    team: &Topics,
    author: &Author<'_>,
    id: UnitId,
    new: &NewUnit<'_>,
) -> Result<()> {
    let references: BTreeSet<_> = new.unit.parts().flat_map(|part| Reference::all_in(part)).collect();
    let mut readers = new.readers.clone().unwrap_or_else(|| vec![holds::EVERYONE.into()]);
    readers.push(author.source.to_string());
    holds::share(
        connection,
        team,
        &Sharing { references, by: author.identities.clone(), readers, holder: Holder::Unit(id) },
    )
    .await
}
