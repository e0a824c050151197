//! `record: FILE`: appends each whole reply of the upstream, as it was before any toxic acted.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::response::Parts;
use parking_lot::Mutex;
use tracing::warn;

use super::format::{self, Answered, Asked, Chunk, MAX_FILE_SIZE, Take};
use crate::codec::{Decoder, Event, Framer, Framing};
use crate::dialect::Signal;
use crate::net::body::{self, BodyObserver, Polled, Response};
use crate::net::{Body, Failure, Stop};
use crate::traffic::{Request, RequestContext, Secrets};

#[derive(Clone)]
pub(crate) struct Recorder {
    path: Arc<PathBuf>,
    /// Opened at the first take, so that checking a config writes nothing.
    file: Arc<Mutex<Option<File>>>,
    /// Whether it reads a reply to its end though a toxic or the client has stopped listening.
    hears_out: bool,
}

impl Recorder {
    /// Refuses to add to a file that is no cassette.
    pub(crate) fn new(path: PathBuf, hears_out: bool) -> Result<Self, String> {
        path.exists().then(|| format::read(&path)).transpose()?;
        Ok(Self {
            path: Arc::new(path),
            file: Arc::default(),
            hears_out,
        })
    }

    /// Arranges for the request's reply to be recorded.
    pub(crate) async fn listen(&self, request: &mut Request) {
        let Ok(content) = request.content().await else {
            return warn!(cassette = %self.path.display(), "a request was not recorded: its body cannot be held");
        };
        let (secrets, recorder) = (Secrets::of(&request.head), self.clone());
        let (asked, context) = (
            Asked::of(request, &content, &secrets),
            Arc::downgrade(&request.context),
        );
        let stop = self.hears_out.then(|| request.connection.stop.clone());
        // Ahead of the steps that toxics have asked for, which may add headers.
        request.context.notes().after_reply.insert(
            0,
            Box::new(move |reply: Response| {
                let Some(context) = context
                    .upgrade()
                    .filter(|_| !reply.status().is_informational())
                else {
                    return reply;
                };
                let (head, source) = reply.into_parts();
                let taking = Taking {
                    recorder,
                    asked: Some(asked),
                    secrets,
                    context,
                    head: head.clone(),
                    raw: Vec::new(),
                    is_whole: false,
                };
                let taken = body::watch(source, body::declared_length(&head.headers), taking);
                Response::from_parts(
                    head,
                    match stop {
                        Some(stop) => Body::new(HeardOut { body: taken, stop }),
                        None => taken,
                    },
                )
            }),
        );
    }

    /// One write for each line, so that a crash can cost at most the last, which the next start takes away.
    fn append(&self, take: &Take) -> io::Result<()> {
        let mut slot = self.file.lock();
        let mut file = slot.take().map_or_else(|| open(&self.path), Ok)?;
        let line = serde_json::to_string(take)? + "\n";
        if file.metadata()?.len() + line.len() as u64 > MAX_FILE_SIZE {
            *slot = Some(file);
            return Err(io::Error::other("the cassette is full"));
        }
        file.write_all(line.as_bytes())?;
        *slot = Some(file);
        Ok(())
    }
}

fn open(path: &Path) -> io::Result<File> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    let mut file = OpenOptions::new()
        .create(true)
        .read(true)
        .append(true)
        .open(path)?;
    let (_, whole) = format::read(path).map_err(io::Error::other)?;
    file.set_len(whole)?;
    let mut last = [b'\n'];
    if whole == 0 {
        file.write_all(format::first_line().as_bytes())?;
    } else {
        file.seek(SeekFrom::End(-1))
            .and_then(|_| file.read_exact(&mut last))?;
    }
    // An editor may have saved it with no line end.
    file.write_all(if last == *b"\n" { b"" } else { b"\n" })
        .map(|()| file)
}

/// A body that is read to its end in the background once it is dropped.
struct HeardOut {
    body: Body,
    stop: Stop,
}

impl http_body::Body for HeardOut {
    type Data = Bytes;
    type Error = Failure;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Polled {
        let frame = std::task::ready!(Pin::new(&mut self.body).poll_frame(cx));
        if !matches!(frame, Some(Ok(_))) {
            self.body = Body::default();
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> http_body::SizeHint {
        self.body.size_hint()
    }
}

impl Drop for HeardOut {
    fn drop(&mut self) {
        let mut rest = std::mem::take(&mut self.body);
        if !http_body::Body::is_end_stream(&rest) && tokio::runtime::Handle::try_current().is_ok() {
            self.stop.tasks.spawn(
                self.stop
                    .closed
                    .clone()
                    .run_until_cancelled_owned(async move { body::drain(&mut rest).await }),
            );
        }
    }
}

struct Taking {
    recorder: Recorder,
    /// `None` once the reply has outgrown `limits.body`.
    asked: Option<Asked>,
    secrets: Secrets,
    context: Arc<RequestContext>,
    head: Parts,
    raw: Vec<u8>,
    is_whole: bool,
}

impl BodyObserver for Taking {
    fn data(&mut self, data: &Bytes) {
        if self
            .asked
            .take_if(|_| self.raw.len() + data.len() > self.context.limits.body.0)
            .is_some()
        {
            warn!(cassette = %self.recorder.path.display(), "a reply was not recorded: it is over limits.body");
        }
        self.raw
            .extend_from_slice(if self.asked.is_some() { data } else { &[] });
    }

    fn end(mut self, failure: Option<&Failure>) {
        self.is_whole = failure.is_none();
    }
}

/// SDKs leave as soon as they have a stream's terminal event, so a take is made on drop and not only at the end.
impl Drop for Taking {
    fn drop(&mut self) {
        let Some(request) = self.asked.take() else {
            return;
        };
        let Some(reply) = self.reply() else {
            return warn!(cassette = %self.recorder.path.display(), "a reply was not recorded: it was cut short, or cannot be decoded");
        };
        if let Err(error) = self.recorder.append(&Take { request, reply }) {
            warn!(cassette = %self.recorder.path.display(), %error, "a reply was not recorded");
        }
    }
}

impl Taking {
    fn reply(&mut self) -> Option<Answered> {
        let (mut plain, max) = (Vec::new(), self.context.limits.body.0);
        match Decoder::for_headers(&self.head.headers).ok()? {
            Some(mut decoder) => decoder
                .push(&self.raw, max, |part| plain.extend_from_slice(part))
                .ok()?,
            None => plain = std::mem::take(&mut self.raw),
        }
        let (mut chunks, model) = (Vec::new(), self.context.dialect().replies());
        if let Some(mut framer) = Framing::of(body::media_type(&self.head.headers))
            .map(|framing| Framer::new(framing, max))
        {
            let each = |event: Event<'_>| {
                self.is_whole |= event
                    .data()
                    .zip(model)
                    .is_some_and(|(data, model)| model.signal(&data) == Signal::Terminal);
                chunks.push(Chunk::of(event.raw, &self.secrets));
            };
            framer.push(&plain, each).ok()?;
            plain = framer.rest();
        }
        chunks.extend((!plain.is_empty()).then(|| Chunk::of(&plain, &self.secrets)));

        body::describe_new_body(&mut self.head.headers, None);
        let public = self
            .head
            .headers
            .iter()
            .filter(|(name, _)| *name != "date" && !Secrets::is_secret_name(name.as_str()));
        let headers = public.filter_map(|(name, value)| {
            Some((
                name.to_string(),
                self.secrets.blank_copies(value.to_str().ok()?),
            ))
        });
        self.is_whole.then(|| Answered {
            status: self.head.status.as_u16(),
            headers: headers.collect(),
            chunks,
        })
    }
}
