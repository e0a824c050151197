//! The faults that `check` and `explore` try: where each applies, for how long, and what a sound
//! agent does.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::baseline::Baseline;
use super::context::Experiment;
use super::trial::{Probe, Setup};
use crate::dialect::Operation;
use crate::judge::{Expects, IntendedFault, SdkBug};
use crate::settings::{self, unknown_name};
use crate::toxics::ToxicSpec;
use crate::traffic::idempotency::Risk;
use crate::traffic::{Exchange, Matcher, Traits};

/// Its name is a toxic's, or a preset's.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) name: &'static str,
    pub(super) needs: Needs,
    /// How many attempts it hits. `None` for all.
    pub(super) hits: Option<u64>,
    pub(super) expects: Expects,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Needs {
    Anything,
    Model,
    Chat,
    Stream,
    ToolCalls,
    Tool,
    Json,
    /// After a write, an error envelope may as well be a refusal, which is safe to retry.
    JsonRead,
    Session,
}

const fn fault(name: &'static str, needs: Needs, hits: Option<u64>, expects: Expects) -> Fault {
    Fault {
        name,
        needs,
        hits,
        expects,
    }
}

pub(super) static FAULTS: [Fault; 20] = {
    use Expects::*;
    use Needs::*;
    [
        fault("rate_limit", Anything, Some(1), Recovery),
        fault("brief_outage", Anything, Some(3), Recovery),
        fault("outage", Anything, None, Stop),
        fault("quota", Model, None, Stop),
        fault("hang", Anything, Some(1), Timeout),
        fault("stream_stall", Stream, Some(1), Timeout),
        fault("connection_reset", Anything, Some(1), RecoveryOfReads),
        fault("lost_reply", Tool, Some(1), RecoveryOfReads),
        fault("malformed_json", Json, Some(1), RecoveryOfReads),
        fault("error_in_200", JsonRead, Some(1), RecoveryOfReads),
        fault("empty_reply", Chat, Some(1), Recovery),
        fault("stream_cut", Stream, Some(1), Recovery),
        fault("stream_error", Stream, Some(1), Recovery),
        fault("odd_stream", Stream, None, NoDifference),
        fault("bad_tool_arguments", ToolCalls, Some(1), Recovery),
        fault("unknown_tool", ToolCalls, Some(1), Recovery),
        fault("context_overflow", Chat, Some(1), Stop),
        fault("truncate_context", Chat, Some(1), Nothing),
        fault("hallucination", Json, Some(1), Nothing),
        fault("mcp_session_expired", Session, Some(1), Recovery),
    ]
};

/// The legal but unusual streams that are tried, each with the SDK that is known to choke on it.
const ODD_STREAMS: [(&str, Option<SdkBug>); 6] = [
    ("split", None),
    ("comments", None),
    ("crlf", None),
    (
        "control_fields",
        Some(SdkBug {
            client: "OpenAI/Python",
            message: "OpenAI's Python SDK cannot read a block that has only `retry:` or `id:`",
        }),
    ),
    ("empty_chunks", None),
    ("coalesce", None),
];

pub(super) fn odd_modes() -> [&'static str; 6] {
    ODD_STREAMS.map(|(mode, _)| mode)
}

impl Fault {
    pub(crate) fn named(name: &str) -> Result<&'static Self, String> {
        let wanted = name.trim().replace('-', "_");
        let names = FAULTS.each_ref().map(|fault| fault.name);
        FAULTS
            .iter()
            .find(|fault| fault.name.eq_ignore_ascii_case(&wanted))
            .ok_or_else(|| unknown_name("fault", name, &names))
    }

    /// Those of `only`, or all if it is empty, less those of `skip`.
    pub(crate) fn select(only: &[&Self], skip: &[&Self]) -> Vec<&'static Self> {
        let is_in =
            |list: &[&Self], fault: &Self| list.iter().any(|other| other.name == fault.name);
        FAULTS
            .iter()
            .filter(|fault| (only.is_empty() || is_in(only, fault)) && !is_in(skip, fault))
            .collect()
    }

    /// MCP's own requests are spared, since a fault in the opening only makes a client try an older
    /// protocol.
    pub(super) fn applies_to(&self, exchange: &Exchange, traits: &Traits) -> bool {
        let operation = exchange.operation;
        let is_chat = exchange.operation == Operation::Chat;
        let is_json = exchange.has_landed() && (traits.is_json || operation != Operation::Http);
        operation != Operation::Mcp
            && match self.needs {
                Needs::Anything => true,
                Needs::Model => operation.is_for_model(),
                Needs::Chat => is_chat,
                Needs::Stream => is_chat && traits.is_stream,
                Needs::ToolCalls => is_chat && traits.has_tool_calls,
                Needs::Tool => !operation.is_for_model(),
                Needs::Json => is_json,
                Needs::JsonRead => is_json && exchange.risk() == Risk::Harmless,
                Needs::Session => traits.has_session,
            }
    }

    /// Why it was not tried.
    pub(super) fn lack(&self) -> &'static str {
        match self.needs {
            Needs::Anything => "no request that a toxic may touch",
            Needs::Model | Needs::Chat => "no model traffic",
            Needs::Stream => "no streams",
            Needs::ToolCalls => "the model calls no tools",
            Needs::Tool => "no tool traffic: name a tool with --tool",
            Needs::Json | Needs::JsonRead => "no JSON replies",
            Needs::Session => "no MCP traffic with a session",
        }
    }
}

/// One fault at one request.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub(crate) struct PlannedFault {
    pub(crate) fault: String,
    /// For `odd_stream`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) mode: Option<String>,
    pub(crate) proxy: Arc<str>,
    pub(crate) route: Arc<str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tool: Option<String>,
    /// Which request to that route is the first to be hit, from 1.
    pub(crate) nth: u64,
    /// `None` for all from there on.
    pub(crate) hits: Option<u64>,
}

impl PlannedFault {
    pub(super) fn at(fault: &Fault, exchange: &Exchange, nth: u64) -> Self {
        let proxy = exchange.proxy.clone();
        let route = exchange.route.clone();
        let tool = exchange.tool.clone();
        Self {
            fault: fault.name.to_owned(),
            mode: None,
            proxy,
            route,
            tool,
            nth,
            hits: fault.hits,
        }
    }

    pub(super) fn expects(&self) -> Expects {
        Fault::named(&self.fault).map_or(Expects::Nothing, |fault| fault.expects)
    }

    pub(super) fn is_at(&self, other: &Self) -> bool {
        (&self.proxy, &self.route, &self.tool) == (&other.proxy, &other.route, &other.tool)
    }

    /// Of the toxic, where it is the one at `index` of a trial's.
    pub(super) fn name(&self, index: usize) -> String {
        if index == 0 {
            self.fault.clone()
        } else {
            format!("{}_{}", self.fault, index + 1)
        }
    }

    /// What the judge needs to know of the fault, where it is the one at `index` of a trial's.
    pub(super) fn intention(&self, index: usize) -> IntendedFault<'_> {
        let variant = self.mode.as_deref().unwrap_or_default();
        let odd_stream = ODD_STREAMS.iter().find(|(mode, _)| *mode == variant);
        IntendedFault {
            toxic: self.name(index),
            route: &self.route,
            expects: self.expects(),
            variant,
            sdk_bug: odd_stream.and_then(|(_, bug)| *bug),
        }
    }

    fn toxic(&self, index: usize) -> Option<ToxicSpec> {
        let attributes = self
            .mode
            .as_ref()
            .map_or(json!({}), |mode| json!({"mode": mode}));
        let when = json!({"after": self.nth.saturating_sub(1), "first": self.hits});
        let toxic: ToxicSpec = settings::read(&json!({
            "name": self.name(index),
            "type": self.fault,
            "attributes": attributes,
            "when": when,
        }))
        .ok()?;
        Some(ToxicSpec {
            r#match: Matcher::for_route(&self.proxy, &self.route, self.tool.as_deref()),
            ..toxic
        })
    }
}

/// The trial of these faults.
pub(super) fn setup(
    experiment: &Experiment,
    baseline: &Baseline,
    number: u64,
    plan: &[PlannedFault],
) -> Setup {
    let names: Vec<_> = plan.iter().map(|planned| planned.fault.as_str()).collect();
    let is_permanent = plan
        .iter()
        .any(|planned| planned.hits.is_none() && planned.expects() == Expects::Stop);
    Setup {
        toxics: plan
            .iter()
            .enumerate()
            .filter_map(|(index, planned)| planned.toxic(index))
            .collect(),
        healthy: Some(baseline.healthy.clone()),
        probe: Some(Probe {
            is_permanent,
            healthy_ms: baseline.duration.as_millis() as u64,
        }),
        ..experiment.setup(number, format!("{number}-{}", names.join("+")))
    }
}
