//! The built-in provider. It needs no key, and gives the same request the same reply.

mod answer;
mod embedding;
mod improvise;
mod mcp;
mod mcp_rules;
mod schema;
mod script;
mod thinking;
mod tools;

use std::borrow::Cow;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::StatusCode;
use http_body::Frame;
use http_body_util::StreamBody;
use tokio::time::{Instant, sleep_until};
use xxhash_rust::xxh3::Xxh3Default;

use crate::dialect::view::{
    BYTES_PER_TOKEN, Completion, Prompt, ToolCall, ToolKind, Turn, estimate_tokens,
};
use crate::dialect::{self, ApiError, Dialect, DialectName, ErrorKind, ModelDialect};
use crate::json::Node;
use crate::net::Body;
use crate::net::body::{self, Response};
use crate::settings::{Invalid, Within};
use crate::traffic::{BodyError, Origin, Reply, Request, RequestContext, Skip};
use crate::units::MAX_DURATION;
use answer::Answer;
use script::Scripted;
use tools::ToolPolicy;

pub(crate) use script::MockSpec;
pub(crate) use tools::{Batching, CallHabits, CallTools};

/// It answers to any model's name. These are the ones that it lists.
const MODELS: &[&str] = &["gpt-4o-mini", "gpt-4o", "mock"];

pub(crate) struct Mock {
    replies: Vec<Scripted>,
    first_token: Duration,
    tokens_per_second: Option<f64>,
    call_tools: Option<CallTools>,
    habits: CallHabits,
    final_answer: Option<String>,
    /// Whether it answers only what a cassette lacks, in conversations that a real model began.
    is_understudy: bool,
    mcp: mcp::Server,
}

/// Refuses a WebSocket with the status on which clients turn to HTTP at once.
pub(crate) fn upgrade_required(context: &RequestContext) -> Response {
    let error = ApiError {
        kind: ErrorKind::BadRequest,
        status: Some(StatusCode::UPGRADE_REQUIRED),
        message: Some("This endpoint takes no WebSocket: use HTTP."),
        ..ApiError::default()
    };
    context.error(error).map(body::full)
}

impl Mock {
    pub(crate) fn new(spec: &MockSpec) -> Result<Self, Invalid> {
        if spec.tokens_per_second.is_some_and(|speed| speed <= 0.0) {
            return Err(Invalid::new("must be above 0").at("tokens_per_second"));
        }
        if let Some(tools) = &spec.call_tools {
            tools.check().within("call_tools")?;
        }
        let replies = spec
            .replies
            .iter()
            .enumerate()
            .map(|(index, reply)| Scripted::new(reply).within(index));
        Ok(Self {
            replies: replies.collect::<Result<_, _>>().within("replies")?,
            first_token: spec.first_token.unwrap_or_default().0,
            tokens_per_second: spec.tokens_per_second,
            call_tools: spec.call_tools.clone(),
            habits: spec.habits,
            final_answer: spec.answer.clone(),
            is_understudy: false,
            mcp: mcp::Server::default(),
        })
    }

    /// Makes this the mock that answers what a cassette lacks. Unless it is told to, it calls no
    /// tool, since the cassette would lack that call too.
    pub(super) fn into_understudy(mut self) -> Self {
        self.is_understudy = true;
        self.call_tools.get_or_insert_with(CallTools::none);
        self
    }

    pub(super) async fn answer(&self, request: Request) -> Reply {
        let mut reply = self.reply_to(request).await?;
        reply.extensions_mut().insert(if self.is_understudy {
            Origin::MockForCassette
        } else {
            Origin::Mock
        });
        Ok(reply)
    }

    async fn reply_to(&self, mut request: Request) -> Reply {
        if request.is_responses_websocket() {
            return Ok(upgrade_required(&request.context));
        }
        let content = request.content().await;
        request.drain().await?;
        let serial = request.seed().await;
        let mut scripts = Vec::new();
        for script in &self.replies {
            if script.matcher().matches(&mut request).await {
                scripts.push(script);
            }
        }
        // A body that is in no dialect gets the complaint of the provider that its path suggests.
        let classification = request.context.classification();
        let name = match classification.dialect {
            DialectName::Json => classification.expected,
            confirmed => confirmed,
        };
        let expected = name.dialect();
        let call = Call {
            mock: self,
            dialect: expected,
            serial,
            started: Instant::now(),
        };
        // A scripted REST tool may have a path that looks like a model's.
        let is_tool = scripts.first().is_some_and(|script| {
            request.context.dialect().model().is_none() || script.is_whole_reply_in(name)
        });
        let (reply, ready) = match expected.model().filter(|_| !is_tool) {
            Some(model) => call.generate(model, &request, &content, &scripts),
            // A scripted REST tool may have a head that looks like MCP's.
            None if classification.dialect == DialectName::Mcp
                || (name == DialectName::Mcp && !is_tool) =>
            {
                (
                    self.mcp
                        .answer(&request, &self.replies, scripts.first().copied(), serial),
                    call.time_of(0),
                )
            }
            None => (
                call.serve_tool(&request, scripts.first().copied()),
                call.time_of(0),
            ),
        };
        wait_until(ready).await;
        Ok(reply)
    }
}

/// One request to the mock.
struct Call<'a> {
    mock: &'a Mock,
    dialect: &'static dyn Dialect,
    serial: u128,
    started: Instant,
}

impl Call<'_> {
    fn serve_tool(&self, request: &Request, script: Option<&Scripted>) -> Response {
        let method = &request.head.method;
        let path = request.head.uri.path();
        if let Some(script) = script {
            return script.as_tool_reply(self.serial);
        }
        let body = request
            .buffered_content()
            .and_then(|content| Node::parse(content.as_ref().ok()?).ok());
        if let Some(embedded) = body.and_then(|body| self.dialect.embed(body, embedding::embed)) {
            return embedded.map_or_else(
                |complaint| self.error(StatusCode::BAD_REQUEST, &complaint),
                |reply| reply.map(body::full),
            );
        }
        if let Some(count) = body.and_then(|body| self.dialect.count_tokens(body)) {
            return count.map(body::full);
        }
        let unknown = || {
            self.error(
                StatusCode::NOT_FOUND,
                &format!("The mock has no reply for {method} {path}: script one in mock.replies."),
            )
        };
        dialect::model_list(&request.head, MODELS).map_or_else(unknown, |list| list.map(body::full))
    }

    /// Gives the reply, and the time at which its head is due.
    fn generate(
        &self,
        model: &dyn ModelDialect,
        request: &Request,
        content: &Result<Bytes, BodyError>,
        scripts: &[&Scripted],
    ) -> (Response, Instant) {
        let refuse = |status, message: &str| (self.error(status, message), self.started);
        let prompt = match content.as_deref().map(Node::parse) {
            Ok(Ok(root)) => model.prompt(root),
            Err(error) if Skip::from(*error) == Skip::TooLarge => {
                return refuse(
                    StatusCode::PAYLOAD_TOO_LARGE,
                    "The request is larger than limits.body.",
                );
            }
            _ => Err("We could not parse the JSON body of your request.".to_owned()),
        };
        let checked = prompt.and_then(|prompt| {
            let complaint = prompt
                .unpaired()
                .and_then(|(index, unpaired)| model.unpaired_message(index, &unpaired));
            complaint
                .or_else(|| prompt.contradiction().map(str::to_owned))
                .or_else(|| thinking::complaint(&prompt).filter(|_| !self.mock.is_understudy))
                .map_or(Ok(()), Err)?;
            let mut calls = prompt.turns.iter().flat_map(|turn| &turn.calls);
            if self.mock.habits.parses_arguments && calls.any(|call| call.is_garbled()) {
                return Err(
                    "The arguments of a tool call in the history are not valid JSON.".to_owned(),
                );
            }
            let stored = || prompt.is_stored.then(|| "mock".to_owned());
            let name = request.context.model().or_else(stored);
            Ok((name.ok_or("You must provide a model parameter.")?, prompt))
        });
        let (name, prompt) = match checked {
            Ok(checked) => checked,
            Err(message) => return refuse(StatusCode::BAD_REQUEST, &message),
        };
        let script = scripts.iter().find(|script| !script.is_spent(&prompt));
        if let Some(error) =
            script.and_then(|script| script.as_error(self.dialect, Some(&name), self.serial))
        {
            return (error, self.time_of(0));
        }
        let ledger = &request.context.resources.tools;
        let mut habits = self.mock.habits;
        if !prompt.allows_parallel_calls {
            habits.batching = Batching::OneByOne;
        }
        let policy = ToolPolicy {
            chosen: self.mock.call_tools.as_ref(),
            ledger,
            habits,
        };
        let seed = seed_of(&name, &prompt);
        let improvised = || {
            let final_answer = self.mock.final_answer.as_deref();
            improvise::answer(&prompt, &policy, final_answer, seed)
        };
        let answer = script
            .and_then(|script| script.as_answer())
            .unwrap_or_else(improvised);
        ledger.note_calls(answer.calls.iter().map(|(tool, _)| tool.clone()).collect());
        let completion = self.complete(&name, &prompt, answer, seed);
        let streaming = request.context.is_streaming();
        let (mut reply, ready) = if streaming {
            (self.stream(model, &completion), self.started)
        } else {
            (
                model.write_whole(&completion).map(body::full),
                self.time_of(completion.output_tokens),
            )
        };
        if let Some(script) = script {
            script.dress(&mut reply);
        }
        (reply, ready)
    }

    /// Cuts the answer to the request's token limit, and counts its usage.
    fn complete<'a>(
        &self,
        model: &'a str,
        prompt: &Prompt<'_>,
        answer: Answer,
        seed: u128,
    ) -> Completion<'a> {
        let mut allowance = prompt.max_tokens.unwrap_or(u64::MAX);
        let mut output_tokens = 0;
        let mut cut_short = false;
        let mut spend = |mut text: String| {
            let max = usize::try_from(allowance)
                .unwrap_or(usize::MAX)
                .saturating_mul(BYTES_PER_TOKEN);
            cut_short |= text.len() > max;
            text.truncate(text.floor_char_boundary(max));
            allowance -= estimate_tokens(&text);
            output_tokens += estimate_tokens(&text);
            text
        };
        let text = answer.text.map(&mut spend);
        let kind_of = |name: &str| {
            let tool = prompt.tools.iter().find(|tool| tool.name == name);
            tool.map_or(ToolKind::Function, |tool| tool.kind)
        };
        let calls = (0..)
            .zip(answer.calls)
            .map(|(index, (name, arguments))| ToolCall {
                id: Cow::Owned(format!("{:024x}", (seed >> 32) ^ index)),
                kind: kind_of(&name),
                name: name.into(),
                arguments: spend(arguments).into(),
            });
        let calls = calls.collect();
        let input_tokens = prompt.turns.iter().map(Turn::tokens).sum();
        let mut completion = Completion {
            serial: self.serial,
            model,
            thought: prompt.wants_thinking.then(thinking::think),
            text,
            calls,
            cut_short,
            input_tokens,
            output_tokens,
            stream_usage: prompt.stream_usage,
        };
        // Such a request only fills the provider's cache, and its reply has no content at all.
        if prompt.max_tokens == Some(0) {
            completion.thought = None;
            completion.text = None;
            completion.calls.clear();
        }
        completion
    }

    fn stream(&self, model: &dyn ModelDialect, completion: &Completion<'_>) -> Response {
        model.write_stream(completion).map(|events| {
            let mut tokens = 0;
            let timed = events.into_iter().map(|event| {
                let due = self.time_of(tokens);
                tokens += event.tokens;
                (due, event.bytes)
            });
            Body::new(StreamBody::new(
                stream::iter(timed.collect::<Vec<_>>()).then(|(due, bytes)| async move {
                    wait_until(due).await;
                    Ok(Frame::data(bytes.into()))
                }),
            ))
        })
    }

    /// When the token after this many is due.
    fn time_of(&self, tokens: u64) -> Instant {
        let seconds = self.mock.tokens_per_second.map_or(0.0, |speed| {
            (tokens as f64 / speed).min(MAX_DURATION.as_secs_f64())
        });
        self.started + self.mock.first_token + Duration::from_secs_f64(seconds)
    }

    fn error(&self, status: StatusCode, message: &str) -> Response {
        let error = ApiError {
            kind: ErrorKind::nearest(status),
            status: Some(status),
            message: Some(message),
            serial: self.serial,
            ..ApiError::default()
        };
        self.dialect.error(&error).map(body::full)
    }
}

/// What the mock's words and the ids of its calls derive from. It leaves out how the reply is to
/// be delivered, so that a prompt gets the same answer whole and streamed.
fn seed_of(model: &str, prompt: &Prompt<'_>) -> u128 {
    let mut hash = Xxh3Default::new();
    hash.update(model.as_bytes());
    for turn in &prompt.turns {
        hash.update(turn.node.raw().as_bytes());
    }
    hash.digest128()
}

/// A timer rounds up to its next tick, so none is set for a time that has come.
async fn wait_until(due: Instant) {
    if due > Instant::now() {
        sleep_until(due).await;
    }
}
