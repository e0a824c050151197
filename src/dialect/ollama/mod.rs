//! Ollama's own API: `/api/chat`, `/api/generate` and `/api/embed`.

mod endpoint;
mod read;
mod structure;
mod write;

use bytes::Bytes;
use http::{Response, StatusCode, Uri};
use serde_json::{Value, json};

use super::error::{ApiError, JSON, response};
use super::scan::{Signal, mentions, provider_flaw};
use super::shape::{Operation, Shape};
use super::structure::{Ending, Progress, StructuralEdit};
use super::traits::{Dialect, Embedder, ModelDialect, ReplyDialect};
use super::usage::Usage;
use super::view::{Channel, Completion, Prompt, ReplyView, Unpaired, Written, estimate_tokens};
use crate::codec::Framing;
use crate::json::{Edits, JsonScanner, Node};

pub(crate) use endpoint::Ollama;

pub(super) struct OllamaEmbed;

impl Dialect for Ollama {
    /// It streams unless told not to.
    fn shape(&self, _: &Uri, body: &JsonScanner) -> Option<Shape> {
        let asks = if *self == Self::Chat {
            body.has_list("messages")
        } else {
            body.get("prompt").is_some()
        };
        (asks && body.get("model").is_some()).then(|| Shape {
            streaming: body.get("stream") != Some(b"false"),
            ..Shape::of(Operation::Chat, body)
        })
    }

    fn flaw(&self, body: &JsonScanner, _: bool) -> Option<&'static str> {
        provider_flaw(
            body,
            (body.get("done") == Some(b"false")).then_some("the reply is not done"),
        )
    }

    fn usage(&self, body: &JsonScanner) -> Usage {
        let count = |key| Node::parse(body.get(key)?).ok()?.count();
        Usage {
            input: count("prompt_eval_count"),
            cached: None,
            output: count("eval_count"),
        }
    }

    fn error(&self, error: &ApiError<'_>) -> Response<Bytes> {
        write::error(error)
    }

    fn model(&self) -> Option<&dyn ModelDialect> {
        Some(self)
    }
}

impl ModelDialect for Ollama {
    fn prompt<'a>(&self, body: Node<'a>) -> Result<Prompt<'a>, String> {
        read::prompt(body)
    }

    fn unpaired_message(&self, _: usize, _: &Unpaired) -> Option<String> {
        None
    }

    fn write_whole(&self, completion: &Completion<'_>) -> Response<Bytes> {
        write::whole(*self, completion)
    }

    fn write_stream(&self, completion: &Completion<'_>) -> Response<Vec<Written>> {
        write::stream(*self, completion)
    }

    fn apply_structural_edit(
        &self,
        payload: Value,
        plan: &StructuralEdit,
        _: &mut Progress,
    ) -> Vec<Value> {
        structure::apply(*self, payload, plan)
    }

    fn rare_endings(&self) -> &'static [Ending] {
        &[]
    }
}

impl ReplyDialect for Ollama {
    fn view<'a>(&self, body: Node<'a>) -> ReplyView<'a> {
        read::view(body)
    }

    fn framing(&self) -> Framing {
        Framing::Lines
    }

    fn signal(&self, data: &[u8]) -> Signal {
        Signal::of(data, |line| {
            if line.get("done") == Some(b"true") {
                Signal::Terminal
            } else {
                Signal::Other
            }
        })
    }

    fn usage_holder<'a>(&self, data: &'a [u8]) -> Option<&'a [u8]> {
        mentions!(data, "eval_count\"").then_some(data)
    }

    fn extra_event(&self, earlier: &[u8], _: Channel, text: &str) -> Option<String> {
        let line = Node::parse(earlier).ok()?.object();
        let mut edits = Edits::new(earlier);
        match line.get("message") {
            Some(message) => edits.replace(
                message,
                json!({"role": "assistant", "content": text}).to_string(),
            ),
            None => edits.set_text(line.get("response")?, text),
        }
        Some(edits.apply())
    }

    fn keep_alive(&self) -> Option<&'static str> {
        None
    }

    fn error_event(&self, error: &ApiError<'_>) -> Vec<u8> {
        [write::error(error).body(), &b"\n"[..]].concat()
    }
}

impl Dialect for OllamaEmbed {
    fn shape(&self, _: &Uri, body: &JsonScanner) -> Option<Shape> {
        body.get("input")
            .and(body.get("model"))
            .map(|_| Shape::of(Operation::Embeddings, body))
    }

    fn flaw(&self, body: &JsonScanner, _: bool) -> Option<&'static str> {
        provider_flaw(
            body,
            (!body.has_list("embeddings")).then_some("the reply has no embeddings"),
        )
    }

    fn usage(&self, body: &JsonScanner) -> Usage {
        Usage {
            output: Some(0),
            ..Ollama::Chat.usage(body)
        }
    }

    fn error(&self, error: &ApiError<'_>) -> Response<Bytes> {
        write::error(error)
    }

    fn embed(
        &self,
        request: Node<'_>,
        embedder: Embedder,
    ) -> Option<Result<Response<Bytes>, String>> {
        let request = request.object();
        Some(
            super::openai::inputs_of(&request).map(|(texts, dimensions)| {
                let vectors: Value = texts
                    .iter()
                    .map(|text| embedder(text, dimensions))
                    .collect();
                let tokens: u64 = texts.iter().map(|text| estimate_tokens(text)).sum();
                response(
                    StatusCode::OK,
                    JSON,
                    json!({
                        "model": request.text("model"),
                        "embeddings": vectors,
                        "prompt_eval_count": tokens,
                    })
                    .to_string(),
                )
            }),
        )
    }
}
