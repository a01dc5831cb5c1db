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

/// Each with whether a message or a memory refers to it. Any other may be an upload that is under way, or swept by now.
async fn references(connection: &mut PgConnection, team: &Topics) -> Result<Vec<(Reference, bool)>> {
    let listed = sqlx::query_as::<_, (String, bool)>(
        "select reference, exists (select from object_holds where reference = object.reference and team = $1 and holder >= 0)
         from objects as object where team = $1",
    );
    let listed = listed.bind(team.root()).fetch_all(connection).await?;
    listed.iter().map(|(reference, is_needed)| Ok((reference.parse()?, *is_needed))).collect()
}

impl Objects {
    /// Writes the tables as they are at one moment, and the objects that they list. Counts the needed ones that the store lacks.
    pub async fn back_up(&self, team: &Topics, folder: &Path) -> Result<usize> {
        let mut moment = self.store.pool.begin_with("begin isolation level repeatable read read only").await?;
        for table in TABLES {
            // COPY takes no parameters. A team's root has only letters, digits, dots and hyphens.
            let copy =
                format!("copy (select * from {table} where team = '{}') to stdout (format csv, header)", team.root());
            save(&folder.join(table).with_extension("csv"), moment.copy_out_raw(&copy).await?.err_into()).await?;
        }
        fs::create_dir(folder.join(OBJECTS)).await?;
        let mut missing = 0;
        for (reference, is_needed) in references(&mut moment, team).await? {
            match self.content.get(&path(team, reference)).await {
                Err(object_store::Error::NotFound { .. }) => missing += usize::from(is_needed),
                found => save(&folder.join(OBJECTS).join(reference.digits()), found?.into_stream().err_into()).await?,
            }
        }
        Ok(missing)
    }

    /// Replaces a team's rows, all or none. The backup may be of another prefix, or lack later columns.
    pub async fn restore(&self, team: &Topics, folder: &Path, mut known_missing: usize) -> Result<()> {
        let mut transaction = self.store.pool.begin().await?;
        for table in TABLES {
            let file = folder.join(table).with_extension("csv");
            load(&mut transaction, team, table, &file)
                .await
                .with_context(|| format!("cannot load {}", file.display()))?;
        }
        for (reference, is_needed) in references(&mut transaction, team).await? {
            let file = folder.join(OBJECTS).join(reference.digits());
            if fs::try_exists(&file).await? {
                self.upload(team, reference, &file).await.with_context(|| format!("cannot load {}", file.display()))?;
            } else if is_needed {
                known_missing =
                    known_missing.checked_sub(1).with_context(|| format!("{} is missing", file.display()))?;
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
