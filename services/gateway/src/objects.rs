//! Putting and reading stored objects, and sending a long body as one.

use std::{ops::Range, time::Duration};

use axum::body::Bytes;
use futures::{Stream, TryStreamExt, stream};
use protocol::{Cause, Draft, Member, Name, Reference, Refusal, api::Stored};
use store::{Putter, holds};
use team::Team;

use crate::{auth::Session, error::ApiResult, view::View};

/// After this, a long body travels whole rather than wait for the store.
const SHORTENING_PATIENCE: Duration = Duration::from_secs(3);

/// The readers that a member answers to: it may read what it could see in the audit trail.
pub fn identities(team: &Team, member: &Member) -> Vec<String> {
    let audited = team.roster().members.iter().filter(|other| team.may_audit(member, &other.name));
    let others = audited.map(|other| holds::party(&other.name)).chain(member.channels.iter().map(holds::channel));
    holds::identities(&member.name, &member.groups).into_iter().chain(others).collect()
}

impl View {
    /// An object's size, if `reader` may read it. The admin is no member, and reads all.
    pub async fn readable_bytes(&self, reader: Option<&Name>, reference: Reference) -> ApiResult<u64> {
        let look = async || -> ApiResult<_> {
            let identities = {
                let team = &self.replica().team;
                reader.map(|name| team.member(name)).transpose()?.map(|member| identities(team, member))
            };
            Ok(self.store.readable_bytes(&self.team.topics, reference, identities.as_deref()).await?)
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
        Ok((chunks.map_ok(Vec::from).try_concat().await?, bytes))
    }

    pub fn may_shorten(&self, draft: &Draft) -> bool {
        let threshold = self.threshold();
        let is_long = threshold > 0 && draft.text.len() > threshold && draft.text.chars().nth(threshold).is_some();
        draft.reference.is_some() || (is_long && draft.part.as_ref().is_none_or(|part| part.number.is_none()))
    }

    fn threshold(&self) -> usize {
        self.view.replica().team.roster().limits.inline_chars as usize
    }

    /// Makes a body that is long, or already stored, a preview and a reference.
    pub async fn shorten(&self, draft: &mut Draft) -> ApiResult<()> {
        let threshold = self.threshold();
        if let Some(typed) = &draft.reference {
            if !draft.text.is_empty() {
                return Err(Cause::Invalid.because("a message has a text or a reference as its body, not both").into());
            }
            let reference: Reference = typed.parse()?;
            let (start, bytes) = self.read(reference, 0..Reference::PREVIEW_BYTES).await?;
            draft.text = reference.preview(&String::from_utf8_lossy(&start), bytes, threshold);
            draft.reference = Some(reference.to_string());
        } else if self.may_shorten(draft) {
            let put = tokio::time::timeout(SHORTENING_PATIENCE, self.put_bytes(draft.text.clone())).await;
            if let Ok(Ok(Stored { reference, bytes })) = put {
                (draft.text, draft.reference) =
                    (reference.preview(&draft.text, bytes, threshold), Some(reference.to_string()));
            }
        }
        Ok(())
    }
}
