use anyhow::Result;

use crate::Store;

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct SchemaVersion {
    pub id: i32,
    pub guid: String,
    pub version: i32,
    pub definition: String,
}

impl Store {
    /// The definition with this id or GUID.
    pub async fn schema(&self, id_or_guid: &str) -> Result<Option<String>> {
        let query = sqlx::query_scalar("select definition from schemas where id = $1 or guid::text = lower($2)");
        Ok(query.bind(id_or_guid.parse::<i32>().ok()).bind(id_or_guid).fetch_optional(&self.pool).await?)
    }

    /// A subject's versions, oldest first.
    pub async fn versions(&self, subject: &str) -> Result<Vec<SchemaVersion>> {
        let query = sqlx::query_as(
            "select id, guid::text, version, definition from subject_versions join schemas on id = schema_id
             where subject = $1 order by version",
        );
        Ok(query.bind(subject).fetch_all(&self.pool).await?)
    }

    /// Adds a version, unless another writer has taken that number. One definition has one id under every subject.
    pub async fn add_version(&self, subject: &str, version: i32, definition: &str) -> Result<()> {
        let query = sqlx::query(
            "with schema as (
                 insert into schemas (guid, definition)
                 values (encode(substr(sha256(convert_to($3, 'UTF8')), 1, 16), 'hex')::uuid, $3)
                 on conflict (guid) do update set guid = excluded.guid returning id
             )
             insert into subject_versions select $1, $2, id from schema on conflict do nothing",
        );
        query.bind(subject).bind(version).bind(definition).execute(&self.pool).await?;
        Ok(())
    }
}
