//! The stage that applies a playbook. It stands where an agent's own retry code would, and sees no
//! more than that could.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, StatusCode};
use tower::{Service, ServiceExt};

use super::loaded::{Episode, Playbook};
use super::spec::{Rule, Strategy, Trouble};
use crate::codec::{Decoder, Framing};
use crate::dialect::{ApiError, DialectName, ErrorKind, REPLY_KEYS, with_bedrock_model};
use crate::json::{Edits, JsonScanner, Node};
use crate::net::body::{self, Response};
use crate::net::{BufferError, Cut, Failure, Side, buffer_body};
use crate::traffic::idempotency::Risk;
use crate::traffic::{OwnError, Reply, Request, Routes, is_secret_name, public_query, retry_after};

#[derive(Clone)]
pub(crate) struct Recover {
    playbook: Arc<Playbook>,
    routes: Arc<Routes>,
    seed: u64,
    /// Jitter derives from the seed and this count.
    pauses: Arc<AtomicU64>,
}

/// An attempt's reply, as the agent would get it, and what is wrong with it.
struct Tried {
    reply: Reply,
    trouble: Option<Trouble>,
    /// The upstream is known not to have done the work.
    was_refused: bool,
}

impl Recover {
    pub(crate) fn new(playbook: Arc<Playbook>, routes: Arc<Routes>, seed: u64) -> Self {
        Self {
            playbook,
            routes,
            seed,
            pauses: Arc::default(),
        }
    }

    pub(crate) async fn call<S>(self, mut request: Request, inner: S) -> Reply
    where
        S: Service<Request, Response = Response, Error = Failure> + Clone,
    {
        let path = request.public_path();
        self.routes.identify(&mut request, &path).await;
        let mut rules = Vec::new();
        for (index, rule) in self.playbook.spec.rules.iter().enumerate() {
            rules.extend(
                rule.r#match
                    .matches(&mut request)
                    .await
                    .then_some((index, rule)),
            );
        }
        let raw = if rules.is_empty() || request.wants_upgrade() {
            None
        } else {
            request.raw_body().await
        };
        // What cannot be held cannot be sent again.
        let Some(raw) = raw else {
            return inner.oneshot(request.afresh()).await;
        };
        let is_idempotent = is_idempotent(&request);
        let timeout = rules
            .iter()
            .find_map(|(_, rule)| rule.attempt_timeout)
            .map(|timeout| timeout.0);
        let route = request.route.name.clone();
        let mut episode = Episode {
            route,
            troubles: Vec::new(),
            succeeded: false,
            was_unsafe: false,
            paused: Duration::ZERO,
        };
        let mut fallback: Option<(usize, &Rule)> = None;
        let mut may_have_landed = false;
        let reply = loop {
            let mut attempt = request.again(raw.clone());
            attempt.is_playbook_retry = !episode.troubles.is_empty();
            if let Some((index, rule)) = fallback {
                fall_back(&mut attempt, &request, index, rule);
            }
            let tried = try_once(inner.clone(), attempt, timeout).await;
            let Some(trouble) = tried.trouble else {
                episode.succeeded = true;
                break tried.reply;
            };
            let told = tried
                .reply
                .as_ref()
                .ok()
                .and_then(|reply| retry_after(reply.headers()));
            episode.troubles.push((trouble, told.is_some()));
            may_have_landed |= !tried.was_refused;
            let failures = episode.troubles.len() as u32;
            let Some(&(index, rule)) = rules
                .iter()
                .find(|(_, rule)| rule.covers(trouble))
                .filter(|(_, rule)| failures < rule.attempts())
            else {
                break tried.reply;
            };
            // Another upstream knows nothing of the first one's keys.
            let has_key_that_holds =
                is_idempotent == Some(true) && rule.upstream.is_none() && fallback.is_none();
            episode.was_unsafe = may_have_landed && is_idempotent.is_some() && !has_key_that_holds;
            let Some(pause) = rule
                .pause(failures, told, self.luck())
                .filter(|_| !episode.was_unsafe)
            else {
                break tried.reply;
            };
            fallback = (rule.strategy == Strategy::Fallback)
                .then_some((index, rule))
                .or(fallback);
            drop(tried);
            episode.paused += pause;
            tokio::time::sleep(pause).await;
        };
        if let Some(episodes) = &self.playbook.episodes {
            episodes.lock().push(episode.clone());
        }
        reply
    }

    fn luck(&self) -> f64 {
        let bits = xxhash_rust::xxh3::xxh3_64_with_seed(
            &self.pauses.fetch_add(1, Relaxed).to_le_bytes(),
            self.seed,
        );
        (bits >> 11) as f64 / (1_u64 << 53) as f64
    }
}

/// `None` for a request that is harmless to repeat. Otherwise, whether it has an idempotency key.
fn is_idempotent(request: &Request) -> Option<bool> {
    let operation = request.context.shape().unwrap_or_default().operation;
    let risk = Risk::of(operation, &request.head.method, request.route.idempotent);
    (risk != Risk::Harmless).then(|| request.has_idempotency_key())
}

fn fall_back(attempt: &mut Request, original: &Request, index: usize, rule: &Rule) {
    let mut target = attempt.head.uri.path().to_owned();
    let mut query = attempt.head.uri.query().unwrap_or_default().to_owned();
    if let (Some(model), Some(earlier), Some(Ok(content))) = (
        &rule.model,
        original.context.model(),
        original.buffered_content(),
    ) {
        let mut edits = Edits::new(content);
        if let Some(name) = Node::parse(content).ok().and_then(|root| root.get("model")) {
            edits.set_text(name, model);
        }
        attempt.set_content(edits.apply());
        // Google and Azure name it in the path.
        for (before, after) in [("/models/", ":"), ("/deployments/", "/")] {
            target = target.replace(
                &format!("{before}{earlier}{after}"),
                &format!("{before}{model}{after}"),
            );
        }
        target = with_bedrock_model(&target, model).unwrap_or(target);
    }
    if rule.upstream.is_some() {
        let names: Vec<_> = attempt
            .head
            .headers
            .keys()
            .filter(|name| is_secret_name(name.as_str()) || name.as_str().starts_with("openai-"))
            .cloned()
            .collect();
        for name in &names {
            attempt.head.headers.remove(name);
        }
        attempt.head.headers.extend(rule.credentials());
        query = public_query(&query);
        attempt.detour = Some(index);
    }
    let mut parts = attempt.head.uri.clone().into_parts();
    parts.path_and_query = format!("{target}{}{query}", if query.is_empty() { "" } else { "?" })
        .parse()
        .ok();
    attempt.head.uri = http::Uri::from_parts(parts).unwrap_or_default();
}

async fn try_once<S>(inner: S, request: Request, timeout: Option<Duration>) -> Tried
where
    S: Service<Request, Response = Response, Error = Failure>,
{
    let context = request.context.clone();
    let has_body = request.head.method != Method::HEAD;
    let trying = async {
        let mut reply = inner.oneshot(request).await?;
        let status = reply.status();
        let media_type = body::media_type(reply.headers());
        let is_json = body::is_json(media_type);
        let shape = context.shape().unwrap_or_default();
        let is_checkable = has_body
            && status != StatusCode::PARTIAL_CONTENT
            && Framing::of(media_type).is_none()
            && (is_json || shape.awaits_answer());
        let trouble = match status.as_u16() {
            status @ 400.. => {
                let _ = buffer_body(reply.body_mut(), context.memory(), std::future::pending).await;
                Some(Trouble::Status(status))
            }
            200..300 if is_checkable => {
                let dialect = if shape.awaits_answer() {
                    context.dialect()
                } else {
                    DialectName::Json.dialect()
                };
                let flaw =
                    |content: Bytes| dialect.flaw(&JsonScanner::of(&content, REPLY_KEYS), is_json);
                let is_flawed =
                    match buffer_body(reply.body_mut(), context.memory(), std::future::pending)
                        .await
                    {
                        Ok(held) => Decoder::whole(reply.headers(), held, context.limits().body.0)
                            .ok()
                            .and_then(flaw)
                            .is_some(),
                        Err(why) => matches!(why, BufferError::Incomplete),
                    };
                is_flawed.then_some(Trouble::Malformed)
            }
            _ => None,
        };
        Ok::<_, Failure>((reply, trouble))
    };
    let finished = match timeout {
        Some(timeout) => tokio::time::timeout(timeout, trying).await.ok(),
        None => Some(trying.await),
    };
    match finished {
        Some(Ok((reply, trouble))) => {
            let never_connected = reply
                .extensions()
                .get()
                .is_some_and(|OwnError(failure)| failure.is_unsent);
            Tried {
                was_refused: never_connected
                    || matches!(reply.status().as_u16(), 400..500 | 503 | 529),
                reply: Ok(reply),
                trouble,
            }
        }
        Some(Err(failure)) => {
            let trouble = (failure.side != Side::Client).then_some(if failure.cut == Cut::Reset {
                Trouble::Reset
            } else {
                Trouble::Timeout
            });
            Tried {
                reply: Err(failure),
                trouble,
                was_refused: false,
            }
        }
        None => {
            let message = Some("toxiagent: no reply came within the playbook's attempt_timeout");
            let mut reply = context.error(ApiError {
                kind: ErrorKind::GatewayTimeout,
                message,
                ..ApiError::default()
            });
            reply.headers_mut().insert(
                "x-toxiagent-error",
                http::HeaderValue::from_static("attempt_timeout"),
            );
            Tried {
                reply: Ok(reply.map(body::full)),
                trouble: Some(Trouble::Timeout),
                was_refused: false,
            }
        }
    }
}
