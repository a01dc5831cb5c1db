//! A team's memory and objects as files: a CSV for each table, and each object under its digits.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use object_store::{ObjectStoreExt, WriteMultipart};
use protocol::{Reference, Topics};
use sha2::{Digest, Sha256};
use sqlx::{AssertSqlSafe, PgConnection};
use tokio::{
    fs::{self, File},
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, BufWriter},
};

use crate::{
    Objects,
    objects::{PART_BYTES, path},
};

/// All that the journal cannot give back, in the order of their foreign keys.
const TABLES: [&str; 4] = ["memory_units", "objects", "object_holds", "token_use"];
const OBJECTS: &str = "objects";

async fn save(file: &Path, mut chunks: impl futures::Stream<Item = Result<bytes::Bytes>> + Unpin) -> Result<()> {
    let mut file = BufWriter::new(File::create_new(file).await?);
    while let Some(chunk) = chunks.try_next().await? {
        file.write_all(&chunk).await?;
    }
    file.flush().await?;
    Ok(file.get_ref().sync_all().await?)
}

async fn references(connection: &mut PgConnection, team: &Topics) -> Result<Vec<Reference>> {
    let listed = sqlx::query_scalar::<_, String>("select reference from objects where team = $1").bind(team.root());
    listed.fetch_all(connection).await?.iter().map(|reference| Ok(reference.parse()?)).collect()
}

impl Objects {
    /// Writes the tables as they are at one moment, and the objects that they list.
    pub async fn back_up(&self, team: &Topics, folder: &Path) -> Result<()> {
        let mut moment = self.store.pool.begin_with("begin isolation level repeatable read read only").await?;
        for table in TABLES {
            // COPY takes no parameters. A team's root has only letters, digits, dots and hyphens.
            let copy =
                format!("copy (select * from {table} where team = '{}') to stdout (format csv, header)", team.root());
            save(&folder.join(table).with_extension("csv"), moment.copy_out_raw(&copy).await?.err_into()).await?;
        }
        fs::create_dir(folder.join(OBJECTS)).await?;
        for reference in references(&mut moment, team).await? {
            match self.content.get(&path(team, reference)).await {
                // It is listed before it is written, and may have been swept since.
                Err(object_store::Error::NotFound { .. }) => tracing::warn!(%reference, "an object has no content"),
                found => save(&folder.join(OBJECTS).join(reference.digits()), found?.into_stream().err_into()).await?,
            }
        }
        Ok(())
    }

    /// Replaces a team's rows, all or none. The backup may be of another prefix, or lack later columns.
    pub async fn restore(&self, team: &Topics, folder: &Path) -> Result<()> {
        let mut transaction = self.store.pool.begin().await?;
        for table in TABLES {
            let file = folder.join(table).with_extension("csv");
            load(&mut transaction, team, table, &file)
                .await
                .with_context(|| format!("cannot load {}", file.display()))?;
        }
        for reference in references(&mut transaction, team).await? {
            let file = folder.join(OBJECTS).join(reference.digits());
            if fs::try_exists(&file).await? {
                self.upload(team, reference, &file).await.with_context(|| format!("cannot load {}", file.display()))?;
            }
        }
        Ok(transaction.commit().await?)
    }

    async fn upload(&self, team: &Topics, reference: Reference, file: &Path) -> Result<()> {
        let mut parts =
            WriteMultipart::new_with_chunk_size(self.content.put_multipart(&path(team, reference)).await?, PART_BYTES);
        let (mut file, mut chunk, mut hash) = (File::open(file).await?, vec![0; 1 << 20], Sha256::new());
        while let length @ 1.. = file.read(&mut chunk).await? {
            hash.update(&chunk[..length]);
            parts.wait_for_capacity(2).await?;
            parts.write(&chunk[..length]);
        }
        if Reference::of_sha256(hash.finalize().into()) != reference {
            parts.abort().await?;
            anyhow::bail!("its content is not that of {reference}");
        }
        Ok(parts.finish().await.map(drop)?)
    }
}

async fn load(connection: &mut PgConnection, team: &Topics, table: &str, file: &Path) -> Result<()> {
    let (mut file, mut columns) = (BufReader::new(File::open(file).await?), String::new());
    file.read_line(&mut columns).await?;
    ensure!(
        columns.trim_end().bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'_' | b',')),
        "its first line is not a header"
    );
    let root = team.root();
    let prepare = format!("create temporary table loaded (like {table} including defaults)");
    sqlx::raw_sql(AssertSqlSafe(prepare)).execute(&mut *connection).await?;
    let mut copy = connection.copy_in_raw(&format!("copy loaded ({columns}) from stdin (format csv)")).await?;
    copy.read_from(file).await?;
    copy.finish().await?;
    let replace = format!(
        "update loaded set team = '{root}'; delete from {table} where team = '{root}';
         insert into {table} select * from loaded; drop table loaded"
    );
    sqlx::raw_sql(AssertSqlSafe(replace)).execute(connection).await?;
    Ok(())
}
