//! Stored objects and tensors.

use std::{io, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::{
    Method,
    body::{Bytes, Frame, Incoming},
    header::RANGE,
};
use protocol::{
    Cause, Message, Name, Reference, Tensor,
    api::{Handle, Identity, Stored, TeamQuery},
};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    sync::SetOnce,
    time::timeout,
};

use crate::{
    Client, Result,
    http::{PATIENCE, limits},
};

const CHUNK_BYTES: usize = 256 << 10;
/// The gateway gives up on an upload that stalls.
const UPLOAD_PATIENCE: Duration = Duration::from_secs(6 * 3600);

/// An object, or a range of it, as it arrives.
pub struct Download {
    client: Client,
    body: Incoming,
}

impl Client {
    /// Stores an object. Those to whom I send its reference can read it.
    pub async fn put(&self, content: impl Into<Vec<u8>>) -> Result<Stored> {
        let content = content.into();
        self.put_from(Some(content.len() as u64), io::Cursor::new(content)).await
    }

    /// Like [`Self::put`], holding little at a time. Its size, if known, gets one that is too large refused at once.
    pub async fn put_from(
        &self,
        bytes: Option<u64>,
        source: impl AsyncRead + Send + Unpin + 'static,
    ) -> Result<Stored> {
        let mut within = None;
        if bytes.is_none_or(|bytes| bytes > CHUNK_BYTES as u64) {
            // A gateway hangs up on a body that it refuses, often before the refusal can be read.
            let response = self.respond(self.request(Method::GET, "/v1/me", &())?, PATIENCE).await?;
            within = Some(limits(response.headers()));
            if self.parse::<Identity>(&self.body(response).await?)?.read_only {
                return Err(Cause::Forbidden.because("the token is read-only"));
            }
        }
        let check = move |bytes| match within {
            Some(limits) if bytes > limits.object_bytes => Err(Cause::TooLarge.because(limits.object_too_large())),
            _ => Ok(bytes),
        };
        bytes.map(check).transpose()?;
        let failure = Arc::new(SetOnce::new());
        let chunks = stream::try_unfold((source, 0), move |(mut source, sent)| async move {
            let mut chunk = Vec::with_capacity(CHUNK_BYTES);
            let read = source
                .read_buf(&mut chunk)
                .await
                .map_err(|error| Cause::Invalid.because(format!("cannot read it: {error}")))?;
            check(sent + read as u64).map(|sent| (read > 0).then(|| (Frame::data(Bytes::from(chunk)), (source, sent))))
        });
        let noted = failure.clone();
        let chunks = chunks.inspect(move |chunk| drop(chunk.as_ref().map_err(|refusal| noted.set(refusal.clone()))));
        let request = self.request(Method::POST, "/v1/objects", &())?.map(|_| StreamBody::new(chunks));
        self.call(request, UPLOAD_PATIENCE).await.map_err(|error| failure.get().cloned().unwrap_or(error))
    }

    /// Opens an object that I put or was sent. A range is as in HTTP: `0-999`, `1000-`, or `-500` for the end.
    /// Only an admin of several teams needs to name one.
    pub async fn open(&self, reference: Reference, range: Option<&str>, team: Option<Name>) -> Result<Download> {
        let mut request = self.request(Method::GET, &format!("/v1/objects/{reference}"), &TeamQuery { team })?;
        if let Some(range) = range {
            let header =
                format!("bytes={range}").try_into().map_err(|_| Cause::Invalid.because("that is not a range"))?;
            request.headers_mut().insert(RANGE, header);
        }
        Ok(Download { client: self.clone(), body: self.respond(request, PATIENCE).await?.into_body() })
    }

    pub async fn fetch(&self, reference: Reference) -> Result<Vec<u8>> {
        let (mut download, mut content) = (self.open(reference, None, None).await?, Vec::new());
        while let Some(chunk) = download.next().await? {
            content.extend_from_slice(&chunk);
        }
        Ok(content)
    }

    /// A message's whole text, also if only a preview of it travelled.
    pub async fn whole_text(&self, message: &Message) -> Result<String> {
        let Some(reference) = &message.reference else { return Ok(message.text.clone()) };
        String::from_utf8(self.fetch(reference.parse()?).await?)
            .map_err(|_| Cause::Unreadable.because("the body is not UTF-8 text"))
    }

    pub async fn put_tensor(&self, tensor: &Tensor) -> Result<Handle> {
        Ok(tensor.handle(self.put(tensor.to_file()?).await?.reference))
    }

    pub async fn tensor(&self, reference: Reference) -> Result<Tensor> {
        Tensor::from_file(&self.fetch(reference).await?)
    }
}

impl Download {
    /// The next bytes, or none at the end. It fails if the end does not come.
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        let frame = timeout(PATIENCE, self.body.frame()).await.map_err(|late| self.client.broken(&late))?;
        Ok(frame
            .transpose()
            .map_err(|error| self.client.broken(&error))?
            .map(|frame| frame.into_data().unwrap_or_default()))
    }
}
