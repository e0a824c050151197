//! Why a body cannot be decoded.

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum CodecError {
    #[error("it is over its size limit")]
    TooLarge,
    #[error("its Content-Encoding is not supported")]
    UnknownEncoding,
    #[error("it cannot be decompressed")]
    BadEncoding,
    #[error("a frame has a wrong checksum or an impossible length")]
    BadFrame,
}
