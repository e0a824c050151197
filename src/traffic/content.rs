//! Reads the whole of a request's or a reply's body, within the memory budget.

use bytes::Bytes;
use http::HeaderMap;
use http::header::CONTENT_ENCODING;

use crate::codec::{CodecError, Decoder};
use crate::net::{Body, BufferError, Failure, MemoryBudget, buffer_body};

/// Why the content of a body is not available.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum BodyError {
    #[error(transparent)]
    Undecodable(#[from] CodecError),
    #[error(transparent)]
    NotBuffered(#[from] BufferError),
}
/// Reads a body whole and decodes it, leaving `body` as it came. `give_up` is as for
/// [`buffer_body`].
pub(crate) async fn read_content<F>(
    headers: &HeaderMap,
    body: &mut Body,
    memory: &MemoryBudget,
    give_up: impl FnMut() -> F,
) -> Result<Bytes, BodyError>
where
    F: Future<Output = Option<Failure>>,
{
    let raw = buffer_body(body, memory, give_up).await?;
    decode_content(headers, raw, memory)
}

/// Undoes the `Content-Encoding` of a whole body.
pub(crate) fn decode_content(
    headers: &HeaderMap,
    raw: Bytes,
    memory: &MemoryBudget,
) -> Result<Bytes, BodyError> {
    if !headers.contains_key(CONTENT_ENCODING) {
        return Ok(raw);
    }
    let decoded = Decoder::whole(headers, raw, memory.max_body())?;
    memory
        .admit(decoded)
        .map_err(|_| BufferError::TooLarge.into())
}
