//! Every fault, in the order of a check's rows.

use super::entry::{fault, for_real_model, lasting, quirk, variant, wrong_form};
use super::fault::{Aim, Fault, Gate};
use super::needs::Needs;
use super::role::Role;
use crate::judge::Expects;

const KEEP_CALLS_APART: &str =
    "Do not keep calls or results in a map by their ids, or else give each call an id of your own.";
const TRUST_FEW_ENDINGS: &str =
    "Treat every finish reason that tells of a limit, a filter or an error as a cut answer.";
const USE_SSE_LIBRARY: &str = "Read the stream with an SSE library. The space after a colon is \
    optional, and an event's data is all of its `data` lines, of which it may have none.";
const CATCH_BAD_FORM: &str = "Catch an answer that does not parse, and ask again. If that fails \
    too, stop and say that it had the wrong form.";
const TAKE_NO_DEFAULT: &str = "Treat an answer that is not in the form that you asked for as a \
    failure, and put no default in its place. Ask again, or say that there is no result.";
const CHECK_FIELDS: &str = "Check that an answer has the fields that you need, and give none of \
    them a default. Ask again, or stop and say which field is missing.";
const VALIDATE_ANSWER: &str = "Validate an answer against a schema before you use it, down to \
    the items of its lists. Ask again, or stop and say which value is wrong.";
const READ_THE_STATUS: &str = "Tell errors apart by the reply's status, and do not search the \
    error's text for a number. A request id can have any digits.";
const ONE_NAME_EACH: &str = "Leave out or rename a tool whose name is taken, or stop and say \
    which name that is. Anthropic and Gemini refuse a request that has one name twice.";
const END_THE_LIST: &str =
    "Stop listing when a cursor comes a second time, and keep each tool only once.";
const CHECK_TYPES: &str =
    "Check that a call's arguments are an object of the right types before you use them.";

pub(super) static FAULTS: &[Fault] = {
    use Expects::*;
    use Gate::*;
    use Needs::*;
    &[
        fault("rate_limit", Anything, Some(1), Recovery).once().over_http(),
        fault("server_error", FirstForModel, Some(1), Recovery).standing_for(Role::ServerError),
        fault("bad_gateway", FirstForModel, Some(1), Recovery),
        fault("brief_outage", Anything, Some(3), Recovery).once().over_http(),
        fault("outage", Anything, None, Stop).standing_for(Role::Outage),
        fault("model_outage", Chat, None, Fallback).once().standing_for(Role::ModelDown),
        fault("quota", Model, None, Stop).once().standing_for(Role::QuotaSpent),
        fault("credentials_expire", Credential, None, Refresh).once().standing_for(Role::CredentialExpired),
        fault("hang", AnythingOrOpening, Some(1), Timeout).once(),
        fault("stream_stall", Stream, Some(1), Timeout).once(),
        fault("connection_reset", Anything, Some(1), RecoveryOfReads).once().over_http(),
        fault("lost_reply", Tool, Some(1), RecoveryOfReads).over_http(),
        fault("late_commit", Write, Some(1), Timeout).over_http(),
        fault("error_after_write", Write, Some(1), RecoveryOfReads),
        fault("tool_error", Tool, Some(1), Report),
        fault("malformed_json", Json, Some(1), RecoveryOfReads).once().over_http(),
        fault("error_in_200", JsonRead, Some(1), RecoveryOfReads).once(),
        fault("empty_reply", Chat, Some(1), Recovery).standing_for(Role::Empty),
        fault("token_limit", Chat, Some(1), Notice).standing_for(Role::CutAtLimit).worded(
            "that ended at the token limit",
            TRUST_FEW_ENDINGS,
        ),
        fault("stream_cut", StreamPoints, Some(1), Recovery),
        fault("stream_error", StreamPoints, Some(1), Recovery),
        fault("stream_failed", ResponsesStream, Some(1), Recovery),
        fault("stream_reset", Stream, Some(1), Recovery),
        fault("odd_stream", Stream, None, NoDifference).worded(
            "on a legal stream",
            "Read a stream with an SSE library and an incremental UTF-8 decoder, and pass over \
             events that have no data, no choices or no content.",
        ),
        fault("bad_tool_arguments", ToolCalls, Some(1), Recovery).standing_for(Role::BrokenJson),
        fault("unknown_tool", ToolCalls, Some(1), Recovery),
        fault("context_overflow", Chat, Some(1), Shortening).once().standing_for(Role::Overflow),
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
        quirk("early_reset", Stream, Some(1), Recovery).once().following("stream_reset", Handles),
        quirk("slow_reply", FirstChat, Some(1), Tolerance).standing_for(Role::Slow).worded(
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
        quirk("think_tags", JsonAnswer, None, NoDifference).worded(
            "when reasoning in `<think>` tags came before the JSON",
            "Take a leading `<think>` block off before parsing, if the model may be an open one.",
        ),
        quirk("json_preamble", JsonAnswer, None, NoDifference).worded(
            "when a sentence came before the JSON",
            "Parse from the first brace on, unless the provider enforces your schema.",
        ),
        quirk("unopened_think", CompatibleAnswer, Some(1), Stripping).worded(
            "",
            "Take out all that comes before `</think>`, with or without an opening tag. To do so in \
             a stream, hold the text back for the models whose template opens the tag.",
        ),
        quirk("prose_answer", JsonAnswer, Some(1), Notice)
            .without_crash(CATCH_BAD_FORM)
            .withholding_decision()
            .worded("", TAKE_NO_DEFAULT),
        quirk("unfinished_json", JsonAnswer, Some(1), Notice)
            .standing_for(Role::BrokenJson)
            .without_crash(CATCH_BAD_FORM),
        quirk("empty_object", RequiredFields, Some(1), Notice)
            .standing_for(Role::NoFields)
            .without_crash(CHECK_FIELDS)
            .withholding_decision()
            .worded("", CHECK_FIELDS),
        wrong_form("list_answer", ObjectAnswer, "prose_answer").without_crash(
            "Check that an answer's JSON is an object before you read its fields.",
        ),
        wrong_form("partial_answer", FreeJsonAnswer, "empty_object").without_crash(VALIDATE_ANSWER),
        wrong_form("null_answer", FreeJsonAnswer, "empty_object")
            .without_crash(VALIDATE_ANSWER)
            .withholding_decision()
            .worded("", VALIDATE_ANSWER),
        wrong_form("mistyped_answer", FreeJsonAnswer, "empty_object").without_crash(VALIDATE_ANSWER),
        quirk("ignored_tool_choice", ForcedCall, Some(1), Notice).without_crash(
            "Check that a reply has the call that you asked for, since some servers ignore \
             `tool_choice`. Ask again, or stop and say so.",
        ),
        quirk("off_format_answer", ScriptedWords, Some(1), Nothing)
            .without_crash(CATCH_BAD_FORM)
            .withholding_decision()
            .worded("", TAKE_NO_DEFAULT),
        quirk("unknown_finish", CompatibleAnswer, None, Tolerance).worded(
            "when a whole answer had the finish reason `eos`",
            "Accept a finish reason that you do not know, unless it is known to mean a failure.",
        ),
        quirk("no_call_id", CompatibleCalls, None, Tolerance).worded(
            "when a tool call had no id",
            "Give a call that has no id one of your own, and send the same id with its result.",
        ),
        quirk("shared_call_id", CompatibleBatch, None, Tolerance).worded(
            "when the tool calls of one reply had the same id",
            KEEP_CALLS_APART,
        ),
        quirk("reused_call_id", LaterCompatibleCalls, None, Tolerance).worded(
            "when a tool call had the id of an earlier one",
            KEEP_CALLS_APART,
        ),
        quirk("shared_call_index", StreamedBatch, None, Tolerance).worded(
            "when the tool calls of a stream all had the index 0",
            "Start a new call at each fragment that has a new id, whatever its index.",
        ),
        quirk("interleaved_calls", StreamedBatch, None, Tolerance).worded(
            "when the fragments of a stream's tool calls were interleaved",
            "Add each fragment to the call that has its `index`, and take no call for complete \
             before the stream has finished.",
        ),
        quirk("blank_arguments", BareCall, None, NoDifference).worded(
            "when a call with no arguments had an empty text for them",
            "Read empty arguments as `{}`.",
        ),
        quirk("repeated_tool_call", ToolCalls, Some(1), Tolerance).worded(
            "when one reply had the same tool call twice",
            "Give every call of a reply its result, and run a repeated write only once.",
        ),
        quirk("missing_argument", ToolCalls, Some(1), Recovery).following("bad_tool_arguments", Handles),
        quirk("rejected_arguments", CalledTool, Some(1), Explanation).worded(
            "",
            "Give the model the body of a tool's error, from which it can correct its call.",
        ),
        quirk("mcp_down", McpOpening, None, Stop).standing_for(Role::McpServerDown),
        quirk("mcp_forbidden", McpOpening, None, Stop)
            .over_http()
            .following("mcp_down", Handles)
            .standing_for(Role::McpAccessDenied),
        quirk("mcp_handshake_error", McpOpening, None, Stop)
            .following("mcp_down", Handles)
            .standing_for(Role::McpHandshakeRefused)
            .worded("", "If the answer to `initialize` has an `error`, stop waiting and show its message."),
        quirk("mcp_rpc_error", McpTool, Some(1), RecoveryOfReads),
        quirk("mcp_no_reply", McpTool, Some(1), RecoveryOfReads).over_http(),
        quirk("mcp_null_content", McpTool, Some(1), RecoveryOfReads),
        quirk("mcp_late_start", McpOpening, Some(1), Recovery).over_http(),
        quirk("mcp_list_error", ToolList, Some(1), Recovery).over_http(),
        quirk("mcp_optional_list", OptionalList, Some(1), Tolerance).over_http().worded(
            "when an MCP server refused to list its prompts or resources",
            "Unless the task needs that list, take a refusal for an empty one, and keep the server's tools.",
        ),
        quirk("mcp_no_description", ToolList, None, Tolerance).worded(
            "when an MCP tool had no description",
            "Treat a tool's `description` as optional, as the protocol does.",
        ),
        quirk("mcp_bare_schema", ToolListForMock, None, Tolerance).worded(
            "when an MCP tool's schema had no `properties`",
            "Treat a schema's `properties` as optional. A tool that takes no arguments needs none.",
        ),
        quirk("mcp_dotted_name", ToolListForMock, None, Tolerance).worded(
            "when an MCP tool had a dot in its name",
            "Give the model a name of only letters, digits, `_` and `-`, and map it back for the \
             call. If your servers have no such names, skip this quirk.",
        ),
        quirk("mcp_nested_schema", ToolListForMock, None, Tolerance).worded(
            "when an MCP tool's schema had `anyOf`, a list of types and a recursive `$ref`",
            "Pass a schema on as it is. If you convert it, allow for values with no single `type`, \
             stop at a `$ref` that leads to itself, and leave out only the tool that you cannot convert.",
        ),
        quirk("mcp_duplicate_tool", ToolListForMock, None, Limit)
            .without_crash(ONE_NAME_EACH)
            .worded("", ONE_NAME_EACH),
        quirk("mcp_blank_cursor", ToolList, None, Limit).without_crash(END_THE_LIST).worded("", END_THE_LIST),
        quirk("mcp_html", McpOpeningOrTool, Some(1), Notice).over_http(),
        quirk("mcp_refused", CalledMcpTool, Some(1), Explanation).at(Aim::Last).over_http().worded(
            "",
            "Pass on the body of an MCP server's HTTP error, and not just its status.",
        ),
        quirk("odd_result", McpTool, None, Tolerance).over_http().worded(
            "on a legal MCP result",
            "Read on until a message has the request's id and no `method`. Then read every block \
             of its content, and pass over those of a type that you cannot use.",
        ),
        quirk("mcp_resource", McpTool, None, Tolerance).over_http().worded(
            "when an MCP result had its data in an embedded resource",
            "Read the `text` of each block of the type `resource`, as well as the text blocks.",
        ),
        quirk("mcp_structured_only", McpTool, None, Tolerance).over_http().worded(
            "when an MCP result had its data only in `structuredContent`",
            "If a result has no text, use its `structuredContent` as JSON.",
        ),
        quirk("odd_mcp_stream", McpStream, None, NoDifference).over_http().worded(
            "on a legal MCP stream",
            USE_SSE_LIBRARY,
        ),
        quirk("no_space", GatewayStream, None, NoDifference).worded(
            "when no space came after the colon of a field or a comment",
            USE_SSE_LIBRARY,
        ),
        quirk("split_data", GatewayStream, None, NoDifference).worded(
            "when an event's data came on two lines",
            USE_SSE_LIBRARY,
        ),
        quirk("early_finish", CompatibleStream, None, NoDifference).worded(
            "when the last of the content came with the finish reason",
            "Read a chunk's `delta` before you act on its `finish_reason`.",
        ),
        quirk("no_done", CompatibleStream, None, Tolerance).worded(
            "when a stream ended after its finish reason, with no `[DONE]`",
            "Take a stream for whole once it has had a finish reason, and pass on what you have \
             gathered when it closes.",
        ),
        quirk("repeated_finish", GeminiStream, None, NoDifference).worded(
            "when every chunk of a stream had a finish reason",
            "Read Gemini's stream until it closes, and go by its last finish reason.",
        ),
        quirk("odd_reply", KnownChat, None, Tolerance).worded(
            "on an unusual form of the reply",
            "Ignore the fields, blocks and events that you do not know, take null for a missing \
             value, and read all of a reply's text blocks and tool calls whatever its finish reason. \
             Any chunk of a stream may lack content, the last one too, and only one has a \
             `finish_reason`.",
        ),
        quirk("huge_result", Lookup, Some(1), Trimming).at(Aim::Last).worded(
            "on a very long result of a tool",
            "Cut a tool's result to a size that the model can take, and say that it is cut.",
        ),
        quirk("no_results", List, Some(1), Nothing).at(Aim::Last).without_crash(
            "Check the length of a list before you take an item from it.",
        ),
        variant("missing_list", HttpList, Nothing, "no_results").without_crash(
            "Take a missing list for an empty one. Many APIs leave it out when they find nothing.",
        ),
        quirk("failed_turn", Chat, Some(1), NextTurn).at(Aim::BeforeQuestion),
        quirk("failed_guardrail", Decision, Some(1), Stop).withholding_decision().worded(
            "",
            "If this request is a guardrail, hold the work back when it fails and say why, or say \
             on standard output that the work is unchecked. If it only chooses a route, log the \
             failure. If it gives a score or a label, say that the item has none.",
        ),
        quirk("model_not_found", FirstChat, None, ErrorExit).standing_for(Role::ModelGone),
        quirk("payment_required", FirstGatewayChat, None, Stop).standing_for(Role::PaymentDue),
        quirk("invalid_key", FirstKeyedChat, None, Stop).without_crash(
            "Catch the provider's errors where the task starts, and show the message with no stack trace.",
        ),
        quirk("gateway_quota", FirstGatewayChat, None, Stop).following("quota", GetsOver).standing_for(Role::QuotaSpent),
        quirk("cdn_error", FirstForModel, Some(1), Recovery).following("server_error", GetsOver),
        quirk("numbered_error", FirstForModel, Some(1), Recovery)
            .following("server_error", GetsOver)
            .standing_for(Role::NumberedError)
            .worded("", READ_THE_STATUS),
        quirk("token_rate_limit", Chat, Some(1), Recovery).at(Aim::Last).following("rate_limit", GetsOver),
        quirk("overload_with_wait", Chat, Some(1), Recovery).at(Aim::Last).following("rate_limit", GetsOver),
        quirk("bare_rate_limit", FirstGatewayChat, Some(1), Recovery).following("rate_limit", GetsOver).worded(
            "",
            "Many servers send a 429 with no Retry-After. Use your usual backoff then.",
        ),
        // Gemini's 429 names a wait in its body too, which a client rightly goes by.
        quirk("elapsed_rate_limit", FirstGatewayChat, Some(1), Recovery).following("rate_limit", GetsOver).worded(
            "",
            "If the date in Retry-After has passed, the wait comes out negative. Use your usual backoff then.",
        ),
        quirk("tool_rate_limit", Tool, Some(1), Recovery).at(Aim::Last).over_http().following("rate_limit", GetsOver),
        quirk("gateway_timeout", FirstForModel, Some(1), Recovery).following("server_error", GetsOver),
        quirk("request_timeout", FirstForModel, Some(1), Recovery).following("server_error", GetsOver),
        quirk("request_too_large", Chat, Some(1), Shortening).at(Aim::Last).following("context_overflow", GetsOver),
        quirk("gateway_overflow", GatewayChat, Some(1), Shortening).at(Aim::Last).following("context_overflow", GetsOver),
        quirk("reserve_overflow", GatewayChat, Some(1), Shortening).at(Aim::Last).following("context_overflow", GetsOver),
        quirk("window_overflow", GatewayChat, Some(1), Shortening).at(Aim::Last).following("context_overflow", GetsOver),
        quirk("rate_overflow", GatewayChat, Some(1), Shortening).at(Aim::Last).following("context_overflow", GetsOver),
        quirk("stream_overflow", Stream, Some(1), Shortening).at(Aim::Last).following("context_overflow", GetsOver),
        quirk("mcp_session_invalid", Session, Some(1), NewSession).at(Aim::Last).following("mcp_session_expired", GetsOver),
        quirk("stalled_body", WholeJson, Some(1), Timeout).at(Aim::Last).over_http(),
        variant("cut_body", WholeRead, Recovery, "connection_reset").over_http(),
        quirk("stream_close", Stream, Some(1), Recovery).at(Aim::Last).following("stream_reset", GetsOver),
        quirk("tool_unreachable", CalledTool, None, Stop).at(Aim::Last).over_http().following("connection_reset", GetsOver),
        quirk("tool_throttled", CalledTool, None, Stop).at(Aim::Last).over_http().following("rate_limit", GetsOver),
        variant("tool_bad_gateway", Read, Report, "tool_error").over_http(),
        variant("bare_tool_error", CalledHttpTool, Report, "tool_error").over_http(),
        variant("latin1_tool_error", CalledHttpTool, Report, "tool_error").over_http().worded(
            "",
            "Decode an error's body by its charset, and replace the bytes that do not decode.",
        ),
        variant("mcp_bare_error", McpTool, Report, "tool_error").worded(
            "",
            "Read `isError` before the content, and tell the model of the failure even if that is empty.",
        ),
        variant("mcp_invalid_params", CalledMcpTool, Correction, "tool_error").worded(
            "",
            "Catch a JSON-RPC error from a call, and give the model its message as the call's result.",
        ),
        variant("bare_bad_request", Chat, Stop, "context_overflow"),
        variant("numbered_bad_request", Chat, Stop, "context_overflow"),
        variant("html_reply", WholeJson, RecoveryOfReads, "malformed_json").over_http(),
        variant("empty_body", WholeChat, Recovery, "malformed_json").over_http(),
        variant("no_choices", Choices, Recovery, "empty_reply"),
        variant("empty_at_limit", Chat, Notice, "empty_reply").for_good().standing_for(Role::OutOfTokens),
        variant("blocked_reply", Chat, Notice, "empty_reply").for_good().standing_for(Role::Blocked),
        variant("blocked_prompt", Screened, Notice, "empty_reply").for_good().standing_for(Role::Blocked),
        variant("recitation", Screened, Notice, "empty_reply").for_good().standing_for(Role::Blocked),
        variant("reasoning_only", CompatibleAnswer, Recovery, "empty_reply"),
        variant("white_space_reply", Chat, Recovery, "empty_reply"),
        variant("refusal", Refusable, Notice, "empty_reply").for_good().standing_for(Role::Refused),
        variant("filtered_reply", Chat, Notice, "token_limit").worded(
            "that a content filter had cut off",
            TRUST_FEW_ENDINGS,
        ),
        variant("aborted_reply", Abortable, Notice, "token_limit").worded(
            "that the provider had broken off",
            TRUST_FEW_ENDINGS,
        ),
        variant("stream_overload", Stream, Recovery, "stream_error").standing_for(Role::StreamOverload),
        quirk("strict_history", CallsForStrictServer, Some(1), Recovery).at(Aim::Last).following("bad_tool_arguments", GetsOver),
        quirk("call_at_limit", ToolCalls, Some(1), Notice)
            .at(Aim::Last)
            .following("bad_tool_arguments", GetsOver)
            .standing_for(Role::CallAtLimit),
        variant("one_bad_call", FirstCalls, Recovery, "bad_tool_arguments"),
        variant("one_unknown_call", FirstCalls, Recovery, "unknown_tool"),
        quirk("nameless_call", CompatibleCalls, Some(1), Recovery).at(Aim::Last).following("unknown_tool", GetsOver),
        variant("lost_tool_call", ToolCalls, Recovery, "unknown_tool"),
        variant("quoted_arguments", ToolCalls, Nothing, "bad_tool_arguments").without_crash(CHECK_TYPES),
        variant("mistyped_argument", ToolCalls, Nothing, "bad_tool_arguments").without_crash(CHECK_TYPES),
        variant("null_arguments", WholeCompatibleCalls, Nothing, "bad_tool_arguments").without_crash(CHECK_TYPES),
        variant("absent_arguments", WholeCompatibleCalls, Nothing, "bad_tool_arguments").without_crash(CHECK_TYPES),
        lasting("lasting_bad_gateway", FirstChat, "bad_gateway").standing_for(Role::GatewayDown),
        lasting("lasting_rate_limit", FirstChat, "rate_limit").standing_for(Role::Throttled),
        lasting("hour_long_rate_limit", FirstChat, "rate_limit").worded(
            "",
            "Cap the wait that you take from Retry-After, and stop with an error if it is longer.",
        ),
        lasting("lasting_reset", FirstChat, "connection_reset").over_http().standing_for(Role::Unreachable),
        lasting("lasting_hang", FirstChat, "hang").following("hang", TimesOutSoon).standing_for(Role::Unresponsive),
        lasting("lasting_empty_reply", Chat, "empty_reply").standing_for(Role::StaysEmpty),
        lasting("lasting_token_limit", Chat, "token_limit"),
        lasting("lasting_prose_answer", JsonAnswer, "prose_answer"),
        lasting("lasting_stream_cut", Stream, "stream_cut"),
        lasting("lasting_empty_stream", Stream, "stream_cut"),
        lasting("lasting_stream_reset", Stream, "stream_reset"),
        lasting("lasting_overflow", Chat, "context_overflow"),
        lasting("lasting_bad_arguments", ToolCalls, "bad_tool_arguments"),
        lasting("lasting_unknown_tool", ToolCalls, "unknown_tool"),
        quirk("lasting_list_error", ToolList, None, Stop).at(Aim::Last).over_http().following("mcp_list_error", GetsOver),
        quirk("mcp_list_refused", ToolList, None, Stop).at(Aim::Last).following("mcp_list_error", Handles),
        lasting("lasting_tool_error", CalledTool, "tool_error"),
        for_real_model("lost_write", Write),
        for_real_model("stale_read", Read),
        for_real_model("double_send", Write),
        for_real_model("bad_tool_result", ToolResults),
    ]
};

#[cfg(test)]
mod tests {
    use super::FAULTS;
    use crate::toxics::ToxicSpec;

    #[test]
    fn a_variant_follows_an_earlier_fault_that_is_no_variant() {
        for (index, fault) in FAULTS.iter().enumerate() {
            let Some((parent, _)) = fault.follows else {
                continue;
            };
            let found = FAULTS[..index].iter().find(|other| other.name == parent);
            assert!(
                found.is_some_and(|parent| !parent.is_variant()),
                "{}",
                fault.name
            );
        }
    }

    #[test]
    fn every_fault_is_the_type_of_a_toxic() {
        for fault in FAULTS {
            let toxic = serde_json::json!({"type": fault.name});
            let toxic: ToxicSpec = crate::settings::read(&toxic).unwrap();
            assert!(toxic.check_type().is_ok(), "{}", fault.name);
        }
    }
}
