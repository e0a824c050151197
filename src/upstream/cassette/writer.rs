//! The thread that turns replies into takes and appends them to a cassette, so that no worker waits
//! for the disk.

use std::borrow::Cow;
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use bytes::Bytes;
use http::header::DATE;
use http::{HeaderMap, Method, StatusCode};
use tokio_util::sync::DropGuard;
use tokio_util::task::task_tracker::TaskTrackerToken;
use tracing::warn;

use super::format::{self, Answered, Chunk, MAX_FILE_SIZE, Take};
use super::masking::Masking;
use crate::codec::{Decoder, Framer, Framing, RawEvent};
use crate::dialect::{Dialect, Signal};
use crate::net::body;
use crate::traffic::{Redactor, Resources, is_secret_name};

/// A request, as much of it as a take needs. Its body counts against the memory budget until the
/// take is written.
pub(super) struct RecordedRequest {
    pub(super) method: Method,
    pub(super) host: Option<String>,
    pub(super) path: String,
    pub(super) target: String,
    pub(super) content: Bytes,
    pub(super) redactor: Redactor,
}

/// An exchange that is ready to be written.
pub(super) struct Job {
    pub(super) request: RecordedRequest,
    pub(super) dialect: &'static dyn Dialect,
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    /// The reply's body as it came, which may be compressed.
    pub(super) body: Bytes,
    /// Whether the body reached its end. A stream that did not is still whole if it has had its
    /// terminal event.
    pub(super) is_ended: bool,
    pub(super) max_decoded: usize,
    pub(super) resources: Arc<Resources>,
    /// Dropped when the job is done. The reply's last bytes wait for the first, and a proxy that
    /// stops for the second.
    pub(super) _waiters: (DropGuard, TaskTrackerToken),
}

/// Runs until the recorder is dropped. The file is opened at the first take, so that checking a
/// config writes nothing.
pub(super) fn write_takes(path: &Path, jobs: Receiver<Job>) {
    let mut file = None;
    for job in jobs {
        let Some(take) = take_of(&job) else {
            warn!(
                cassette = %path.display(),
                "a reply was not recorded: it was cut short, or cannot be decoded"
            );
            // A reply that its upstream cut short has no whole form that could be missing.
            if job.is_ended {
                job.resources.takes.note_loss("a reply cannot be decoded");
            }
            continue;
        };
        if let Err(error) = append(&mut file, path, &take) {
            warn!(cassette = %path.display(), %error, "a reply was not recorded");
            job.resources.takes.note_loss(error);
        }
    }
}

fn take_of(job: &Job) -> Option<Take> {
    let request = &job.request;
    let mut decoded = Vec::new();
    let body = match Decoder::for_headers(&job.headers).ok()? {
        Some(mut decoder) => {
            decoder
                .push(&job.body, job.max_decoded, |part| {
                    decoded.extend_from_slice(part);
                })
                .ok()?;
            &decoded[..]
        }
        None => &job.body,
    };
    let mut masking = Masking::new(request.redactor.clone(), &request.path, &request.content);
    // The request is masked first, since a lookup will know nothing of the reply.
    let mut asked = masking.request(request.method.as_str(), &request.target, &request.content);
    asked.host.clone_from(&request.host);
    masking.learn_reply(&job.headers, body);

    let mut headers = job.headers.clone();
    body::describe_new_body(&mut headers, None);
    let public = headers
        .iter()
        .filter(|(name, _)| *name != DATE && !is_secret_name(name.as_str()));
    let headers = public.filter_map(|(name, value)| {
        Some((
            name.to_string(),
            String::from_utf8(masking.hide(value.as_bytes())).ok()?,
        ))
    });
    let reply = Answered {
        status: job.status.as_u16(),
        headers: headers.collect(),
        chunks: chunks_of(job, body, &masking)?,
    };
    Some(Take {
        tool: None,
        request: asked,
        reply,
    })
}

/// One chunk for each event of a stream, and one for any other body. `None` if the reply is not
/// whole.
fn chunks_of(job: &Job, body: &[u8], masking: &Masking) -> Option<Vec<Chunk>> {
    let mut chunks = Vec::new();
    let mut is_whole = job.is_ended;
    let mut rest = Cow::Borrowed(body);
    if let Some(framing) = Framing::of(body::media_type(&job.headers)) {
        let mut framer = Framer::new(framing.codec(), job.max_decoded);
        let each = |event: RawEvent<'_>| {
            if let (Some(payload), Some(dialect)) = (event.payload(), job.dialect.replies()) {
                is_whole |= dialect.signal(&payload) == Signal::Terminal;
            }
            chunks.push(Chunk::of(masking.hide_event(event.bytes, framing)));
        };
        framer.push(body, each).ok()?;
        rest = framer.rest().into();
    }
    if !rest.is_empty() {
        chunks.push(Chunk::of(masking.hide(&rest)));
    }
    is_whole.then_some(chunks)
}

/// Each line is one write, so that a crash can cost at most the last, which the next opening takes
/// away.
fn append(open_file: &mut Option<File>, path: &Path, take: &Take) -> io::Result<()> {
    let mut file = open_file.take().map_or_else(|| open(path), Ok)?;
    let line = serde_json::to_string(take)? + "\n";
    let fits = file.metadata()?.len() + line.len() as u64 <= MAX_FILE_SIZE;
    if fits {
        // After an error the file is not put back, so the next take opens it again and mends its
        // end.
        file.write_all(line.as_bytes())?;
    }
    *open_file = Some(file);
    if fits {
        Ok(())
    } else {
        Err(io::Error::other("the cassette is full"))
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
