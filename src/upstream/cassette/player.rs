//! `upstream: cassette://FILE`: answers from recorded replies.

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use futures_util::stream;
use http::{HeaderName, HeaderValue, StatusCode};
use http_body::Frame;
use http_body_util::StreamBody;
use indexmap::IndexMap;
use serde_json::json;

use super::format::{self, Answered, Asked, Take};
use super::lookup::{key_of, key_without_placeholders};
use super::masking::{Masking, target_of};
use super::volatile::steady_key;
use crate::codec::Framing;
use crate::dialect::mcp;
use crate::net::body::{self, Response};
use crate::net::{Body, Failure, Side};
use crate::traffic::{Origin, Redactor, Reply, Request};
use crate::upstream::mock::Mock;

/// The code of the failure of a request that a cassette lacks.
pub(crate) const NOT_IN_CASSETTE: &str = "not_in_cassette";
/// How much of two requests an error quotes, from where they part.
const QUOTED: usize = 60;

/// What becomes of a request that a cassette lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Miss {
    #[default]
    Refuse,
    /// It gets the nearest reply that has not been played, since a tool may give a new id each time.
    Spare,
    /// The mock answers for a model. A tool gives its nearest reply for that path, and that MCP
    /// tool.
    Improvise,
}

pub(crate) struct Cassette {
    name: String,
    tracks: Vec<Track>,
    /// The positions of the tracks, by their keys. One key has a track for each host.
    exact: Index,
    /// The same by their steady keys, once a request has needed that.
    steady: OnceLock<Index>,
    on_miss: Miss,
    understudy: Mock,
}

type Index = HashMap<String, Vec<usize>>;

/// The replies to one request. They are played in order, and the last one again and again.
struct Track {
    key: String,
    host: Option<String>,
    line: usize,
    replies: Vec<http::Response<Vec<Bytes>>>,
    played: AtomicUsize,
}

/// Fails if the file is no cassette, or has a reply that could not be played.
pub(crate) fn check_cassette(path: &Path) -> Result<(), String> {
    let (takes, _) = format::read(path)?;
    takes
        .iter()
        .try_for_each(|(line, take)| playable_at(path, *line, take).map(drop))
}

fn playable_at(
    path: &Path,
    line: usize,
    take: &Take,
) -> Result<http::Response<Vec<Bytes>>, String> {
    playable(&take.reply).ok_or_else(|| {
        format!(
            "{}:{line}: its status, a header or some base64 is not valid",
            path.display()
        )
    })
}

impl Cassette {
    /// Of a cassette that has several tools, `proxy` gets the replies of the tool of that name.
    pub(crate) fn load(
        path: &Path,
        proxy: &str,
        on_miss: Miss,
        understudy: Mock,
    ) -> Result<Self, String> {
        let name = path.display().to_string();
        let mut tracks = IndexMap::new();
        for (line, take) in takes_for(proxy, format::read(path)?.0) {
            let reply = playable_at(path, line, &take)?;
            // The file may be older than some rule of masking, or have been written by hand.
            let Asked {
                method,
                host,
                target,
                body,
            } = take.request;
            let body = body.bytes().unwrap_or_default();
            let path = target.split('?').next().unwrap_or_default();
            let request =
                Masking::new(Redactor::default(), path, &body).request(&method, &target, &body);
            let key = key_of(&request);
            let track = tracks.entry((key.clone(), host.clone()));
            let track = track.or_insert_with(|| Track {
                key,
                host,
                line,
                replies: Vec::new(),
                played: AtomicUsize::new(0),
            });
            track.replies.push(reply);
        }
        let tracks: Vec<_> = tracks.into_values().collect();
        Ok(Self {
            name,
            exact: index_of(&tracks, str::to_owned),
            tracks,
            steady: OnceLock::new(),
            on_miss,
            understudy: understudy.into_understudy(),
        })
    }

    pub(crate) async fn answer(&self, mut request: Request) -> Reply {
        if request.is_responses_websocket() {
            return self.understudy.answer(request).await;
        }
        let content = request.content().await;
        request.drain().await?;
        let missing = |why: String| {
            let message = format!("{} does not have this request: {why}", self.name);
            Failure::new(Side::Proxy, NOT_IN_CASSETTE, message)
        };
        let content = content
            .map_err(|_| missing("its body is too large, or cannot be decoded".to_owned()))?;
        let head = &request.head;
        let masking = Masking::new(Redactor::for_request(head), head.uri.path(), &content);
        let asked = masking.request(head.method.as_str(), &target_of(head), &content);
        let key = key_of(&asked);
        let destination = request.destination.clone();
        let host = destination.as_ref().map(|destination| &*destination.host);

        let mut track = self.find(&[&key, &key_without_placeholders(&asked)], host);
        if track.is_none() && self.on_miss == Miss::Improvise && is_for_model(&request) {
            return self.understudy.answer(request).await;
        }
        let is_guess = !track.is_some_and(Track::has_unplayed);
        track = track.or_else(|| self.substitute(&key, host, &request));
        let track = track.ok_or_else(|| missing(self.nearest(&key, host)))?;
        let mut reply = track.play(&masking, &request);
        if is_guess {
            reply.extensions_mut().insert(Origin::Guess);
        }
        Ok(reply)
    }

    /// The request itself, or else the request but for its times and UUIDs.
    fn find(&self, keys: &[&str], host: Option<&str>) -> Option<&Track> {
        let pick = |positions: &Vec<usize>| {
            let tracks = positions.iter().map(|position| &self.tracks[*position]);
            let mut tracks = tracks.filter(|track| track.is_at(host));
            let unplayed = tracks.clone().find(|track| track.has_unplayed());
            unplayed.or_else(|| tracks.next_back())
        };
        let exact = keys.iter().find_map(|key| pick(self.exact.get(*key)?));
        exact.or_else(|| {
            let steady = self
                .steady
                .get_or_init(|| index_of(&self.tracks, steady_key));
            keys.iter()
                .find_map(|key| pick(steady.get(&steady_key(key))?))
        })
    }

    fn substitute(&self, key: &str, host: Option<&str>, request: &Request) -> Option<&Track> {
        let route = |key: &'_ str| {
            key.split([' ', '?'])
                .take(2)
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let own_route = route(key);
        // All the messages to an MCP server have one path.
        let rpc = request.context.rpc();
        let names = rpc.iter().flat_map(|rpc| {
            let method = Some(("method", &rpc.method));
            method
                .into_iter()
                .chain(rpc.tool.as_ref().map(|tool| ("name", tool)))
        });
        let members: Vec<_> = names
            .map(|(name, value)| format!("\"{name}\":{}", json!(value)))
            .collect();
        let is_alike = |track: &Track| {
            track.is_at(host)
                && route(&track.key) == own_route
                && members.iter().all(|member| track.key.contains(member))
        };
        match self.on_miss {
            Miss::Refuse => None,
            Miss::Spare => self.closest(key, |track| {
                // A model's 400 is about the very history that it refused, which a fix has changed.
                let is_objection = is_for_model(request) && track.is_refused();
                track.has_unplayed() && is_alike(track) && !is_objection
            }),
            Miss::Improvise => self.closest(key, is_alike),
        }
    }

    /// The recorded request that shares most of its start and end with this one.
    fn closest(&self, key: &str, is_eligible: impl Fn(&Track) -> bool) -> Option<&Track> {
        let shared_end = |other: &str| {
            key.bytes()
                .rev()
                .zip(other.bytes().rev())
                .take_while(|(a, b)| a == b)
                .count()
        };
        let eligible = self.tracks.iter().rev().filter(|track| is_eligible(track));
        eligible.max_by_key(|track| (shared_start(key, &track.key), shared_end(&track.key)))
    }

    /// Names that request, and shows where the two part.
    fn nearest(&self, key: &str, host: Option<&str>) -> String {
        let Some(track) = self.closest(key, |track| track.is_at(host)) else {
            return match host.filter(|_| !self.tracks.is_empty()) {
                Some(host) => format!("it has no recorded requests to {host}"),
                None => "it is empty".to_owned(),
            };
        };
        let from =
            key.floor_char_boundary(shared_start(key, &track.key).saturating_sub(QUOTED / 3));
        let quote = |text: &str| {
            text[text.floor_char_boundary(from)..text.floor_char_boundary(from + QUOTED)].to_owned()
        };
        format!(
            "the nearest is on line {}, which has `{}` where this has `{}`",
            track.line,
            quote(&track.key),
            quote(key)
        )
    }
}

impl Track {
    /// What a reverse proxy has recorded, a forward proxy can play, and the other way round.
    fn is_at(&self, host: Option<&str>) -> bool {
        let both = self.host.as_deref().zip(host);
        both.is_none_or(|(own, other)| own == other)
    }

    fn has_unplayed(&self) -> bool {
        self.played.load(Relaxed) < self.replies.len()
    }

    fn is_refused(&self) -> bool {
        let mut replies = self.replies.iter();
        replies.any(|reply| reply.status() == http::StatusCode::BAD_REQUEST)
    }

    fn play(&self, masking: &Masking, request: &Request) -> Response {
        let turn = self.played.fetch_add(1, Relaxed);
        let mut reply = self.replies[turn.min(self.replies.len() - 1)].clone();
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
            *chunk = masking.restore_chunk(std::mem::take(chunk), framing);
            if let Some(id) = rpc.as_ref().and_then(|rpc| rpc.id.as_deref()) {
                *chunk = mcp::readdressed(chunk, framing, id).into();
            }
        }
        reply.map(|chunks| {
            if framing.is_some() {
                Body::new(StreamBody::new(stream::iter(
                    chunks.into_iter().map(|chunk| Ok(Frame::data(chunk))),
                )))
            } else {
                body::full(chunks.concat())
            }
        })
    }
}

fn is_for_model(request: &Request) -> bool {
    let shape = request.context.shape();
    shape.is_some_and(|shape| shape.operation.is_for_model())
}

/// The takes of the tool that has the proxy's name, or else those of no tool, or else all.
fn takes_for(proxy: &str, mut takes: Vec<(usize, Take)>) -> Vec<(usize, Take)> {
    let owner = |take: &Take| take.tool.as_ref().map(|tool| tool.proxy.clone());
    for wanted in [Some(proxy.to_owned()), None] {
        if takes.iter().any(|(_, take)| owner(take) == wanted) {
            takes.retain(|(_, take)| owner(take) == wanted);
            break;
        }
    }
    takes
}

fn index_of(tracks: &[Track], key_for: impl Fn(&str) -> String) -> Index {
    let mut index = Index::new();
    for (position, track) in tracks.iter().enumerate() {
        index.entry(key_for(&track.key)).or_default().push(position);
    }
    index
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
