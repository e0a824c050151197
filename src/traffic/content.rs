//! Reads the whole of a request's or a reply's body, within the memory budget.

use bytes::Bytes;
use http::HeaderMap;
use http::header::CONTENT_ENCODING;

use crate::codec::{CodecError, Decoder};
use crate::net::{Body, BufferError, MemoryBudget, buffer_body};

/// Why the content of a body is not available.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum BodyError {
    #[error(transparent)]
    Undecodable(#[from] CodecError),
    #[error(transparent)]
    NotBuffered(#[from] BufferError),
}
/// Reads a request's or reply's body whole and decodes it, leaving `body` as it came.
pub(crate) async fn read_content(
    headers: &HeaderMap,
    body: &mut Body,
    room: MemoryBudget<'_>,
    give_up: impl Future<Output = ()>,
) -> Result<Bytes, BodyError> {
    match buffer_body(body, room, give_up).await {
        Ok(held) if !headers.contains_key(CONTENT_ENCODING) => Ok(held),
        Ok(held) => room
            .admit(Decoder::whole(headers, held, room.each)?)
            .ok_or(BufferError::TooLarge.into()),
        Err(error) => Err(error.into()),
    }
}
