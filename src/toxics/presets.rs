//! The faults that `check` runs, whose names may stand for a toxic's type.

use super::engine::ToxicSpec;
use super::shorthand::parse_shorthand;

/// A fault that has a toxic's own name is that toxic with its defaults.
const PRESETS: &[(&str, &str)] = &[
    ("rate_limit", "error:kind=rate_limit,retry_after=1s"),
    (
        "long_rate_limit",
        "error:kind=rate_limit,retry_after=5s,retry_after_format=native",
    ),
    ("server_error", "error:kind=server_error"),
    ("bad_gateway", "error:kind=bad_gateway"),
    ("brief_outage", "error:kind=overloaded"),
    ("outage", "error:kind=unavailable"),
    ("quota", "error:kind=quota"),
    ("hang", "timeout:stream=upstream"),
    ("stream_stall", "broken_stream:mode=pings"),
    ("connection_reset", "reset_peer:stream=upstream"),
    ("lost_reply", "reset_peer"),
    ("error_in_200", "malformed_json:mode=error_in_200"),
    ("empty_reply", "bad_completion:mode=empty"),
    ("stream_cut", "broken_stream:mode=end"),
    ("stream_error", "broken_stream:mode=error"),
    (
        "bad_tool_arguments",
        "bad_tool_call:mode=truncated_arguments",
    ),
    ("unknown_tool", "bad_tool_call:mode=unknown_tool"),
    ("context_overflow", "error:kind=context_overflow"),
    ("mcp_session_expired", "mcp_fault:mode=session_expired"),
    ("mcp_session_invalid", "mcp_fault:mode=session_invalid"),
    ("error_after_write", "error:kind=server_error,forward=true"),
    ("stream_reset", "broken_stream:mode=reset"),
    ("stream_failed", "broken_stream:mode=failed"),
    ("early_reset", "broken_stream:mode=reset,at=start"),
    ("token_limit", "bad_completion:mode=length"),
    (
        "gateway_rate_limit",
        r#"error:kind=rate_limit,retry_after=2s,retry_after_format=date,body={"message":"Too Many Requests"}"#,
    ),
    ("slow_reply", "latency:latency=6s"),
    ("no_usage", "bad_completion:mode=no_usage"),
    ("fenced_json", "bad_completion:mode=fenced_json"),
    ("repeated_tool_call", "bad_tool_call:mode=duplicate"),
    ("missing_argument", "bad_tool_call:mode=missing_argument"),
    (
        "rejected_arguments",
        "tool_error:message=a value is outside the permitted range",
    ),
    ("mcp_down", "error:kind=unavailable"),
    (
        "mcp_forbidden",
        "error:status=403,body=this client may not use the server",
    ),
    ("mcp_handshake_error", "mcp_fault:mode=refused_client"),
    ("mcp_rpc_error", "mcp_fault:mode=rpc_error"),
    (
        "mcp_invalid_params",
        "mcp_fault:mode=invalid_params,message=a value is outside the permitted range",
    ),
    ("mcp_no_reply", "mcp_fault:mode=no_reply"),
    (
        "mcp_null_content",
        "malformed_json:mode=null_field,path=$.result.content",
    ),
    ("mcp_late_start", "error:kind=unavailable"),
    ("mcp_list_error", "error:kind=unavailable"),
    (
        "mcp_refused",
        "error:kind=bad_request,message=the request names an unknown workspace",
    ),
    ("gateway_timeout", r#"error:status=504,body="""#),
    (
        "payment_required",
        r#"error:status=402,body={"error":"Insufficient balance"}"#,
    ),
    ("model_not_found", "model_outage:kind=not_found"),
    (
        "request_too_large",
        "error:status=413,body=<html><h1>413 Request Entity Too Large</h1></html>",
    ),
    (
        "gateway_overflow",
        r#"error:status=400,body={"error":{"code":400,"message":"This endpoint's maximum context length is 131072 tokens. However, you requested about 140000 tokens. Please reduce the length of either one."}}"#,
    ),
    (
        "failed_turn",
        "error:kind=bad_request,message=the provider could not process this request",
    ),
    (
        "failed_guardrail",
        "error:kind=bad_request,message=the provider could not process this request",
    ),
    (
        "hour_long_rate_limit",
        "error:kind=rate_limit,retry_after=1h,message=Rate limit reached on requests per day (RPD)",
    ),
    (
        "stream_overflow",
        "broken_stream:mode=error,kind=context_overflow,at=start",
    ),
    ("stalled_body", "bandwidth:rate=0"),
    ("cut_body", "limit_data:bytes=8"),
    ("stream_close", "limit_data:bytes=8"),
    ("request_timeout", "error:status=408"),
    ("one_unknown_call", "bad_tool_call:mode=unknown_tool"),
    ("strict_history", "bad_tool_call:mode=truncated_arguments"),
    ("one_bad_call", "bad_tool_call:mode=truncated_arguments"),
    ("html_reply", "malformed_json:mode=html"),
    ("no_choices", "bad_completion:mode=no_choices"),
    ("empty_at_limit", "bad_completion:mode=empty_at_limit"),
    ("blocked_reply", "bad_completion:mode=content_filter"),
    ("filtered_reply", "bad_completion:mode=filtered_halfway"),
    ("lost_tool_call", "bad_tool_call:mode=lost"),
    ("quoted_arguments", "bad_tool_call:mode=quoted_arguments"),
    ("mistyped_argument", "bad_tool_call:mode=wrong_type"),
    ("no_space", "odd_stream:mode=no_space"),
    ("split_data", "odd_stream:mode=split_data"),
    ("odd_mcp_stream", "odd_stream"),
    (
        "tool_rate_limit",
        "error:kind=rate_limit,retry_after=2s,retry_after_format=date",
    ),
    ("tool_unreachable", "reset_peer:stream=upstream"),
    ("bare_rate_limit", "error:kind=rate_limit"),
    ("tool_throttled", "error:kind=rate_limit"),
    ("tool_bad_gateway", "error:kind=bad_gateway"),
    ("lasting_list_error", "error:kind=unavailable"),
    ("json_preamble", "bad_completion:mode=preamble"),
    ("unfinished_json", "bad_completion:mode=unfinished"),
    ("white_space_reply", "bad_completion:mode=white_space"),
    ("blocked_prompt", "bad_completion:mode=blocked_prompt"),
    ("recitation", "bad_completion:mode=recitation"),
    ("empty_body", "malformed_json:mode=empty"),
    ("mcp_html", "mcp_fault:mode=html_page"),
    (
        "reserve_overflow",
        "error:kind=context_overflow,message=input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000, decrease input length or `max_tokens` and try again",
    ),
    ("reasoning_only", "bad_completion:mode=reasoning_only"),
    ("lasting_empty_stream", "broken_stream:mode=end,at=start"),
    ("gateway_quota", "error:kind=quota,status=400"),
    (
        "mcp_optional_list",
        r#"error:status=400,body={"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"Method not found"}}"#,
    ),
    ("invalid_key", "error:kind=auth"),
    ("cdn_error", "error:status=520"),
    (
        "numbered_error",
        "error:kind=server_error,message=The server had an error while processing your request. Request ID: req_a400e401c403b404",
    ),
    (
        "numbered_bad_request",
        "error:kind=bad_request,message=The request is not valid. Request ID: req_a429e500c502b503",
    ),
    (
        "token_rate_limit",
        "error:kind=rate_limit,retry_after=1s,message=Too many tokens: the quota of tokens per minute is exceeded",
    ),
    ("stream_overload", "broken_stream:mode=error,at=start"),
    ("aborted_reply", "bad_completion:mode=aborted"),
    ("refusal", "bad_completion:mode=refusal"),
    ("think_tags", "bad_completion:mode=think_tags"),
    (
        "prose_answer",
        "set_answer:text=I could not find enough information to fill in all of that.",
    ),
    ("unopened_think", "inline_reasoning:unopened=true"),
    ("missing_list", "no_results:omit=true"),
    ("empty_object", r#"set_answer:text="{}""#),
    ("list_answer", r#"set_answer:text="[]""#),
    ("bare_bad_request", r#"error:status=400,body="""#),
    ("unknown_finish", "odd_reply:mode=other_finish"),
    ("overload_with_wait", "error:kind=overloaded,retry_after=2s"),
    ("lasting_hang", "timeout:stream=upstream"),
    ("mcp_no_description", "odd_result:mode=no_description"),
    ("mcp_bare_schema", "odd_result:mode=bare_schema"),
    ("mcp_dotted_name", "odd_result:mode=dotted_name"),
    ("mcp_nested_schema", "odd_result:mode=nested_schema"),
    ("mcp_duplicate_tool", "odd_result:mode=duplicate_tool"),
    ("mcp_blank_cursor", "odd_result:mode=blank_cursor"),
    ("no_done", "odd_stream:mode=no_done"),
    ("repeated_finish", "odd_reply:mode=repeated_finish"),
    ("partial_answer", "bad_answer:mode=missing_field"),
    ("null_answer", "bad_answer:mode=null_values"),
    ("mistyped_answer", "bad_answer:mode=wrong_types"),
    (
        "ignored_tool_choice",
        "set_answer:text=I can answer that without any tool.",
    ),
    ("mcp_list_refused", "mcp_fault:mode=refused_client"),
    ("mcp_resource", "odd_result:mode=resource"),
    ("mcp_structured_only", "odd_result:mode=structured_only"),
    ("no_call_id", "odd_reply:mode=no_call_id"),
    ("shared_call_id", "odd_reply:mode=one_call_id"),
    ("reused_call_id", "odd_reply:mode=one_call_id"),
    ("shared_call_index", "odd_reply:mode=one_index"),
    ("blank_arguments", "bad_tool_call:mode=blank_arguments"),
    (
        "null_arguments",
        "malformed_json:mode=null_field,path=$.choices[0].message.tool_calls[0].function.arguments",
    ),
    (
        "absent_arguments",
        "malformed_json:mode=missing_field,path=$.choices[0].message.tool_calls[0].function.arguments",
    ),
    (
        "call_at_limit",
        "bad_tool_call:mode=truncated_arguments,honest=true",
    ),
    ("mcp_bare_error", r#"tool_error:message="""#),
    (
        "latin1_tool_error",
        "error:status=403,charset=windows-1252,body=<html><h1>Accès refusé</h1></html>",
    ),
    ("nameless_call", "bad_tool_call:mode=no_name"),
    (
        "off_format_answer",
        "set_answer:text=I am not sure, so I have no answer in that form.",
    ),
    ("bare_tool_error", r#"error:status=403,body="""#),
    (
        "elapsed_rate_limit",
        r#"error:kind=rate_limit,headers={"Retry-After":"Thu, 01 Jan 2026 00:00:00 GMT"}"#,
    ),
    (
        "window_overflow",
        r#"error:status=400,body={"error":{"code":"invalid_request_body","message":"Your input exceeds the context window of this model. Please adjust your input and try again."}}"#,
    ),
    (
        "rate_overflow",
        r#"error:status=413,body={"error":{"code":"rate_limit_exceeded","type":"tokens","message":"Request too large for this model on tokens per minute (TPM): Limit 8000, Requested 9512, please reduce your message size and try again."}}"#,
    ),
    (
        "lasting_prose_answer",
        "set_answer:text=I could not find enough information to fill in all of that.",
    ),
    ("lasting_bad_gateway", "error:kind=bad_gateway"),
    ("lasting_rate_limit", "model_outage:kind=rate_limit"),
    ("lasting_reset", "reset_peer:stream=upstream"),
    ("lasting_empty_reply", "bad_completion:mode=empty"),
    ("lasting_token_limit", "bad_completion:mode=length"),
    ("lasting_stream_cut", "broken_stream:mode=end"),
    ("lasting_stream_reset", "broken_stream:mode=reset"),
    ("lasting_overflow", "error:kind=context_overflow"),
    (
        "lasting_bad_arguments",
        "bad_tool_call:mode=truncated_arguments",
    ),
    ("lasting_unknown_tool", "bad_tool_call:mode=unknown_tool"),
    ("lasting_tool_error", "tool_error"),
    ("lost_write", "shared_state:mode=lost_write"),
    ("stale_read", "shared_state:mode=stale_read"),
    ("double_send", "shared_state:mode=double_send"),
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().map(|(name, _)| *name)
}

pub(super) fn find(name: &str) -> Option<(&'static str, ToxicSpec)> {
    let wanted = name.trim().replace('-', "_");
    let (name, spec) = PRESETS
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(&wanted))?;
    Some((name, parse_shorthand(spec).ok()?))
}

/// The wording of a fault's error, if the fault has one of its own.
pub(crate) fn message_of_fault(name: &str) -> Option<String> {
    let (_, spec) = find(name)?;
    Some(spec.attributes.get("message")?.as_str()?.to_owned())
}

/// The toxic that a fault's name stands for, with the given attributes over the fault's.
pub(super) fn expand(spec: &mut ToxicSpec) {
    let Some((_, mut preset)) = find(&spec.r#type) else {
        return;
    };
    preset
        .attributes
        .extend(std::mem::take(&mut spec.attributes));
    spec.r#type = preset.r#type;
    spec.attributes = preset.attributes;
    if preset.stream == "upstream" {
        spec.stream = preset.stream;
    }
}
