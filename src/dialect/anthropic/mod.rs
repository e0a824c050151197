//! Anthropic's Messages API, on its own servers, on Vertex and on Bedrock.

mod host;
mod oddities;
mod read;
mod structure;
mod write;

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Response, Uri};
use serde_json::Value;

use super::bedrock;
use super::error::{Allowance, ApiError};
use super::oddity::Oddity;
use super::scan::{Signal, mentions, provider_flaw};
use super::shape::Shape;
use super::structure::{Progress, StructuralEdit};
use super::traits::{Dialect, ModelDialect, ReplyDialect};
use super::usage::{Counts, Usage};
use super::view::{Channel, Completion, Prompt, ReplyView, Unpaired, Written};
use crate::codec::Framing;
use crate::json::{Edits, JsonScanner, Node};

pub(super) use host::Anthropic;
pub(super) use read::prompt_to_count;

impl Dialect for Anthropic {
    fn shape(&self, target: &Uri, body: &JsonScanner) -> Option<Shape> {
        self.shape_at_host(target, body)
    }

    fn flaw(&self, body: &JsonScanner, _: bool) -> Option<&'static str> {
        provider_flaw(
            body,
            (!body.has_list("content")).then_some("the reply has no content"),
        )
    }

    /// The top-level counts leave out compaction, which is billed too.
    fn usage(&self, body: &JsonScanner) -> Usage {
        let counts = Counts::under(body, "usage");
        let iterations = counts.0.items("iterations").into_iter().map(Node::object);
        iterations
            .filter(|round| round.text("type").is_some_and(|kind| kind == "compaction"))
            .map(|round| usage_of(&Counts(round)))
            .fold(usage_of(&counts), Usage::plus)
    }

    fn error(&self, error: &ApiError<'_>) -> Response<Bytes> {
        self.error_at_host(error)
    }

    fn sdk_without_retry_after(&self) -> Option<&'static str> {
        (*self == Self::Bedrock).then_some(bedrock::errors::SDK)
    }

    /// The clouds have no such headers.
    fn describe_allowance(&self, allowance: &Allowance, headers: &mut HeaderMap) {
        if *self != Self::Direct {
            return;
        }
        let instant = |wait: Duration| {
            format!(
                "{:.0}",
                jiff::Timestamp::now() + wait + Duration::from_secs(1)
            )
        };
        allowance.describe(
            headers,
            |part| format!("anthropic-ratelimit-{}-{part}", allowance.of),
            instant,
        );
    }

    fn model(&self) -> Option<&dyn ModelDialect> {
        Some(self)
    }
}

impl ModelDialect for Anthropic {
    fn prompt<'a>(&self, body: Node<'a>) -> Result<Prompt<'a>, String> {
        read::prompt(body)
    }

    fn unpaired_message(&self, index: usize, unpaired: &Unpaired) -> Option<String> {
        Some(match unpaired {
            Unpaired::Result(id) => {
                format!(
                    "messages.{index}: unexpected `tool_use_id` found in `tool_result` blocks: \
                     {id}."
                )
            }
            Unpaired::Calls(ids) => format!(
                "messages.{index}: `tool_use` ids were found without `tool_result` blocks \
                 immediately after: {}.",
                ids.join(", ")
            ),
        })
    }

    fn write_whole(&self, completion: &Completion<'_>) -> Response<Bytes> {
        write::whole(completion)
    }

    fn write_stream(&self, completion: &Completion<'_>) -> Response<Vec<Written>> {
        match self {
            Self::Direct | Self::Vertex => write::stream(completion),
            Self::Bedrock => write::stream_in_chunks(completion),
        }
    }

    fn apply_structural_edit(
        &self,
        payload: Value,
        plan: &StructuralEdit,
        progress: &mut Progress,
    ) -> Vec<Value> {
        structure::apply(payload, plan, progress)
    }

    fn apply_oddity(&self, payload: Value, oddity: Oddity, progress: &mut Progress) -> Vec<Value> {
        match self {
            Self::Direct | Self::Vertex => oddities::apply(payload, oddity, progress),
            Self::Bedrock => vec![payload],
        }
    }

    fn binds_thinking(&self) -> bool {
        true
    }
}

impl ReplyDialect for Anthropic {
    fn view<'a>(&self, body: Node<'a>) -> ReplyView<'a> {
        read::view(body)
    }

    fn framing(&self) -> Framing {
        match self {
            Self::Direct | Self::Vertex => Framing::Sse,
            Self::Bedrock => Framing::AwsEvents,
        }
    }

    fn signal(&self, data: &[u8]) -> Signal {
        if data.starts_with(b"[DONE]") {
            return Signal::Other;
        }
        Signal::of(data, |event| {
            if event.get("type") == Some(b"\"message_stop\"") {
                Signal::Terminal
            } else if *self == Self::Bedrock && bedrock::errors::is_exception(event) {
                Signal::Error
            } else {
                Signal::Other
            }
        })
    }

    fn usage_holder<'a>(&self, data: &'a [u8]) -> Option<&'a [u8]> {
        let event = Node::parse(mentions!(data, "\"usage\"").then_some(data)?).ok()?;
        Some(event.get("message").unwrap_or(event).raw().as_bytes())
    }

    fn extra_event(&self, earlier: &[u8], _: Channel, text: &str) -> Option<String> {
        let delta = Node::parse(earlier).ok()?.get("delta")?.object();
        let mut edits = Edits::new(earlier);
        edits.set_text(delta.get("text").or(delta.get("partial_json"))?, text);
        Some(edits.apply())
    }

    fn keep_alive(&self) -> Option<&'static str> {
        (*self != Self::Bedrock).then_some("event: ping\ndata: {\"type\": \"ping\"}\n\n")
    }

    fn ends_at_error(&self) -> bool {
        *self == Self::Bedrock
    }

    fn error_event(&self, error: &ApiError<'_>) -> Vec<u8> {
        if *self == Self::Bedrock {
            return bedrock::errors::event(error);
        }
        [
            &b"event: error\ndata: "[..],
            write::error(error).body(),
            b"\n\n",
        ]
        .concat()
    }
}

fn usage_of(counts: &Counts<'_>) -> Usage {
    const INPUT: [&str; 3] = [
        "input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
    ];
    Usage {
        input: counts.sum(&INPUT),
        cached: counts.get("cache_read_input_tokens"),
        output: counts.get("output_tokens"),
    }
}
