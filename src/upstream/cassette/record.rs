//! `record: FILE`: appends each whole reply of the upstream, as it was before any toxic acted.
//!
//! A reply's last bytes wait for its take to be written, so that a client that has the reply finds
//! it in the file. A reply with no body, and a stream that its client leaves, have no last bytes to
//! hold back. For those, an admin call that reports on traffic waits instead.

use std::path::PathBuf;
use std::pin::Pin;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{HeaderMap, StatusCode};
use http_body::{Body as _, Frame, SizeHint};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::format;
use super::masking::target_of;
use super::writer::{Job, RecordedRequest, write_takes};
use crate::net::body::{self, Polled, Response};
use crate::net::{Body, Buffer, Failure, Purpose, Stop};
use crate::traffic::{MAX_WRITE_WAIT, Redactor, Request, RequestContext};

/// How many takes may wait for the disk. Further replies pass unrecorded.
const BACKLOG: usize = 1024;

#[derive(Clone)]
pub(crate) struct Recorder {
    path: Arc<PathBuf>,
    /// The queue of the writer's thread, which starts at the first take. `None` if it could not be
    /// started.
    writer: Arc<OnceLock<Option<SyncSender<Job>>>>,
    /// Whether it reads a reply to its end though a toxic or the client has stopped listening.
    hears_out: bool,
}

/// A request that is waiting for the reply that it will be recorded with.
pub(crate) struct PendingTake {
    recorder: Recorder,
    request: RecordedRequest,
    context: Arc<RequestContext>,
    stop: Stop,
}

impl Recorder {
    /// Refuses to add to a file that is no cassette.
    pub(crate) fn new(path: PathBuf, hears_out: bool) -> Result<Self, String> {
        if path.exists() {
            format::read(&path)?;
        }
        Ok(Self {
            path: Arc::new(path),
            writer: Arc::default(),
            hears_out,
        })
    }

    /// Reads the request. `None` if it cannot be held, and so will not be recorded.
    pub(crate) async fn begin(&self, request: &mut Request) -> Option<Box<PendingTake>> {
        let content = match request.content().await {
            Ok(content) => content,
            Err(error) => {
                warn!(
                    cassette = %self.path.display(),
                    %error,
                    "a request was not recorded: its body cannot be held"
                );
                let cause = format!("a request's body cannot be held: {error}");
                request.context.resources.takes.note_loss(cause);
                return None;
            }
        };
        let head = &request.head;
        Some(Box::new(PendingTake {
            recorder: self.clone(),
            request: RecordedRequest {
                method: head.method.clone(),
                host: request.destination.as_ref().map(|to| to.host.to_string()),
                path: head.uri.path().to_owned(),
                target: target_of(head),
                content,
                redactor: Redactor::for_request(head),
            },
            context: request.context.clone(),
            stop: request.connection.stop.clone(),
        }))
    }

    fn submit(&self, job: Job) {
        let resources = job.resources.clone();
        let writer = self.writer.get_or_init(|| {
            let (sender, jobs) = sync_channel(BACKLOG);
            let path = self.path.clone();
            let thread = std::thread::Builder::new().name("cassette".to_owned());
            thread
                .spawn(move || write_takes(&path, jobs))
                .ok()
                .map(|_| sender)
        });
        if writer
            .as_ref()
            .is_none_or(|writer| writer.try_send(job).is_err())
        {
            warn!(
                cassette = %self.path.display(),
                "a reply was not recorded: the disk is too slow"
            );
            resources.takes.note_loss("the disk is too slow");
        }
    }
}

impl PendingTake {
    /// Gives the same reply, which is recorded as it passes.
    pub(crate) fn record(self: Box<Self>, reply: Response) -> Response {
        if reply.status().is_informational() {
            return reply;
        }
        let (head, source) = reply.into_parts();
        let copy = ReplyCopy {
            buffer: self.context.memory().buffer(Purpose::Traffic),
            take: self,
            status: head.status,
            headers: head.headers.clone(),
        };
        let mut recorded = RecordedBody {
            source,
            remaining: body::declared_length(&head.headers),
            copy: Some(copy),
            last: None,
        };
        // A body with nothing in it is never polled.
        if recorded.source.is_end_stream() || recorded.remaining == Some(0) {
            recorded.submit(true);
            return Response::from_parts(head, std::mem::take(&mut recorded.source));
        }
        Response::from_parts(head, Body::new(recorded))
    }
}

struct ReplyCopy {
    take: Box<PendingTake>,
    status: StatusCode,
    headers: HeaderMap,
    buffer: Buffer,
}

/// What a poll of a body gives.
type NextFrame = Option<Result<Frame<Bytes>, Failure>>;

struct RecordedBody {
    source: Body,
    /// What is left of the declared length.
    remaining: Option<u64>,
    /// `None` once it has gone to the writer, or has outgrown the memory budget.
    copy: Option<ReplyCopy>,
    /// The last frame, which is waiting for the writer.
    last: Option<BoxFuture<'static, NextFrame>>,
}

impl RecordedBody {
    fn keep(&mut self, data: &Bytes) {
        self.remaining = self
            .remaining
            .map(|remaining| remaining.saturating_sub(data.len() as u64));
        if let Some(copy) = self.copy.take_if(|copy| copy.buffer.extend(data).is_err()) {
            warn!(
                cassette = %copy.take.recorder.path.display(),
                "a reply was not recorded: it is over limits.body, or limits.held is used up"
            );
            let takes = &copy.take.context.resources.takes;
            takes.note_loss("a reply is over limits.body, or limits.held is used up");
        }
    }

    /// Hands the copy to the writer. The token is cancelled once the writer is done with it.
    fn submit(&mut self, is_ended: bool) -> Option<CancellationToken> {
        let ReplyCopy {
            take,
            status,
            headers,
            buffer,
        } = self.copy.take()?;
        let written = take.context.resources.takes.begin();
        take.recorder.submit(Job {
            request: take.request,
            dialect: take.context.dialect(),
            status,
            headers,
            body: buffer.freeze(),
            is_ended,
            max_decoded: take.context.limits().body.0,
            resources: take.context.resources.clone(),
            _waiters: (written.clone().drop_guard(), take.stop.tasks.token()),
        });
        Some(written)
    }
}

impl http_body::Body for RecordedBody {
    type Data = Bytes;
    type Error = Failure;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Polled {
        if let Some(last) = &mut self.last {
            let frame = ready!(last.as_mut().poll(cx));
            self.last = None;
            return Poll::Ready(frame);
        }
        let frame = ready!(Pin::new(&mut self.source).poll_frame(cx));
        if let Some(Ok(frame)) = &frame
            && let Some(data) = frame.data_ref()
        {
            self.keep(data);
            if self.remaining != Some(0) && !self.source.is_end_stream() {
                return Poll::Ready(Some(Ok(Frame::data(data.clone()))));
            }
        }
        let is_ended = !matches!(frame, Some(Err(_)));
        let Some(written) = self.submit(is_ended) else {
            return Poll::Ready(frame);
        };
        self.last = Some(Box::pin(async move {
            let _ = tokio::time::timeout(MAX_WRITE_WAIT, written.cancelled()).await;
            frame
        }));
        self.poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.last.is_none() && self.source.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.source.size_hint()
    }
}

/// SDKs leave as soon as they have a stream's terminal event, so a take is made on drop and not
/// only at the end.
impl Drop for RecordedBody {
    fn drop(&mut self) {
        let Some(copy) = &mut self.copy else { return };
        // It is asked only once, so that the body which hears the rest out does not start another.
        if !std::mem::take(&mut copy.take.recorder.hears_out) || Handle::try_current().is_err() {
            self.submit(false);
            return;
        }
        let stop = copy.take.stop.clone();
        let mut rest = Body::new(Self {
            source: std::mem::take(&mut self.source),
            remaining: self.remaining,
            copy: self.copy.take(),
            last: None,
        });
        stop.tasks.spawn(
            stop.closed
                .run_until_cancelled_owned(async move { body::drain(&mut rest).await }),
        );
    }
}
