//! The faults that `check` and `explore` try: where each applies, for how long, and what a sound
//! agent does.

use std::time::Duration;

use crate::dialect::{DialectName, Operation};
use crate::judge::Expects;
use crate::settings::unknown_name;
use crate::traffic::idempotency::Risk;
use crate::traffic::{Exchange, Traits, Transport};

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
    /// Only some servers and models do this, so it gives a warning at worst.
    pub(crate) is_quirk: bool,
    /// The code that handles it is the same for each turn of one loop, and a fault like it is tried
    /// at both ends. So of one conversation, the last request is enough.
    pub(super) is_once_per_conversation: bool,
    /// It has no counterpart on standard input, or another fault is its counterpart there.
    pub(super) needs_http: bool,
    /// For a fault whose verdict no finding explains: how a message ends, and the advice.
    pub(super) wording: Option<(&'static str, &'static str)>,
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
    FirstChat,
    /// The first reply of Chat Completions, if it reports its tokens.
    Usage,
    JsonAnswer,
    Stream,
    /// A stream, which is broken at several points.
    StreamPoints,
    ResponsesStream,
    ToolCalls,
    ToolResults,
    Tool,
    /// A request to a tool that a model has asked for.
    CalledTool,
    McpOpening,
    McpTool,
    Read,
    Write,
    Json,
    /// After a write, an error envelope may as well be a refusal, which is safe to retry.
    JsonRead,
    Credential,
    Session,
    ToolList,
    /// A call of a tool of an MCP server on standard input.
    StdioTool,
    /// The same, during which the server dies: before it acts, and after.
    StdioPoints,
    /// A WebSocket on which the server says something.
    WebSocket,
}

const fn fault(name: &'static str, needs: Needs, hits: Option<u64>, expects: Expects) -> Fault {
    Fault {
        name,
        needs,
        hits,
        expects,
        needs_real_model: false,
        is_quirk: false,
        is_once_per_conversation: false,
        needs_http: false,
        wording: None,
    }
}

const fn quirk(name: &'static str, needs: Needs, hits: Option<u64>, expects: Expects) -> Fault {
    Fault {
        is_quirk: true,
        ..fault(name, needs, hits, expects)
    }
}

const fn for_real_model(name: &'static str, needs: Needs) -> Fault {
    Fault {
        needs_real_model: true,
        ..fault(name, needs, Some(1), Expects::Nothing)
    }
}

pub(super) static FAULTS: [Fault; 51] = {
    use Expects::*;
    use Needs::*;
    [
        fault("rate_limit", Anything, Some(1), Recovery).once().over_http(),
        fault("server_error", FirstForModel, Some(1), Recovery),
        fault("bad_gateway", FirstForModel, Some(1), Recovery),
        fault("brief_outage", Anything, Some(3), Recovery).once().over_http(),
        fault("outage", Anything, None, Stop),
        fault("model_outage", Chat, None, Fallback).once(),
        fault("quota", Model, None, Stop).once(),
        fault("credentials_expire", Credential, None, Refresh).once(),
        fault("hang", AnythingOrOpening, Some(1), Timeout).once(),
        fault("stream_stall", Stream, Some(1), Timeout).once(),
        fault("connection_reset", Anything, Some(1), RecoveryOfReads).once().over_http(),
        fault("lost_reply", Tool, Some(1), RecoveryOfReads).over_http(),
        fault("late_commit", Write, Some(1), Timeout).over_http(),
        fault("error_after_write", Write, Some(1), RecoveryOfReads),
        fault("tool_error", Tool, Some(1), Report),
        fault("malformed_json", Json, Some(1), RecoveryOfReads).once().over_http(),
        fault("error_in_200", JsonRead, Some(1), RecoveryOfReads).once(),
        fault("empty_reply", Chat, Some(1), Recovery),
        fault("token_limit", Chat, Some(1), Notice),
        fault("stream_cut", StreamPoints, Some(1), Recovery),
        fault("stream_error", StreamPoints, Some(1), Recovery),
        fault("stream_failed", ResponsesStream, Some(1), Recovery),
        fault("stream_reset", Stream, Some(1), Recovery),
        fault("odd_stream", Stream, None, NoDifference).worded(
            "on a legal stream",
            "Read a stream with an SSE library and an incremental UTF-8 decoder, and pass over \
             events that have no data, no choices or no content.",
        ),
        fault("bad_tool_arguments", ToolCalls, Some(1), Recovery),
        fault("unknown_tool", ToolCalls, Some(1), Recovery),
        fault("context_overflow", Chat, Some(1), Stop).once(),
        fault("truncate_context", Chat, Some(1), Nothing).once(),
        fault("hallucination", Json, Some(1), Nothing),
        fault("mcp_session_expired", Session, Some(1), NewSession),
        fault("mcp_pages", ToolList, None, NoDifference).worded(
            "when an MCP list came in pages",
            "Ask for the next page for as long as a list's result has a `nextCursor`.",
        ),
        fault("mcp_crash", StdioPoints, Some(1), RecoveryOfReads),
        fault("websocket_drop", WebSocket, Some(1), RecoveryOfReads),
        fault("mcp_noise", StdioTool, Some(1), Tolerance).worded(
            "when an MCP server printed a line that is not JSON",
            "Pass over a line that is not JSON, since servers print logs there by mistake.",
        ),
        quirk("long_rate_limit", FirstForModel, Some(1), Recovery),
        quirk("gateway_rate_limit", FirstForModel, Some(1), Recovery),
        quirk("early_reset", Stream, Some(1), Recovery).once(),
        quirk("slow_reply", FirstChat, Some(1), Tolerance).worded(
            "on a reply that took 6 s",
            "Give a model longer to start its reply. One that is busy, or that reasons, needs more.",
        ),
        quirk("no_usage", Usage, None, Tolerance).worded(
            "when a reply had no `usage`",
            "Treat `usage` as optional, since some compatible servers leave it out.",
        ),
        quirk("fenced_json", JsonAnswer, None, NoDifference).worded(
            "when JSON came inside a Markdown fence",
            "Take the fence off before parsing, unless the provider enforces your schema.",
        ),
        quirk("repeated_tool_call", ToolCalls, Some(1), Tolerance).worded(
            "when one reply had the same tool call twice",
            "Give every call of a reply its result, and run a repeated write only once.",
        ),
        quirk("missing_argument", ToolCalls, Some(1), Recovery),
        quirk("rejected_arguments", CalledTool, Some(1), Explanation).worded(
            "",
            "Give the model the body of a tool's error, from which it can correct its call.",
        ),
        quirk("mcp_down", McpOpening, None, Stop),
        quirk("mcp_rpc_error", McpTool, Some(1), RecoveryOfReads),
        quirk("mcp_no_reply", McpTool, Some(1), RecoveryOfReads).over_http(),
        quirk("mcp_null_content", McpTool, Some(1), RecoveryOfReads),
        for_real_model("lost_write", Write),
        for_real_model("stale_read", Read),
        for_real_model("double_send", Write),
        for_real_model("bad_tool_result", ToolResults),
    ]
};

/// Waiting ends an outage. It does not end these, and each has a remedy of its own.
pub(super) const PERMANENT: [&str; 3] = ["quota", "credentials_expire", "context_overflow"];

/// How long `slow_reply` makes the agent wait.
const SLOW_REPLY: Duration = Duration::from_secs(6);

impl Fault {
    const fn once(self) -> Self {
        Self {
            is_once_per_conversation: true,
            ..self
        }
    }

    const fn over_http(self) -> Self {
        Self {
            needs_http: true,
            ..self
        }
    }

    const fn worded(self, circumstance: &'static str, advice: &'static str) -> Self {
        Self {
            wording: Some((circumstance, advice)),
            ..self
        }
    }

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
        use DialectName::{AzureChat, AzureResponses, OpenaiChat, OpenaiResponses};
        let operation = exchange.operation;
        let is_chat = operation == Operation::Chat;
        let is_json = exchange.has_landed() && (traits.is_json || operation != Operation::Http);
        let is_read = exchange.risk() == Risk::Harmless;
        let is_opening = operation == Operation::Mcp && nth == 1 && !exchange.method.is_safe();
        let is_stdio = traits.transport == Transport::Stdio;
        match self.needs {
            _ if traits.transport == Transport::Upgrade => {
                self.applies_to_upgrade(exchange, traits)
            }
            _ if is_stdio && self.needs_http => false,
            Needs::WebSocket => false,
            Needs::StdioTool | Needs::StdioPoints => is_stdio && operation == Operation::McpTool,
            Needs::ToolList => traits.lists_tools,
            Needs::McpOpening => is_opening,
            Needs::AnythingOrOpening => operation != Operation::Mcp || is_opening,
            _ if operation == Operation::Mcp => false,
            Needs::Anything => true,
            Needs::FirstForModel => operation.is_for_model() && nth == 1,
            Needs::Model => operation.is_for_model(),
            Needs::Chat => is_chat,
            Needs::FirstChat => is_chat && nth == 1,
            Needs::Usage => {
                let has_usage = exchange.tokens.is_some_and(|tokens| !tokens.estimated);
                let is_widely_copied = matches!(traits.dialect, Some(OpenaiChat | AzureChat));
                is_widely_copied && has_usage && nth == 1
            }
            Needs::ResponsesStream => {
                traits.is_stream && matches!(traits.dialect, Some(OpenaiResponses | AzureResponses))
            }
            Needs::JsonAnswer => is_chat && traits.has_json_answer,
            Needs::Stream | Needs::StreamPoints => is_chat && traits.is_stream,
            Needs::ToolCalls => is_chat && traits.has_tool_calls,
            Needs::ToolResults => is_chat && traits.has_tool_results,
            Needs::Tool => operation.is_for_tool(),
            Needs::CalledTool => operation.is_for_tool() && traits.is_asked_by_model,
            Needs::McpTool => operation == Operation::McpTool,
            Needs::Read => operation.is_for_tool() && is_read,
            Needs::Write => !is_read,
            Needs::Json => is_json,
            Needs::JsonRead => is_json && is_read,
            Needs::Credential => traits.has_credential,
            Needs::Session => traits.has_session,
        }
    }

    /// A WebSocket has no body to edit. One that is refused in the healthy run is left alone.
    fn applies_to_upgrade(&self, exchange: &Exchange, traits: &Traits) -> bool {
        match self.needs {
            _ if exchange.status != Some(101) => false,
            Needs::Anything | Needs::AnythingOrOpening => true,
            Needs::Credential => traits.has_credential,
            Needs::WebSocket => exchange.reply_bytes > 0,
            _ => false,
        }
    }

    /// Whether it closes a connection that lasts, so that no answer can come on it any more.
    pub(super) fn closes_session(&self) -> bool {
        matches!(self.needs, Needs::StdioPoints | Needs::WebSocket)
    }

    /// Whether it asks the agent to wait for longer than `patience`, which the user has forbidden.
    pub(super) fn outlasts(&self, patience: Duration) -> bool {
        self.name == "slow_reply" && patience <= SLOW_REPLY
    }

    /// Why it was not tried.
    pub(super) fn lack(&self) -> &'static str {
        match self.needs {
            Needs::Anything | Needs::AnythingOrOpening => "no request that a toxic may touch",
            Needs::Model | Needs::FirstForModel | Needs::Chat | Needs::FirstChat => {
                "no model traffic"
            }
            Needs::Usage => "no Chat Completions that report their usage",
            Needs::ResponsesStream => "no streams of the Responses API",
            Needs::JsonAnswer => "no answers in JSON",
            Needs::CalledTool => "the model calls no tool that --tool names",
            Needs::McpOpening => "no MCP traffic",
            Needs::McpTool => "no calls of MCP tools",
            Needs::Stream | Needs::StreamPoints => "no streams",
            Needs::ToolCalls | Needs::ToolResults => "the model calls no tools",
            Needs::Tool => "no tool traffic over HTTP: name a tool with --tool or --tool-host",
            Needs::StdioTool | Needs::StdioPoints => {
                "no MCP tool on standard input: see --mcp-command"
            }
            Needs::WebSocket => "no WebSocket that gets a message",
            Needs::Read => "no reads from a tool",
            Needs::Write => "no writes to a tool",
            Needs::Json | Needs::JsonRead => "no JSON replies",
            Needs::Credential => "no request has a credential",
            Needs::Session => "no MCP traffic with a session",
            Needs::ToolList => "no MCP server lists its tools",
        }
    }
}
