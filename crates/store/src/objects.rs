//! Stored objects, in a folder or on S3, named by their content.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use anyhow::{Context, Result};
use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream::BoxStream};
use object_store::{
    GetOptions, ObjectStore, ObjectStoreExt, WriteMultipart, aws::AmazonS3Builder, local::LocalFileSystem, path::Path,
    prefix::PrefixStore,
};
use protocol::{Millis, Name, Reference, Refusal, Seq, Topics, api::Stored};
use sha2::{Digest, Sha256};

use crate::Store;

/// How long an object lives after it was last put, if nothing refers to it.
const UNREFERENCED_MS: Millis = 7 * 24 * 3_600_000;
/// A smaller object is written in one piece.
pub(crate) const PART_BYTES: usize = 8 << 20;
const MOST_MENTIONS: usize = 1000;
const UPLOADS: &str = "uploads";

#[derive(Clone)]
pub struct Objects {
    pub(crate) store: Store,
    pub(crate) content: Arc<dyn ObjectStore>,
}

/// Who puts an object, and when.
pub struct Putter<'a> {
    pub team: &'a Topics,
    pub member: &'a Name,
    pub seq: Seq,
    pub now: Millis,
}

impl Objects {
    /// `place` is a folder, or `s3://bucket/prefix` with the usual `AWS_` variables.
    pub fn open(place: &str, store: Store) -> Result<Self> {
        let open = || -> Result<Arc<dyn ObjectStore>> {
            if let Some(rest) = place.strip_prefix("s3://") {
                let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
                return Ok(Arc::new(PrefixStore::new(
                    AmazonS3Builder::from_env().with_bucket_name(bucket).build()?,
                    prefix,
                )));
            }
            anyhow::ensure!(!place.contains("://"), "it must be a folder or s3://bucket/prefix");
            std::fs::create_dir_all(place)?;
            Ok(Arc::new(LocalFileSystem::new_with_prefix(place)?.with_fsync(true)))
        };
        Ok(Self { store, content: open().with_context(|| format!("cannot keep objects in {place}"))? })
    }

    /// Fails unless something can be written.
    pub async fn check(&self) -> Result<()> {
        let probe = upload_path();
        self.content.put(&probe, Bytes::new().into()).await?;
        Ok(self.content.delete(&probe).await?)
    }

    /// Stores a stream, holding little of it at a time. A refusal in the stream leaves nothing behind.
    pub async fn put(
        &self,
        putter: &Putter<'_>,
        mut body: impl Stream<Item = Result<Bytes, Refusal>> + Unpin,
    ) -> Result<Result<Stored, Refusal>> {
        let (mut scan, mut start, upload) = (Scan::default(), Vec::new(), upload_path());
        let mut parts: Option<WriteMultipart> = None;
        while let Some(chunk) = body.next().await {
            let chunk = match (chunk, &mut parts) {
                (Ok(chunk), _) => chunk,
                (Err(refusal), parts) => {
                    if let Some(parts) = parts.take() {
                        parts.abort().await?;
                    }
                    return Ok(Err(refusal));
                }
            };
            scan.take(&chunk);
            start.push(chunk);
            if parts.is_none() && scan.bytes > PART_BYTES as u64 {
                parts =
                    Some(WriteMultipart::new_with_chunk_size(self.content.put_multipart(&upload).await?, PART_BYTES));
            }
            if let Some(parts) = &mut parts {
                parts.wait_for_capacity(2).await?;
                start.drain(..).for_each(|chunk| parts.put(chunk));
            }
        }
        let stored = Stored { reference: Reference::of_sha256(scan.hash.finalize().into()), bytes: scan.bytes };
        // First, so that a sweep either is over or leaves this object alone, and no content is ever unlisted.
        self.list(putter, &stored, &scan.mentions).await?;
        let place = path(putter.team, stored.reference);
        match parts {
            Some(parts) => {
                parts.finish().await?;
                self.content.rename(&upload, &place).await?;
            }
            None => drop(self.content.put(&place, start.into_iter().collect()).await?),
        }
        Ok(Ok(stored))
    }

    async fn list(&self, putter: &Putter<'_>, stored: &Stored, mentions: &BTreeSet<Reference>) -> Result<()> {
        let query = sqlx::query(
            "with object as (
                 insert into objects values ($1, $2, $3, $4, $5)
                 on conflict (reference, team) do update set kept_until_ms = excluded.kept_until_ms returning reference)
             insert into object_holds select $1, reference, $6, -1, $7 from object on conflict do nothing",
        );
        let query = query.bind(putter.team.root()).bind(stored.reference.to_string()).bind(stored.bytes as i64);
        let query =
            query.bind(Vec::from_iter(mentions.iter().map(Reference::to_string))).bind(putter.now + UNREFERENCED_MS);
        query.bind(&**putter.member).bind(putter.seq).execute(&self.store.pool).await?;
        Ok(())
    }

    /// A range that lies within an object. It checks no access.
    pub async fn get(
        &self,
        team: &Topics,
        reference: Reference,
        range: Range<u64>,
    ) -> Result<BoxStream<'static, Result<Bytes>>> {
        if range.is_empty() {
            return Ok(futures::stream::empty().boxed());
        }
        let found = self.content.get_opts(&path(team, reference), GetOptions::new().with_range(Some(range))).await?;
        Ok(found.into_stream().err_into().boxed())
    }

    /// Deletes the objects that nothing has referred to for long enough, and uploads that were broken off.
    pub async fn sweep(&self, team: &Topics, now: Millis) -> Result<()> {
        let postpone = sqlx::query(
            "update objects as object set kept_until_ms = (
                 select case when bool_or(holder = 0) then null else $3 end
                 from object_holds where reference = object.reference and team = $1)
             where team = $1 and kept_until_ms < $2 and exists (
                 select from object_holds where reference = object.reference and team = $1 and holder >= 0)",
        );
        postpone.bind(team.root()).bind(now).bind(now + UNREFERENCED_MS).execute(&self.store.pool).await?;
        while self.delete_one(team, now).await? {}

        let mut uploads = self.content.list(Some(&UPLOADS.into()));
        while let Some(upload) = uploads.try_next().await? {
            if upload.last_modified.timestamp_millis() + UNREFERENCED_MS < now {
                self.delete(&upload.location).await?;
            }
        }
        Ok(())
    }

    /// The row stays locked until the content is gone, so a put of the same content waits and then writes it anew.
    async fn delete_one(&self, team: &Topics, now: Millis) -> Result<bool> {
        let mut transaction = self.store.pool.begin().await?;
        let unlist = sqlx::query_scalar(
            "delete from objects where team = $1 and reference = (
                 select reference from objects as object where team = $1 and kept_until_ms < $2 and not exists (
                     select from object_holds where reference = object.reference and team = $1 and holder >= 0)
                 limit 1 for update skip locked)
             returning reference",
        );
        let unlisted: Option<String> = unlist.bind(team.root()).bind(now).fetch_optional(&mut *transaction).await?;
        let Some(reference) = unlisted else { return Ok(false) };
        self.delete(&path(team, reference.parse()?)).await?;
        transaction.commit().await?;
        Ok(true)
    }

    async fn delete(&self, path: &Path) -> Result<()> {
        match self.content.delete(path).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

pub(crate) fn path(team: &Topics, reference: Reference) -> Path {
    let digits = reference.digits();
    Path::from_iter([team.root().trim_end_matches('.'), &digits[..2], &digits])
}

fn upload_path() -> Path {
    Path::from_iter([UPLOADS, &uuid::Uuid::new_v4().to_string()])
}

/// What is learnt of an object as it passes.
#[derive(Default)]
struct Scan {
    hash: Sha256,
    bytes: u64,
    mentions: BTreeSet<Reference>,
    /// The end of the chunks so far, where a reference may have begun.
    tail: Vec<u8>,
}

impl Scan {
    fn take(&mut self, chunk: &[u8]) {
        self.hash.update(chunk);
        self.bytes += chunk.len() as u64;
        self.tail.extend(chunk);
        for at in memchr::memmem::find_iter(&self.tail, b"sb:") {
            let text = self.tail.get(at..at + Reference::LENGTH).and_then(|text| str::from_utf8(text).ok());
            self.mentions.extend(
                text.and_then(|text| text.parse::<Reference>().ok()).filter(|_| self.mentions.len() < MOST_MENTIONS),
            );
        }
        self.tail.drain(..self.tail.len().saturating_sub(Reference::LENGTH));
    }
}
