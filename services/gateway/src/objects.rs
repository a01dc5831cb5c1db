//! Putting and reading stored objects, and sending a long body as one.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use axum::body::Bytes;
use futures::{Stream, TryStreamExt, stream};
use protocol::{Cause, Draft, Name, Occasion, Reference, Refusal, Verb, api::Stored, text::tokens_of_bytes};
use store::{Putter, Tally, holds};

use crate::{auth::Session, error::ApiResult, view::View};

/// After this, a long body travels whole rather than wait for the store.
const SHORTENING_PATIENCE: Duration = Duration::from_secs(3);
/// And so do those that follow it, for this long.
const STALL_PAUSE: Duration = Duration::from_secs(20);

impl View {
    /// The readers that a member answers to: it may read what it could see in memory or in the audit trail.
    pub fn identities(&self, name: &Name) -> Vec<String> {
        let mut identities = holds::identities(name, self.team.listing.borrow().reader_names(name));
        let team = &self.replica().team;
        // One that has left may still pass on what it had before.
        if let Some(member) = team.roster().member(name) {
            let audited = team.roster().members.iter().filter(|other| team.may_audit(member, &other.name));
            identities.extend(
                audited.map(|other| holds::party(&other.name)).chain(member.channels.iter().map(holds::channel)),
            );
        }
        identities
    }

    pub fn note_fetch(&self, member: &Name, range: Range<u64>) {
        let fetched = tokens_of_bytes(range.end.saturating_sub(range.start) as usize) as i64;
        self.tally(member, Tally { fetched, ..Tally::default() });
    }

    /// An object's size, if `reader` may read it. The admin is no member, and reads all.
    pub async fn readable_bytes(&self, reader: Option<&Name>, reference: Reference) -> ApiResult<u64> {
        let look = async || {
            self.store
                .readable_bytes(&self.team.topics, reference, reader.map(|name| self.identities(name)).as_deref())
                .await
        };
        if let Some(bytes) = look().await? {
            return Ok(bytes);
        }
        // The message that shares it may be only a moment old.
        self.catch_up().await?;
        self.keeper.settle().await?;
        let unknown =
            || Cause::NotFound.because(format!("{reference} is not an object that you have put or been sent")).into();
        look().await?.ok_or_else(unknown)
    }
}

impl Session {
    pub async fn put(&self, body: impl Stream<Item = Result<Bytes, Refusal>> + Unpin) -> ApiResult<Stored> {
        self.check_may_write()?;
        let seq = self.view.replica().cursor.seq;
        let putter = Putter { team: &self.view.team.topics, member: &self.member, seq, now: bus::now() };
        Ok(self.view.objects.put(&putter, body).await??)
    }

    pub async fn put_bytes(&self, bytes: impl Into<Bytes>) -> ApiResult<Stored> {
        self.put(stream::iter([Ok(bytes.into())])).await
    }

    /// What there is of a small range, and the object's size.
    pub async fn read(&self, reference: Reference, range: Range<u64>) -> ApiResult<(Vec<u8>, u64)> {
        let bytes = self.view.readable_bytes(Some(&self.member), reference).await?;
        let chunks =
            self.view.objects.get(&self.view.team.topics, reference, range.start..range.end.min(bytes)).await?;
        self.view.note_fetch(&self.member, range.start..range.end.min(bytes));
        Ok((chunks.map_ok(Vec::from).try_concat().await?, bytes))
    }

    /// The router reads an alert and passes it on in its own name, and a trigger may look into a post.
    pub fn may_shorten(&self, draft: &Draft) -> bool {
        let replica = self.view.replica();
        let (roster, threshold) = (replica.team.roster(), replica.team.roster().limits.inline_chars as usize);
        let is_long = threshold > 0 && draft.text.len() > threshold && draft.text.chars().nth(threshold).is_some();
        let is_read = || match draft.verb {
            Verb::Alert => true,
            Verb::Post => roster
                .policy
                .triggers
                .iter()
                .any(|trigger| trigger.on == Occasion::Post && trigger.when.contains("text")),
            _ => false,
        };
        draft.reference.is_some()
            || (is_long && !is_read() && draft.part.as_ref().is_none_or(|part| part.number.is_none()))
    }

    /// Makes a body that is long, or already stored, a preview and a reference.
    pub async fn shorten(&self, draft: &mut Draft) -> ApiResult<()> {
        let threshold = self.view.replica().team.roster().limits.inline_chars as usize;
        if let Some(typed) = &draft.reference {
            if !draft.text.is_empty() {
                return Err(Cause::Invalid.because("a message has a text or a reference as its body, not both").into());
            }
            let reference: Reference = typed.parse()?;
            let (start, bytes) = self.read(reference, 0..Reference::PREVIEW_BYTES).await?;
            draft.text = reference.preview(&String::from_utf8_lossy(&start), bytes, threshold);
            draft.reference = Some(reference.to_string());
        } else if self.may_shorten(draft)
            && self.view.store_stalled_at.lock().is_none_or(|at| at.elapsed() > STALL_PAUSE)
        {
            let put = tokio::time::timeout(SHORTENING_PATIENCE, self.put_bytes(draft.text.clone())).await;
            if put.is_err() {
                *self.view.store_stalled_at.lock() = Some(Instant::now());
            }
            if let Ok(Ok(Stored { reference, bytes })) = put {
                (draft.text, draft.reference) =
                    (reference.preview(&draft.text, bytes, threshold), Some(reference.to_string()));
            }
        }
        Ok(())
    }
}
