//! Who may read a stored object, and what keeps it alive. Knowing its reference is not enough.

use std::collections::BTreeSet;

use anyhow::Result;
use protocol::{Name, Reference, Seq, Topics, UnitId};
use sqlx::PgConnection;

use crate::Store;

pub(crate) const EVERYONE: &str = "*";

/// Stands for a party to a message or a task, and for the humans who may audit it.
pub fn party(member: &Name) -> String {
    format!("@{member}")
}

pub fn channel(name: &Name) -> String {
    format!("#{name}")
}

/// The readers that a member answers to, apart from channels and those whom it audits.
pub fn identities(member: &Name, reader_names: Vec<String>) -> Vec<String> {
    [reader_names, vec![party(member), EVERYONE.into()]].concat()
}

pub enum Holder {
    Entry(Seq),
    Unit(UnitId),
}

pub struct Sharing {
    pub references: BTreeSet<Reference>,
    /// The identities of whoever mentioned them.
    pub by: Vec<String>,
    pub readers: Vec<String>,
    pub holder: Holder,
}

impl Store {
    /// Lets the readers read those of the objects that the sharer could, and likewise those that they mention.
    pub async fn share(&self, team: &Topics, sharing: &Sharing) -> Result<()> {
        share(&mut *self.pool.acquire().await?, team, sharing).await
    }

    /// An object's size, if there is one that any of `identities` may read. The admin has none, and reads all.
    pub async fn readable_bytes(
        &self,
        team: &Topics,
        reference: Reference,
        identities: Option<&[String]>,
    ) -> Result<Option<u64>> {
        let query = sqlx::query_scalar(
            "select bytes from objects as object where reference = $2 and team = $1 and ($3::text[] is null or exists (
                 select from object_holds where reference = object.reference and team = $1 and reader = any($3)))",
        );
        let query = query.bind(team.root()).bind(reference.to_string()).bind(identities);
        Ok(query.fetch_optional(&self.pool).await?.map(|bytes: i64| bytes as u64))
    }
}

/// An entry shares only what its writer could read before it, so handling it again later gives nobody more.
pub(crate) async fn share(connection: &mut PgConnection, team: &Topics, sharing: &Sharing) -> Result<()> {
    if sharing.references.is_empty() {
        return Ok(());
    }
    let (holder, before, since) = match sharing.holder {
        Holder::Entry(seq) => (0, seq, seq),
        Holder::Unit(id) => (id, Seq::MAX, 0),
    };
    let query = sqlx::query(
        "with recursive allowed as not materialized (
             select reference, mentions from objects as object where team = $1 and exists (
                 select from object_holds
                 where reference = object.reference and team = $1 and reader = any($3) and since_seq < $6)
         ), shared as (
             select * from allowed where reference = any($2)
             union select allowed.* from shared join allowed on allowed.reference = any(shared.mentions)
         )
         insert into object_holds select $1, reference, reader, $5, $7 from shared, unnest($4::text[]) as reader
         on conflict do nothing",
    );
    let references = Vec::from_iter(sharing.references.iter().map(Reference::to_string));
    let query = query.bind(team.root()).bind(references).bind(&sharing.by).bind(&sharing.readers);
    query.bind(holder).bind(before).bind(since).execute(connection).await?;
    Ok(())
}
