//! Finds a toxic by its `type`, and builds it from its attributes.

use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

use super::engine::{Action, Direction, Toxic};
use super::{http, llm, mcp, one_of, wire};
use crate::settings::{self, Invalid, unknown_name};
use crate::traffic::Inside;

/// Every toxic, by its `type`.
pub(super) const REGISTRY: &[Entry] = &[
    Entry::of::<llm::bad_answer::BadAnswer>("bad_answer"),
    Entry::of::<llm::bad_completion::BadCompletion>("bad_completion"),
    Entry::of::<llm::bad_tool_call::BadToolCall>("bad_tool_call"),
    Entry::of::<llm::bad_tool_result::BadToolResult>("bad_tool_result"),
    Entry::of::<wire::bandwidth::Bandwidth>("bandwidth"),
    Entry::of::<llm::broken_stream::BrokenStream>("broken_stream"),
    Entry::of::<llm::corrupt_context::CorruptContext>("corrupt_context"),
    Entry::of::<http::credentials_expire::CredentialsExpire>("credentials_expire"),
    Entry::of::<http::error::Error>("error"),
    Entry::of::<llm::hallucination::Hallucination>("hallucination"),
    Entry::of::<http::huge_result::HugeResult>("huge_result"),
    Entry::of::<llm::interleaved_calls::InterleavedCalls>("interleaved_calls"),
    Entry::of::<http::late_commit::LateCommit>("late_commit"),
    Entry::of::<wire::latency::Latency>("latency"),
    Entry::of::<wire::limit_data::LimitData>("limit_data"),
    Entry::of::<wire::limit_time::LimitTime>("limit_time"),
    Entry::of::<http::malformed_json::MalformedJson>("malformed_json"),
    Entry::of::<mcp::mcp_crash::McpCrash>("mcp_crash"),
    Entry::of::<mcp::mcp_fault::McpFault>("mcp_fault"),
    Entry::of::<mcp::mcp_noise::McpNoise>("mcp_noise"),
    Entry::of::<mcp::mcp_pages::McpPages>("mcp_pages"),
    Entry::of::<llm::model_outage::ModelOutage>("model_outage"),
    Entry::of::<http::no_results::NoResults>("no_results"),
    Entry::of::<wire::noop::Noop>("noop"),
    Entry::of::<llm::odd_reply::OddReply>("odd_reply"),
    Entry::of::<mcp::odd_result::OddResult>("odd_result"),
    Entry::of::<llm::odd_stream::OddStream>("odd_stream"),
    Entry::of::<llm::early_finish::EarlyFinish>("early_finish"),
    Entry::of::<one_of::OneOf>("one_of"),
    Entry::of::<wire::packet_loss::PacketLoss>("packet_loss"),
    Entry::of::<http::patch::Patch>("patch"),
    Entry::of::<wire::reset_peer::ResetPeer>("reset_peer"),
    Entry::of::<llm::inline_reasoning::InlineReasoning>("inline_reasoning"),
    Entry::of::<llm::set_answer::SetAnswer>("set_answer"),
    Entry::of::<http::shared_state::SharedState>("shared_state"),
    Entry::of::<wire::slicer::Slicer>("slicer"),
    Entry::of::<wire::slow_close::SlowClose>("slow_close"),
    Entry::of::<llm::slow_stream::SlowStream>("slow_stream"),
    Entry::of::<wire::timeout::Timeout>("timeout"),
    Entry::of::<http::tool_error::ToolError>("tool_error"),
    Entry::of::<llm::truncate_context::TruncateContext>("truncate_context"),
    Entry::of::<http::usage_limit::UsageLimit>("usage_limit"),
    Entry::of::<wire::websocket_drop::WebsocketDrop>("websocket_drop"),
];

/// The registry's own copy of a type's name.
pub(crate) fn type_named(name: &str) -> Option<&'static str> {
    Entry::find(name).ok().map(|entry| entry.name)
}

pub(super) struct Entry {
    pub(super) name: &'static str,
    pub(super) classic: bool,
    pub(super) build: Build,
    pub(super) schema: fn(&mut SchemaGenerator) -> Schema,
}

pub(super) struct Built {
    pub(super) action: Action,
    /// With their defaults filled in.
    pub(super) attributes: Value,
    pub(super) inside: Option<Inside>,
}

/// Unknown keys go into the list, if there is one.
type Build = fn(&Value, Direction, Option<&mut Vec<Invalid>>) -> Result<Built, Invalid>;

impl Entry {
    pub(super) const fn of<T: Toxic>(name: &'static str) -> Self {
        let schema = SchemaGenerator::subschema_for::<T>;
        Self {
            name,
            classic: T::CLASSIC,
            build: build::<T>,
            schema,
        }
    }

    pub(super) fn find(name: &str) -> Result<&'static Self, Invalid> {
        let wanted = name.trim().replace('-', "_");
        REGISTRY
            .iter()
            .find(|entry| entry.name.eq_ignore_ascii_case(&wanted))
            .ok_or_else(|| {
                let names: Vec<_> = REGISTRY
                    .iter()
                    .map(|entry| entry.name)
                    .chain(super::presets::names())
                    .collect();
                Invalid::new(unknown_name("toxic type", name, &names)).at("type")
            })
    }
}

fn build<T: Toxic>(
    attributes: &Value,
    direction: Direction,
    ignored: Option<&mut Vec<Invalid>>,
) -> Result<Built, Invalid> {
    let toxic: T = match ignored {
        Some(ignored) => settings::read_tolerantly(attributes, ignored)?,
        None => settings::read(attributes)?,
    };
    let complete = serde_json::to_value(&toxic).map_err(|error| error.to_string())?;
    Ok(Built {
        inside: toxic.inside(),
        action: toxic.build_for(direction)?,
        attributes: complete,
    })
}
