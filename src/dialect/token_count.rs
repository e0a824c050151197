//! The endpoints that count a prompt's tokens. They are POSTs, but change nothing and cost nothing.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::{Response, StatusCode, Uri};
use serde_json::json;

use super::anthropic::{Anthropic, prompt_to_count};
use super::bedrock::{self, Converse};
use super::error::{ApiError, ErrorKind, JSON, response};
use super::gemini::Gemini;
use super::openai::Responses;
use super::plain::Plain;
use super::shape::{Operation, Shape};
use super::traits::{Dialect, ModelDialect};
use super::view::{Prompt, Turn};
use crate::json::{JsonScanner, Node};

pub(super) enum TokenCount {
    Anthropic,
    Bedrock,
    Gemini,
    Openai,
}

impl TokenCount {
    fn provider(&self) -> &'static dyn Dialect {
        match self {
            Self::Anthropic => &Anthropic::Direct,
            Self::Bedrock => &Converse,
            Self::Gemini => &Gemini,
            Self::Openai => &Responses,
        }
    }

    /// The same count as the mock reports when it answers the prompt.
    fn count(&self, request: Node<'_>) -> Result<u64, String> {
        let tokens = |prompt: Prompt<'_>| prompt.turns.iter().map(Turn::tokens).sum();
        match self {
            Self::Anthropic => prompt_to_count(request).map(tokens),
            Self::Openai => Responses.prompt(request).map(tokens),
            Self::Gemini => {
                let inner = request.get("generateContentRequest");
                Gemini.prompt(inner.unwrap_or(request)).map(tokens)
            }
            Self::Bedrock => {
                let input = request.object().object("input");
                if let Some(inner) = input.get("converse") {
                    return Converse.prompt(inner).map(tokens);
                }
                let encoded = input.object("invokeModel").text("body").unwrap_or_default();
                let body = STANDARD.decode(&*encoded).unwrap_or_default();
                let inner = Node::parse(&body).map_err(|_| "The input has no prompt to count.")?;
                prompt_to_count(inner).map(tokens)
            }
        }
    }
}

impl Dialect for TokenCount {
    fn shape(&self, target: &Uri, body: &JsonScanner) -> Option<Shape> {
        let model = match self {
            Self::Anthropic | Self::Openai => body.text_of("model"),
            Self::Bedrock => bedrock::path::model(target),
            Self::Gemini => {
                let last = target.path().rsplit('/').next();
                last.and_then(|last| last.split(':').next())
                    .map(str::to_owned)
            }
        };
        Some(Shape {
            operation: Operation::CountTokens,
            model,
            ..Shape::default()
        })
    }

    fn flaw(&self, body: &JsonScanner, labelled_json: bool) -> Option<&'static str> {
        Plain.flaw(body, labelled_json)
    }

    fn error(&self, error: &ApiError<'_>) -> Response<Bytes> {
        self.provider().error(error)
    }

    fn asks_to_wait_in_body(&self) -> bool {
        self.provider().asks_to_wait_in_body()
    }

    fn sdk_without_retry_after(&self) -> Option<&'static str> {
        self.provider().sdk_without_retry_after()
    }

    fn count_tokens(&self, request: Node<'_>) -> Option<Response<Bytes>> {
        let tokens = match self.count(request) {
            Ok(tokens) => tokens,
            Err(complaint) => {
                return Some(self.error(&ApiError {
                    kind: ErrorKind::BadRequest,
                    message: Some(&complaint),
                    ..ApiError::default()
                }));
            }
        };
        let body = match self {
            Self::Anthropic => json!({"input_tokens": tokens}),
            Self::Bedrock => json!({"inputTokens": tokens}),
            Self::Gemini => json!({"totalTokens": tokens}),
            Self::Openai => json!({"object": "response.input_tokens", "input_tokens": tokens}),
        };
        Some(response(StatusCode::OK, JSON, body.to_string()))
    }
}
