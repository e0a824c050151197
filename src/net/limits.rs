//! The limits that sockets and HTTP connections obey.

use std::time::Duration;

/// The part of `limits:` that sockets and HTTP connections obey.
#[derive(Clone, Copy)]
pub(crate) struct NetLimits {
    /// Also the size of the buffer that a head is read into, which hyper wants to be 8 KiB or more.
    pub(crate) head_bytes: usize,
    pub(crate) headers: usize,
    pub(crate) connect_timeout: Duration,
    pub(crate) head_timeout: Duration,
    pub(crate) idle_timeout: Duration,
    pub(crate) pool_timeout: Duration,
}

/// HTTP/2 flow control. The connection's window covers all of its streams', so a held stream blocks
/// no other.
pub(super) const STREAM_WINDOW: u32 = 1 << 20;

pub(super) const CONNECTION_WINDOW: u32 = MAX_STREAMS * STREAM_WINDOW;

pub(super) const MAX_STREAMS: u32 = 256;

/// The size of an HTTP/1 head whose first line has this length, with its line ends.
///
/// hyper refuses a head only if its buffer is full before the head is whole, and one read can take
/// the buffer past its size. So a head that has been parsed is measured again.
pub(super) fn head_size(first_line: usize, headers: &http::HeaderMap) -> usize {
    let fields = headers
        .iter()
        .map(|(name, value)| name.as_str().len() + ": ".len() + value.len() + "\r\n".len());
    first_line + fields.sum::<usize>() + "\r\n\r\n".len()
}
