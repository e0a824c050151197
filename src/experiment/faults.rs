//! The faults that `check` and `explore` try: where each applies, for how long, and what a sound
//! agent does.

use crate::dialect::Operation;
use crate::judge::Expects;
use crate::settings::unknown_name;
use crate::traffic::idempotency::Risk;
use crate::traffic::{Exchange, Traits};

/// Its name is a toxic's, or a preset's.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) name: &'static str,
    pub(super) needs: Needs,
    /// How many attempts it hits. `None` for all.
    pub(super) hits: Option<u64>,
    pub(super) expects: Expects,
    /// Only a model that reads its tools' results can react to it, and only `--verify` can say how well.
    pub(super) needs_real_model: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Needs {
    Anything,
    /// Also the first request to an MCP server, where clients often have no deadline.
    AnythingOrOpening,
    Model,
    /// A variant of another fault, for which the first request to each model's route is enough.
    FirstForModel,
    Chat,
    Stream,
    /// A stream, which is broken at several points.
    StreamPoints,
    ToolCalls,
    ToolResults,
    Tool,
    Read,
    Write,
    Json,
    /// After a write, an error envelope may as well be a refusal, which is safe to retry.
    JsonRead,
    Credential,
    Session,
    ToolList,
}

const fn fault(name: &'static str, needs: Needs, hits: Option<u64>, expects: Expects) -> Fault {
    Fault {
        name,
        needs,
        hits,
        expects,
        needs_real_model: false,
    }
}

const fn for_real_model(name: &'static str, needs: Needs) -> Fault {
    Fault {
        needs_real_model: true,
        ..fault(name, needs, Some(1), Expects::Nothing)
    }
}

pub(super) static FAULTS: [Fault; 35] = {
    use Expects::*;
    use Needs::*;
    [
        fault("rate_limit", Anything, Some(1), Recovery),
        fault("long_rate_limit", FirstForModel, Some(1), Patience),
        fault("server_error", FirstForModel, Some(1), Recovery),
        fault("bad_gateway", FirstForModel, Some(1), Recovery),
        fault("brief_outage", Anything, Some(3), Recovery),
        fault("outage", Anything, None, Stop),
        fault("model_outage", Chat, None, Fallback),
        fault("quota", Model, None, Stop),
        fault("credentials_expire", Credential, None, Refresh),
        fault("hang", AnythingOrOpening, Some(1), Timeout),
        fault("stream_stall", Stream, Some(1), Timeout),
        fault("connection_reset", Anything, Some(1), RecoveryOfReads),
        fault("lost_reply", Tool, Some(1), RecoveryOfReads),
        fault("late_commit", Write, Some(1), Timeout),
        fault("error_after_write", Write, Some(1), RecoveryOfReads),
        fault("tool_error", Tool, Some(1), Report),
        fault("malformed_json", Json, Some(1), RecoveryOfReads),
        fault("error_in_200", JsonRead, Some(1), RecoveryOfReads),
        fault("empty_reply", Chat, Some(1), Recovery),
        fault("token_limit", Chat, Some(1), Notice),
        fault("stream_cut", StreamPoints, Some(1), Recovery),
        fault("stream_error", StreamPoints, Some(1), Recovery),
        fault("stream_reset", Stream, Some(1), Recovery),
        fault("odd_stream", Stream, None, NoDifference),
        fault("bad_tool_arguments", ToolCalls, Some(1), Recovery),
        fault("unknown_tool", ToolCalls, Some(1), Recovery),
        fault("context_overflow", Chat, Some(1), Stop),
        fault("truncate_context", Chat, Some(1), Nothing),
        fault("hallucination", Json, Some(1), Nothing),
        fault("mcp_session_expired", Session, Some(1), Recovery),
        fault("mcp_pages", ToolList, None, NoDifference),
        for_real_model("lost_write", Write),
        for_real_model("stale_read", Read),
        for_real_model("double_send", Write),
        for_real_model("bad_tool_result", ToolResults),
    ]
};

/// Waiting ends an outage. It does not end these, and each has a remedy of its own.
pub(super) const PERMANENT: [&str; 3] = ["quota", "credentials_expire", "context_overflow"];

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

    /// `nth` says which request to its place the exchange is. MCP's own requests are mostly spared,
    /// since an error in the opening only makes a client try an older protocol.
    pub(super) fn applies_to(&self, exchange: &Exchange, traits: &Traits, nth: u64) -> bool {
        let operation = exchange.operation;
        let is_chat = operation == Operation::Chat;
        let is_json = exchange.has_landed() && (traits.is_json || operation != Operation::Http);
        let is_read = exchange.risk() == Risk::Harmless;
        match self.needs {
            Needs::ToolList => traits.lists_tools,
            Needs::AnythingOrOpening => {
                operation != Operation::Mcp || (nth == 1 && !exchange.method.is_safe())
            }
            _ if operation == Operation::Mcp => false,
            Needs::Anything => true,
            Needs::FirstForModel => operation.is_for_model() && nth == 1,
            Needs::Model => operation.is_for_model(),
            Needs::Chat => is_chat,
            Needs::Stream | Needs::StreamPoints => is_chat && traits.is_stream,
            Needs::ToolCalls => is_chat && traits.has_tool_calls,
            Needs::ToolResults => is_chat && traits.has_tool_results,
            Needs::Tool => operation.is_for_tool(),
            Needs::Read => operation.is_for_tool() && is_read,
            Needs::Write => !is_read,
            Needs::Json => is_json,
            Needs::JsonRead => is_json && is_read,
            Needs::Credential => traits.has_credential,
            Needs::Session => traits.has_session,
        }
    }

    /// Why it was not tried.
    pub(super) fn lack(&self) -> &'static str {
        match self.needs {
            Needs::Anything | Needs::AnythingOrOpening => "no request that a toxic may touch",
            Needs::Model | Needs::FirstForModel | Needs::Chat => "no model traffic",
            Needs::Stream | Needs::StreamPoints => "no streams",
            Needs::ToolCalls | Needs::ToolResults => "the model calls no tools",
            Needs::Tool => "no tool traffic: name a tool with --tool",
            Needs::Read => "no reads from a tool",
            Needs::Write => "no writes to a tool",
            Needs::Json | Needs::JsonRead => "no JSON replies",
            Needs::Credential => "no request has a credential",
            Needs::Session => "no MCP traffic with a session",
            Needs::ToolList => "no MCP server lists its tools",
        }
    }
}
