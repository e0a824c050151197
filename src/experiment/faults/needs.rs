//! The traffic that each fault applies to.

use super::{Aim, Fault, modes};
use crate::dialect::{DialectName, Operation};
use crate::traffic::idempotency::Risk;
use crate::traffic::{Exchange, Traits, Transport};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::experiment) enum Needs {
    Anything,
    /// Also the first request to an MCP server, where clients often have no deadline.
    AnythingOrOpening,
    Model,
    /// A variant of another fault, for which the first request to each model's route is enough.
    FirstForModel,
    Chat,
    FirstChat,
    /// The first chat request, in one of the dialects that gateways and resellers offer.
    FirstGatewayChat,
    /// A chat in a dialect for which unusual forms of the reply are known.
    KnownChat,
    /// A whole reply that has a list of choices or candidates.
    Choices,
    /// The first reply of Chat Completions, if it reports its tokens.
    Usage,
    JsonAnswer,
    Stream,
    /// A stream, which is broken at several points.
    StreamPoints,
    ResponsesStream,
    ToolCalls,
    /// The model's first reply, if it calls a tool. The mock then calls all the others beside it.
    FirstCalls,
    ToolResults,
    Tool,
    /// A request to a tool that a model has asked for.
    CalledTool,
    CalledMcpTool,
    /// A request that a model has asked for, and that is not known to write.
    Lookup,
    /// A tool's reply that has a list with items, and is not known to be a write's.
    List,
    McpOpening,
    McpTool,
    Read,
    Write,
    Json,
    /// JSON that is not streamed.
    WholeJson,
    /// JSON that is not streamed, in reply to a request that is safe to send again.
    WholeRead,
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

impl Fault {
    /// `nth` says which request to its place the exchange is. MCP's own requests are mostly spared,
    /// since an error in the opening only makes a client try an older protocol.
    pub(in crate::experiment) fn applies_to(
        &self,
        exchange: &Exchange,
        traits: &Traits,
        nth: u64,
    ) -> bool {
        use DialectName::{
            Anthropic, AzureChat, AzureResponses, Gemini, OpenaiChat, OpenaiResponses,
        };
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
            Needs::FirstGatewayChat => {
                let is_offered = matches!(
                    traits.dialect,
                    Some(OpenaiChat | OpenaiResponses | Anthropic)
                );
                is_offered && is_chat && nth == 1
            }
            Needs::KnownChat => is_chat && !modes::of_odd_reply(exchange, traits).is_empty(),
            Needs::Choices => {
                let has_list = matches!(traits.dialect, Some(OpenaiChat | AzureChat | Gemini));
                has_list && !traits.is_stream
            }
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
            Needs::CalledMcpTool => operation == Operation::McpTool && traits.is_asked_by_model,
            Needs::Lookup => traits.is_asked_by_model && exchange.risk() != Risk::Writes,
            Needs::List => traits.has_items && exchange.risk() != Risk::Writes,
            Needs::McpTool => operation == Operation::McpTool,
            Needs::Read => operation.is_for_tool() && is_read,
            Needs::Write => !is_read,
            Needs::Json => is_json,
            Needs::WholeJson => is_json && !traits.is_stream,
            Needs::JsonRead => is_json && is_read,
            Needs::WholeRead => is_json && is_read && !traits.is_stream,
            Needs::FirstCalls => is_chat && traits.has_tool_calls && nth == 1,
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

    /// Why it was not tried.
    pub(in crate::experiment) fn lack(&self) -> &'static str {
        match self.needs {
            _ if self.aim == Aim::BeforeQuestion => "no conversation has a second question",
            Needs::FirstGatewayChat => "no chat in OpenAI's or Anthropic's dialect",
            Needs::KnownChat => "no chat in a dialect that has unusual forms",
            Needs::Choices => "no whole replies with a list of choices",
            Needs::Lookup => "the model calls no tool that reads over a proxy",
            Needs::List => "no tool answers with a list",
            Needs::WholeJson => "no JSON replies that are not streamed",
            Needs::WholeRead => "no read has a JSON reply that is not streamed",
            Needs::Anything | Needs::AnythingOrOpening => "no request that a toxic may touch",
            Needs::Model | Needs::FirstForModel | Needs::Chat | Needs::FirstChat => {
                "no model traffic"
            }
            Needs::Usage => "no Chat Completions that report their usage",
            Needs::ResponsesStream => "no streams of the Responses API",
            Needs::JsonAnswer => "no answers in JSON",
            Needs::CalledTool => "the model calls no tool that --tool names",
            Needs::McpOpening => "no MCP traffic",
            Needs::McpTool | Needs::CalledMcpTool => "no calls of MCP tools",
            Needs::Stream | Needs::StreamPoints => "no streams",
            Needs::ToolCalls | Needs::FirstCalls | Needs::ToolResults => "the model calls no tools",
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
