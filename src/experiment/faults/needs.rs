//! The traffic that each fault applies to.

use http::Method;

use super::modes;
use crate::dialect::{DialectName, Ending, Operation};
use crate::traffic::idempotency::Risk;
use crate::traffic::{Exchange, Traits, Transport};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::experiment) enum Needs {
    Anything,
    /// Also the first request to an MCP server and its list of tools, where clients often have no deadline.
    AnythingOrOpening,
    Model,
    /// A variant of another fault, for which the first request to each model's route is enough.
    FirstForModel,
    Chat,
    FirstChat,
    FirstKeyedChat,
    /// A chat that is not streamed.
    WholeChat,
    /// A chat in a dialect that gives a refusal a field of its own.
    Refusable,
    /// A chat in a dialect that has a finish reason for a reply that the provider broke off.
    Abortable,
    /// A chat in a dialect whose successful reply can say that the prompt was refused, or that the
    /// answer recites a source.
    Screened,
    /// A chat request in one of the dialects that gateways and resellers offer.
    GatewayChat,
    FirstGatewayChat,
    /// A chat in a dialect for which unusual forms of the reply are known.
    KnownChat,
    /// A whole reply that has a list of choices or candidates.
    Choices,
    /// The first reply of Chat Completions, if it reports its tokens.
    Usage,
    JsonAnswer,
    /// The same, unless its schema makes every field optional.
    RequiredFields,
    /// An answer in JSON that is an object, and not a list.
    ObjectAnswer,
    /// An answer in JSON for which the request gives no schema, so that no server enforces one.
    FreeJsonAnswer,
    /// A tool call that the request has left the model no choice about.
    ForcedCall,
    /// An answer that has a flag, or a choice or a score that its request asks for.
    Decision,
    /// An answer that is not JSON. Only one that the user has scripted is likely to have a format.
    ScriptedWords,
    Stream,
    /// A stream, which is broken at several points.
    StreamPoints,
    ResponsesStream,
    GeminiStream,
    /// A stream of an API that other servers copy, and whose events they spell in their own ways.
    GatewayStream,
    McpStream,
    ToolCalls,
    /// The model's first reply, if it calls a tool. The mock then calls all the others beside it.
    FirstCalls,
    /// Tool calls in a dialect that other servers copy. The mock then parses the arguments of the
    /// calls in each history, as some of those servers do.
    CallsForStrictServer,
    /// A call of a tool that takes no arguments.
    BareCall,
    /// An answer in words in Chat Completions, which many other servers copy, each in its own way.
    CompatibleAnswer,
    CompatibleStream,
    /// Tool calls in that dialect.
    CompatibleCalls,
    WholeCompatibleCalls,
    /// Tool calls in that dialect, after the results of earlier calls.
    LaterCompatibleCalls,
    /// As `FirstCalls`, in that dialect.
    CompatibleBatch,
    StreamedBatch,
    ToolResults,
    Tool,
    /// A request to a tool that a model has asked for.
    CalledTool,
    /// The same, if it is not an MCP call.
    CalledHttpTool,
    /// The same, if it is.
    CalledMcpTool,
    /// A request that a model has asked for, or that gets a list, and that is not known to write.
    Lookup,
    /// A tool's reply that has a list with items, and is not known to be a write's.
    List,
    /// The same, if it is not an MCP call.
    HttpList,
    McpOpening,
    McpOpeningOrTool,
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
    /// The same, which gains a tool that a real provider may refuse.
    ToolListForMock,
    /// A request for an MCP server's prompts or resources.
    OptionalList,
    /// A call of a tool of an MCP server on standard input.
    StdioTool,
    /// The same, during which the server dies: before it acts, and after.
    StdioPoints,
    /// A WebSocket on which the server says something.
    WebSocket,
}

impl Needs {
    /// `nth` says which request to its place the exchange is. MCP's own requests are mostly spared,
    /// since an error in the opening only makes a client try an older protocol.
    pub(super) fn is_met_by(self, exchange: &Exchange, traits: &Traits, nth: u64) -> bool {
        use DialectName::{
            Anthropic, AzureChat, AzureResponses, Gemini, OpenaiChat, OpenaiResponses,
        };
        let operation = exchange.operation;
        let is_chat = operation == Operation::Chat;
        let is_gateway_chat = is_chat
            && matches!(
                traits.dialect,
                Some(OpenaiChat | OpenaiResponses | Anthropic)
            );
        let is_compatible = is_chat && traits.dialect == Some(OpenaiChat);
        let has_compatible_calls = is_compatible && traits.has_tool_calls;
        let is_json = exchange.has_landed() && (traits.is_json || operation != Operation::Http);
        let is_read = exchange.risk() == Risk::Harmless;
        let is_first_of_mcp = operation == Operation::Mcp && nth == 1 && !exchange.method.is_safe();
        // The DELETE that ends a session is the first request of its route too.
        let is_opening = is_first_of_mcp && exchange.method == Method::POST;
        let is_stdio = traits.transport == Transport::Stdio;
        let can_end_in = |ending| {
            let model = traits.dialect.and_then(|name| name.dialect().model());
            is_chat && model.is_some_and(|model| model.can_end_in(ending))
        };
        match self {
            _ if traits.transport == Transport::Upgrade => self.is_met_by_upgrade(exchange, traits),
            Self::WebSocket => false,
            Self::StdioTool | Self::StdioPoints => is_stdio && operation == Operation::McpTool,
            Self::OptionalList => traits.lists_extras,
            Self::ToolList | Self::ToolListForMock => traits.lists_tools,
            Self::McpOpening => is_opening,
            Self::McpOpeningOrTool => is_opening || operation == Operation::McpTool,
            Self::AnythingOrOpening => {
                operation != Operation::Mcp || is_first_of_mcp || traits.lists_tools
            }
            _ if operation == Operation::Mcp => false,
            Self::Anything => true,
            Self::FirstForModel => operation.is_for_model() && nth == 1,
            Self::Model => operation.is_for_model(),
            Self::Chat => is_chat,
            Self::WholeChat => is_chat && !traits.is_stream,
            Self::FirstChat => is_chat && nth == 1,
            Self::FirstKeyedChat => is_chat && nth == 1 && traits.has_credential,
            Self::Refusable => matches!(
                traits.dialect,
                Some(OpenaiChat | AzureChat | OpenaiResponses | AzureResponses)
            ),
            Self::Abortable => can_end_in(Ending::Abort),
            Self::Screened => can_end_in(Ending::BlockedPrompt),
            Self::CallsForStrictServer => {
                traits.has_tool_calls
                    && matches!(traits.dialect, Some(OpenaiChat | OpenaiResponses))
            }
            Self::BareCall => is_chat && traits.has_bare_call,
            Self::CompatibleAnswer => is_compatible && !traits.has_tool_calls,
            Self::CompatibleStream => is_compatible && traits.is_stream,
            Self::CompatibleCalls => has_compatible_calls,
            Self::WholeCompatibleCalls => has_compatible_calls && !traits.is_stream,
            Self::LaterCompatibleCalls => has_compatible_calls && traits.has_tool_results,
            Self::CompatibleBatch => has_compatible_calls && nth == 1,
            Self::StreamedBatch => has_compatible_calls && nth == 1 && traits.is_stream,
            Self::GatewayChat => is_gateway_chat,
            Self::FirstGatewayChat => is_gateway_chat && nth == 1,
            Self::KnownChat => is_chat && !modes::of_odd_reply(exchange, traits).is_empty(),
            Self::Choices => {
                let has_list = matches!(traits.dialect, Some(OpenaiChat | AzureChat | Gemini));
                has_list && !traits.is_stream
            }
            Self::Usage => {
                let has_usage = exchange.tokens.is_some_and(|tokens| !tokens.estimated);
                let is_widely_copied = matches!(traits.dialect, Some(OpenaiChat | AzureChat));
                is_widely_copied && has_usage && nth == 1
            }
            Self::ResponsesStream => {
                traits.is_stream && matches!(traits.dialect, Some(OpenaiResponses | AzureResponses))
            }
            Self::GeminiStream => is_chat && traits.is_stream && traits.dialect == Some(Gemini),
            Self::GatewayStream => is_gateway_chat && traits.is_stream,
            Self::McpStream => operation == Operation::McpTool && traits.is_stream,
            Self::JsonAnswer => is_chat && traits.has_json_answer,
            Self::ObjectAnswer => is_chat && traits.has_object_answer,
            Self::FreeJsonAnswer => is_chat && traits.has_json_answer && !traits.has_answer_schema,
            Self::ForcedCall => is_chat && traits.forces_call && traits.has_tool_calls,
            Self::Decision => traits.opposite_answer.is_some(),
            Self::ScriptedWords => is_chat && !traits.has_tool_calls && !traits.has_json_answer,
            Self::RequiredFields => {
                is_chat && traits.has_json_answer && !traits.allows_empty_object
            }
            Self::Stream | Self::StreamPoints => is_chat && traits.is_stream,
            Self::ToolCalls => is_chat && traits.has_tool_calls,
            Self::ToolResults => is_chat && traits.has_tool_results,
            Self::Tool => operation.is_for_tool(),
            Self::CalledTool => operation.is_for_tool() && traits.is_asked_by_model,
            Self::CalledHttpTool => operation == Operation::Http && traits.is_asked_by_model,
            Self::CalledMcpTool => operation == Operation::McpTool && traits.is_asked_by_model,
            Self::Lookup => {
                (traits.is_asked_by_model || traits.has_items) && exchange.risk() != Risk::Writes
            }
            Self::List => traits.has_items && exchange.risk() != Risk::Writes,
            Self::HttpList => {
                operation == Operation::Http && Self::List.is_met_by(exchange, traits, nth)
            }
            Self::McpTool => operation == Operation::McpTool,
            Self::Read => operation.is_for_tool() && is_read,
            Self::Write => !is_read,
            Self::Json => is_json,
            Self::WholeJson => is_json && !traits.is_stream,
            Self::JsonRead => is_json && is_read,
            Self::WholeRead => is_json && is_read && !traits.is_stream,
            Self::FirstCalls => is_chat && traits.has_tool_calls && nth == 1,
            Self::Credential => traits.has_credential,
            Self::Session => traits.has_session,
        }
    }

    /// Whether the mock has to call all of the agent's tools in one reply.
    pub(in crate::experiment) fn is_for_batch(self) -> bool {
        matches!(
            self,
            Self::FirstCalls | Self::CompatibleBatch | Self::StreamedBatch
        )
    }

    /// Whether the fault changes the form of an answer in JSON.
    pub(in crate::experiment) fn is_for_json_answer(self) -> bool {
        matches!(
            self,
            Self::JsonAnswer | Self::RequiredFields | Self::ObjectAnswer | Self::FreeJsonAnswer
        )
    }

    /// Whether the fault leaves a history in a form that the real provider never wrote.
    pub(super) fn is_for_odd_history(self) -> bool {
        matches!(
            self,
            Self::KnownChat
                | Self::BareCall
                | Self::CompatibleCalls
                | Self::WholeCompatibleCalls
                | Self::LaterCompatibleCalls
        )
    }

    /// A WebSocket has no body to edit. One that is refused in the healthy run is left alone.
    fn is_met_by_upgrade(self, exchange: &Exchange, traits: &Traits) -> bool {
        match self {
            _ if exchange.status != Some(101) => false,
            Self::Anything | Self::AnythingOrOpening => true,
            Self::Credential => traits.has_credential,
            Self::WebSocket => exchange.reply_bytes > 0,
            _ => false,
        }
    }

    /// What a run lacks in which no exchange meets this need.
    pub(super) fn lack(self) -> &'static str {
        match self {
            Self::GatewayChat | Self::FirstGatewayChat => {
                "no chat in OpenAI's or Anthropic's dialect"
            }
            Self::WholeChat => "no chat that is not streamed",
            Self::FirstKeyedChat => "no chat that has a credential",
            Self::Refusable => "no chat in a dialect that has a field for a refusal",
            Self::Abortable => "no chat in a dialect that has such a finish reason",
            Self::CallsForStrictServer => "no tool calls in OpenAI's dialects",
            Self::BareCall => "the model calls no tool that takes no arguments",
            Self::CompatibleAnswer => "no answers in Chat Completions",
            Self::CompatibleStream => "no streams of Chat Completions",
            Self::CompatibleCalls | Self::CompatibleBatch => "no tool calls in Chat Completions",
            Self::WholeCompatibleCalls => "no tool calls in Chat Completions that are not streamed",
            Self::LaterCompatibleCalls => "no second round of tool calls in Chat Completions",
            Self::StreamedBatch => "no tool calls in streams of Chat Completions",
            Self::KnownChat => "no chat in a dialect that has unusual forms",
            Self::Choices => "no whole replies with a list of choices",
            Self::Lookup => "no tool that reads is called by the model, or answers with a list",
            Self::List => "no tool answers with a list",
            Self::HttpList => "no HTTP tool answers with a list",
            Self::WholeJson => "no JSON replies that are not streamed",
            Self::WholeRead => "no read has a JSON reply that is not streamed",
            Self::Anything | Self::AnythingOrOpening => "no request that a toxic may touch",
            Self::Model | Self::FirstForModel | Self::Chat | Self::FirstChat => "no model traffic",
            Self::Usage => "no Chat Completions that report their usage",
            Self::ResponsesStream => "no streams of the Responses API",
            Self::GatewayStream => "no streams in OpenAI's or Anthropic's dialect",
            Self::McpStream => "no MCP tool answers with a stream",
            Self::JsonAnswer => "no answers in JSON",
            Self::ObjectAnswer => "no answer is a JSON object",
            Self::FreeJsonAnswer => "no answers in JSON that have no schema",
            Self::ForcedCall => "no request forces a tool call",
            Self::GeminiStream => "no streams in Gemini's dialect",
            Self::Decision => "no answer is a flag, or a choice or a score that its prompt names",
            Self::ScriptedWords => "no answers in words",
            Self::RequiredFields => "no answers in JSON that need a field",
            Self::CalledTool => "the model calls no tool that --tool names",
            Self::CalledHttpTool => "the model calls no HTTP tool that --tool names",
            Self::Screened => "no chat in Gemini's dialect",
            Self::McpOpening | Self::McpOpeningOrTool => "no MCP traffic",
            Self::McpTool | Self::CalledMcpTool => "no calls of MCP tools",
            Self::Stream | Self::StreamPoints => "no streams",
            Self::ToolCalls | Self::FirstCalls | Self::ToolResults => "the model calls no tools",
            Self::Tool => "no tool traffic over HTTP: name a tool with --tool or --tool-host",
            Self::StdioTool | Self::StdioPoints => {
                "no MCP tool on standard input: see --mcp-command"
            }
            Self::WebSocket => "no WebSocket that gets a message",
            Self::Read => "no reads from a tool",
            Self::Write => "no writes to a tool",
            Self::Json | Self::JsonRead => "no JSON replies",
            Self::Credential => "no request has a credential",
            Self::Session => "no MCP traffic with a session",
            Self::OptionalList => "no MCP server lists its prompts or resources",
            Self::ToolList | Self::ToolListForMock => "no MCP server lists its tools",
        }
    }
}
