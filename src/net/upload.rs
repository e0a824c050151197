//! A request's body as it comes from the client.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body::{Body as _, SizeHint};
use hyper::body::Incoming;

use super::body::{Body, Polled};
use super::failure::{Failure, Side, find};
use super::workers::Permit;

pub(super) const MALFORMED: &str = "malformed_request";

/// An upload may outlast its reply, so both hold this, and either keeps the connection busy.
pub(super) struct InProgress {
    _busy: Permit,
    is_uploaded: AtomicBool,
}

impl InProgress {
    pub(super) fn is_uploaded(&self) -> bool {
        self.is_uploaded.load(Relaxed)
    }
}

pub(super) fn upload(body: Incoming, busy: Permit) -> (Body, Arc<InProgress>) {
    let progress = Arc::new(InProgress {
        _busy: busy,
        is_uploaded: body.is_end_stream().into(),
    });
    (
        Body::new(UploadBody {
            body,
            progress: progress.clone(),
        }),
        progress,
    )
}

struct UploadBody {
    body: Incoming,
    progress: Arc<InProgress>,
}

impl http_body::Body for UploadBody {
    type Data = Bytes;
    type Error = Failure;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Polled {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx))
            .transpose()
            .map_err(failure)?;
        if self.body.is_end_stream() || frame.as_ref().is_none_or(|frame| frame.is_trailers()) {
            self.progress.is_uploaded.store(true, Relaxed);
        }
        Poll::Ready(frame.map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

fn failure(error: hyper::Error) -> Failure {
    let is_malformed = find::<io::Error>(&error).is_some_and(|error| {
        matches!(
            error.kind(),
            ErrorKind::InvalidInput | ErrorKind::InvalidData
        )
    });
    let code = if is_malformed {
        MALFORMED
    } else {
        "client_failed"
    };
    Failure::from_error(Side::Client, code, "the request broke off", &error)
}
