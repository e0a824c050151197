//! `upstream: cassette://FILE`: answers from recorded replies.

use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use futures_util::stream;
use http::{HeaderName, HeaderValue, StatusCode};
use http_body::Frame;
use http_body_util::StreamBody;
use indexmap::IndexMap;

use super::format::{self, Answered, Asked};
use super::lookup::{key_of, key_without_placeholders};
use super::masking::{Masking, target_of};
use crate::codec::Framing;
use crate::dialect::mcp;
use crate::net::{Body, Failure, Side, body};
use crate::traffic::{Redactor, Reply, Request};

/// How much of two requests an error quotes, from where they part.
const QUOTED: usize = 60;

pub(crate) struct Cassette {
    name: String,
    /// By the request's identity.
    tracks: IndexMap<String, Track>,
    /// A request that it lacks gets the nearest reply that has not been played, since a tool may
    /// give a new id each time.
    is_lenient: bool,
}

/// The replies to one request. They are played in order, and the last one again and again.
#[derive(Default)]
struct Track {
    line: usize,
    replies: Vec<http::Response<Vec<Bytes>>>,
    played: AtomicUsize,
}

impl Cassette {
    pub(crate) fn load(path: &Path, is_lenient: bool) -> Result<Self, String> {
        let name = path.display().to_string();
        let mut tracks = IndexMap::<_, Track>::new();
        for (line, take) in format::read(path)?.0 {
            let reply = playable(&take.reply).ok_or_else(|| {
                format!("{name}:{line}: its status, a header or some base64 is not valid")
            })?;
            // The file may be older than some rule of masking, or have been written by hand.
            let Asked {
                method,
                target,
                body,
            } = &take.request;
            let body = body.bytes().unwrap_or_default();
            let path = target.split('?').next().unwrap_or_default();
            let request =
                Masking::new(Redactor::default(), path, &body).request(method, target, &body);
            tracks
                .entry(key_of(&request))
                .or_insert_with(|| Track {
                    line,
                    ..Track::default()
                })
                .replies
                .push(reply);
        }
        Ok(Self {
            name,
            tracks,
            is_lenient,
        })
    }

    pub(crate) async fn answer(&self, mut request: Request) -> Reply {
        let content = request.content().await;
        request.drain().await?;
        let missing = |why: String| {
            Failure::new(
                Side::Proxy,
                "not_in_cassette",
                format!("{} does not have this request: {why}", self.name),
            )
        };
        let content = content
            .map_err(|_| missing("its body is too large, or cannot be decoded".to_owned()))?;
        let head = &request.head;
        let masking = Masking::new(Redactor::for_request(head), head.uri.path(), &content);
        let asked = masking.request(head.method.as_str(), &target_of(head), &content);
        let identity = key_of(&asked);
        let track = self
            .tracks
            .get(&identity)
            .or_else(|| self.tracks.get(&key_without_placeholders(&asked)));
        let is_spare = |other: &str, track: &Track| {
            track.played.load(Relaxed) < track.replies.len()
                && other.split(' ').take(2).eq(identity.split(' ').take(2))
        };
        let track = track.or_else(|| {
            Some(
                self.closest(&identity, is_spare)
                    .filter(|_| self.is_lenient)?
                    .1,
            )
        });
        let track = track.ok_or_else(|| missing(self.nearest(&identity)))?;
        let mut reply = track.replies[track
            .played
            .fetch_add(1, Relaxed)
            .min(track.replies.len() - 1)]
        .clone();
        let framing = Framing::of(body::media_type(reply.headers()));
        for value in reply.headers_mut().values_mut() {
            if let Ok(restored) = HeaderValue::from_maybe_shared(
                masking.restore(Bytes::copy_from_slice(value.as_bytes())),
            ) {
                *value = restored;
            }
        }
        let rpc = request.context.rpc();
        for chunk in reply.body_mut() {
            *chunk = masking.restore(std::mem::take(chunk));
            if let Some(id) = rpc.as_ref().and_then(|rpc| rpc.id.as_deref()) {
                *chunk = mcp::readdressed(chunk, framing, id).into();
            }
        }
        Ok(reply.map(|chunks| {
            if framing.is_some() {
                Body::new(StreamBody::new(stream::iter(
                    chunks.into_iter().map(|chunk| Ok(Frame::data(chunk))),
                )))
            } else {
                body::full(chunks.concat())
            }
        }))
    }

    /// The recorded request that shares most of its start and end with this one.
    fn closest(
        &self,
        identity: &str,
        is_eligible: impl Fn(&str, &Track) -> bool,
    ) -> Option<(&String, &Track)> {
        let shared_end = |other: &str| {
            identity
                .bytes()
                .rev()
                .zip(other.bytes().rev())
                .take_while(|(a, b)| a == b)
                .count()
        };
        let eligible = self
            .tracks
            .iter()
            .rev()
            .filter(|(other, track)| is_eligible(other, track));
        eligible.max_by_key(|(other, _)| (shared_start(identity, other), shared_end(other)))
    }

    /// Names that request, and shows where the two part.
    fn nearest(&self, identity: &str) -> String {
        let Some((other, track)) = self.closest(identity, |_, _| true) else {
            return "it is empty".to_owned();
        };
        let from =
            identity.floor_char_boundary(shared_start(identity, other).saturating_sub(QUOTED / 3));
        let quote = |text: &str| {
            text[text.floor_char_boundary(from)..text.floor_char_boundary(from + QUOTED)].to_owned()
        };
        format!(
            "the nearest is on line {}, which has `{}` where this has `{}`",
            track.line,
            quote(other),
            quote(identity)
        )
    }
}

fn shared_start(one: &str, other: &str) -> usize {
    one.bytes()
        .zip(other.bytes())
        .take_while(|(a, b)| a == b)
        .count()
}

fn playable(answered: &Answered) -> Option<http::Response<Vec<Bytes>>> {
    let mut reply = http::Response::new(Vec::new());
    *reply.status_mut() = StatusCode::from_u16(answered.status)
        .ok()
        .filter(|status| !status.is_informational())?;
    for (name, value) in &answered.headers {
        reply
            .headers_mut()
            .try_append(
                HeaderName::try_from(name).ok()?,
                HeaderValue::try_from(value).ok()?,
            )
            .ok()?;
    }
    // The body may have been edited by hand.
    body::describe_new_body(reply.headers_mut(), None);
    *reply.body_mut() = answered
        .chunks
        .iter()
        .map(|chunk| chunk.bytes().map(Bytes::from))
        .collect::<Option<_>>()?;
    Some(reply)
}
