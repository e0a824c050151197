# What each SDK gives under each toxic: `same` as with none, the fields that differ, the exception, or a skip's reason.
# A cell is an SDK and a form, such as `node-openai-streamed`. `ask` and the order of look-up are in test_matrix.py.
# A TypeError or an AttributeError means that the SDK passed the damage on, and the code that reads the reply tripped.

"noop":
  gives:
    "*": same
"error:kind=unavailable":
  gives:
    "*": InternalServerError
    anthropic: ServiceUnavailableError
    gemini: ServerError
    ollama: ResponseError
    mcp: MCPError -32603
"error:kind=rate_limit":
  gives:
    "*": RateLimitError
    gemini: ClientError
    ollama: ResponseError
    mcp: MCPError -32000
"error:kind=quota":
  gives:
    "*": RateLimitError
    anthropic: BadRequestError
    gemini: ClientError
    ollama: ResponseError
    mcp: MCPError -32000
"error:kind=overloaded":
  gives:
    "*": InternalServerError
    anthropic: OverloadedError
    gemini: ServerError
    ollama: ResponseError
    mcp: MCPError -32603
"error:kind=server_error":
  gives:
    "*": InternalServerError
    gemini: ServerError
    ollama: ResponseError
    mcp: MCPError -32603
"error:kind=bad_gateway":
  gives:
    "*": InternalServerError
    gemini: ServerError
    ollama: ResponseError
    mcp: MCPError -32603
"error:kind=gateway_timeout":
  gives:
    "*": InternalServerError
    anthropic: GatewayTimeoutError
    gemini: ServerError
    ollama: ResponseError
    mcp: MCPError -32603
"error:kind=auth":
  gives:
    "*": AuthenticationError
    gemini: ClientError
    ollama: ResponseError
    mcp: MCPError -32000
"error:kind=forbidden":
  gives:
    "*": PermissionDeniedError
    gemini: ClientError
    ollama: ResponseError
    mcp: MCPError -32000
"error:kind=not_found":
  gives:
    "*": NotFoundError
    gemini: ClientError
    ollama: ResponseError
    mcp: SessionNotFoundError -32600
    mcp-whole: MCPError -32600
"error:kind=conflict":
  gives:
    "*": ConflictError
    gemini: ClientError
    ollama: ResponseError
    mcp: MCPError -32000
"error:kind=context_overflow":
  gives:
    "*": BadRequestError
    gemini: ClientError
    ollama: ResponseError
    mcp: MCPError -32600
"error:kind=content_filter":
  gives:
    "*": BadRequestError
    gemini: ClientError
    ollama: ResponseError
    mcp: MCPError -32000
"error:kind=bad_request":
  gives:
    "*": BadRequestError
    gemini: ClientError
    ollama: ResponseError
    mcp: MCPError -32600
"latency:latency=5":
  gives:
    "*": same
"bandwidth:rate=5000":
  gives:
    "*": same
"slicer:average_size=7":
  gives:
    "*": same
"slow_close:delay=5":
  gives:
    "*": same
"limit_time:time=20s":
  gives:
    "*": skip nothing_to_change
"limit_data:bytes=20":
  gives:
    "*": APIConnectionError
    gemini ollama: RemoteProtocolError
    mcp: ConnectionClosedError -32000
    node-openai node-responses: TypeError
    node-openai-streamed node-responses-streamed: OpenAIError
"packet_loss:loss_rate=1":
  gives:
    "*": APIConnectionError
    streamed: AssertionError
    gemini ollama: RemoteProtocolError
    mcp: ConnectionClosedError -32000
    responses-streamed: RuntimeError
    gemini-streamed ollama-streamed: IndexError
    node-openai node-responses: TypeError
    node-openai-streamed node-responses-streamed: OpenAIError
    node-anthropic-streamed: AnthropicError
"reset_peer":
  gives:
    "*": APIConnectionError
    gemini ollama: ReadError
    mcp: ConnectionClosedError -32000
"timeout:timeout=5":
  gives:
    "*": APIConnectionError
    gemini ollama: RemoteProtocolError
    mcp: ConnectionClosedError -32000
"timeout:timeout=0":
  timeout: 1
  gives:
    "*": APITimeoutError
    gemini ollama: ReadTimeout
    mcp: RequestTimeoutError -32001
    node-openai node-responses node-anthropic: APIConnectionTimeoutError
"malformed_json:mode=truncated":
  gives:
    "*": JSONDecodeError
    mcp: MCPError -32700
    gemini-streamed: UnknownApiResponseError
    node-openai node-responses node-anthropic: SyntaxError
    node-openai-streamed node-responses-streamed: OpenAIError
    node-anthropic-streamed: AnthropicError
"malformed_json:mode=syntax":
  gives:
    "*": JSONDecodeError
    mcp: MCPError -32700
    gemini-streamed: UnknownApiResponseError
    node-openai node-responses node-anthropic: SyntaxError
    node-openai-streamed node-responses-streamed: OpenAIError
    node-anthropic-streamed: AnthropicError
"malformed_json:mode=empty":
  gives:
    "*": JSONDecodeError
    gemini node-openai node-responses node-anthropic-whole: TypeError
    mcp: ConnectionClosedError -32000
    anthropic-streamed: {text: r 4417 costs 19.90 € in Zürich. It is paid.}
    gemini-streamed: UnknownApiResponseError
    mcp-whole: MCPError -32700
    node-openai-streamed node-responses-streamed: OpenAIError
"malformed_json:mode=html":
  gives:
    "* gemini ollama": JSONDecodeError
    whole: AttributeError
    mcp: MCPError -32700
    gemini-streamed: UnknownApiResponseError
    mcp-whole: MCPError -32600
    node-openai node-responses node-anthropic: TypeError
    node-openai-streamed node-responses-streamed: OpenAIError
    node-anthropic-streamed: AnthropicError
"malformed_json:mode=error_in_200":
  gives:
    "*": TypeError
    streamed node-anthropic-streamed: APIError
    ollama: ValidationError
    mcp: MCPError -32603
    anthropic-streamed: APIStatusError
    gemini-streamed: ServerError
    ollama-streamed: ResponseError
"malformed_json:mode=missing_field":
  gives:
    "*": TypeError
    ollama: ValidationError
    mcp: MCPError -32700
    anthropic-streamed: AttributeError
    node-openai-streamed: OpenAIError
    node-responses-streamed: same
    node-anthropic-streamed: AnthropicError
"malformed_json:mode=null_field":
  gives:
    "*": TypeError
    ollama: ValidationError
    mcp: MCPError -32700
    anthropic-streamed: AttributeError
    node-openai-streamed: OpenAIError
    node-responses-streamed: same
    node-anthropic-streamed: AnthropicError
"malformed_json:mode=wrong_type":
  gives:
    "* node-openai node-anthropic node-responses-whole": TypeError
    anthropic gemini responses-whole: AttributeError
    ollama: ValidationError
    mcp: MCPError -32700
    openai-whole: ValueError
    node-openai-streamed node-anthropic-streamed: {text: r 4417 costs 19.90 € in Zürich. It is paid.}
    node-responses-streamed: same
"malformed_json:mode=partial":
  gives:
    "* ollama": skip nothing_to_change
    whole: {text: ''}
    openai: {text: r 4417 costs 19.90 € in Zürich. It is paid.}
    gemini: IndexError
    mcp: {text: '', copies_agree: false}
    openai-whole: ValueError
    node-openai-whole: TypeError
"patch:replace.regex=Orde,replace.text=Offe":
  gives:
    "*": {text: Offer 4417 costs 19.90 € in Zürich. It is paid.}
    mcp: skip nothing_to_change
"usage_limit:context_tokens=5":
  gives:
    "*": BadRequestError
    gemini: ClientError
    ollama: ResponseError
    mcp: same
"shared_state:mode=stale_read":
  gives:
    "*": skip nothing_to_change
"shared_state:mode=lost_write":
  gives:
    "* gemini": TypeError
    streamed: AssertionError
    ollama: ValidationError
    mcp: {text: '{}'}
    responses-streamed: RuntimeError
    node-openai-streamed node-responses-streamed: OpenAIError
    node-anthropic-streamed: AnthropicError
"shared_state:mode=double_send":
  gives:
    "*": same
"broken_stream:mode=end":
  gives:
    "*": skip not_stream
    streamed: {text: Order 44, input_tokens: null, reason: null}
    responses-streamed: RuntimeError
    anthropic-streamed gemini-streamed: {text: Order 44, reason: null}
    mcp-streamed: ConnectionClosedError -32000
    node-openai-streamed: OpenAIError
    node-responses-streamed: {text: Order 44, input_tokens: null, reason: in_progress}
    node-anthropic-streamed: AnthropicError
"broken_stream:mode=reset":
  gives:
    "*": skip not_stream
    streamed: APIConnectionError
    gemini-streamed ollama-streamed: ReadError
    mcp-streamed: ConnectionClosedError -32000
    node-openai-streamed node-responses-streamed: OpenAIError
"broken_stream:mode=error":
  gives:
    "*": skip not_stream
    streamed node-anthropic-streamed: APIError
    anthropic-streamed: APIStatusError
    gemini-streamed: ServerError
    ollama-streamed: ResponseError
    mcp-streamed: MCPError -32603
"broken_stream:mode=failed":
  gives:
    "*": skip not_stream
    streamed: skip not_in_dialect
    responses-streamed: RuntimeError
    node-responses-streamed: {text: "", input_tokens: null, reason: failed}
"broken_stream:mode=drop":
  gives:
    "*": skip not_stream
    streamed: {text: Order 44osts 19.90 € in Zürich. It is paid.}
    responses-streamed: AssertionError
    mcp-streamed: ConnectionClosedError -32000
    node-responses-streamed: same
"broken_stream:mode=duplicate":
  gives:
    "*": skip not_stream
    streamed: {text: Order 4417 c17 costs 19.90 € in Zürich. It is paid.}
    responses-streamed: AssertionError
    mcp-streamed node-responses-streamed: same
"broken_stream:mode=swap":
  gives:
    "*": skip not_stream
    streamed: {text: Order 44osts17 c 19.90 € in Zürich. It is paid.}
    responses-streamed: AssertionError
    mcp-streamed: skip nothing_to_change
    node-responses-streamed: same
"broken_stream:mode=stall,duration=20ms":
  gives:
    "*": skip not_stream
    streamed: same
"broken_stream:mode=pings,duration=20ms":
  gives:
    "*": skip not_stream
    streamed: same
    gemini-streamed ollama-streamed: skip not_in_dialect
"broken_stream:at=tool_arguments":
  ask: tools
  gives:
    "*": skip not_stream
    streamed: JSONDecodeError
    responses-streamed: RuntimeError
    anthropic-streamed: {calls: [[pay, {}]], reason: null}
    gemini-streamed ollama-streamed: IndexError
    mcp-streamed: skip nothing_to_change
    node-openai-streamed: OpenAIError
    node-responses-streamed: SyntaxError
    node-anthropic-streamed: AnthropicError
"slow_stream:first_token=20ms":
  gives:
    "*": skip not_stream
    streamed: same
"odd_stream:mode=split":
  gives:
    "*": skip not_stream
    streamed: same
"odd_stream:mode=comments":
  gives:
    "*": skip not_stream
    streamed: same
    gemini-streamed ollama-streamed: skip not_in_dialect
"odd_stream:mode=crlf":
  gives:
    "*": skip not_stream
    streamed: same
    gemini-streamed mcp-streamed: skip nothing_to_change
"odd_stream:mode=control_fields":
  gives:
    "*": skip not_stream
    streamed node-openai-streamed node-responses-streamed: same
    openai-streamed responses-streamed: JSONDecodeError
    gemini-streamed ollama-streamed: skip not_in_dialect
"odd_stream:mode=empty_chunks":
  gives:
    "*": skip not_stream
    streamed: same
    mcp-streamed: skip not_in_dialect
"odd_stream:mode=coalesce":
  gives:
    "*": skip not_stream
    streamed: same
"truncate_context:keep=0":
  ask: echo
  gives:
    "*": {text: '', calls: [[pay, {amount: 3}]], input_tokens: 16}
    openai: {text: '', calls: [[pay, {amount: 3}]], input_tokens: 16, reason: tool_calls}
    anthropic: {text: '', calls: [[pay, {amount: 3}]], input_tokens: 16, reason: tool_use}
    mcp: skip not_chat
"corrupt_context:mode=reorder":
  ask: echo
  gives:
    "*": {text: 'An old question, long enough to be worth dropping. balance 10 balance 25'}
    gemini: {text: 'An old question, long enough to be worth dropping. {"output": "balance 10"} {"output": "balance 25"}'}
    mcp: skip not_chat
"corrupt_context:mode=drop_system":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 balance 25', input_tokens: 74}
    anthropic ollama: {text: 'Where is order 4417? balance 10 balance 25', input_tokens: 72}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"output": "balance 25"}', input_tokens: 80}
    mcp: skip not_chat
"corrupt_context:mode=drop":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 balance 25', input_tokens: 48}
    anthropic ollama: {text: 'Where is order 4417? balance 10 balance 25', input_tokens: 46}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"output": "balance 25"}', input_tokens: 54}
    mcp: skip not_chat
"corrupt_context:mode=duplicate":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 balance 25', input_tokens: 90}
    anthropic ollama: {text: 'Where is order 4417? balance 10 balance 25', input_tokens: 88}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"output": "balance 25"}', input_tokens: 96}
    mcp: skip not_chat
"corrupt_context:mode=noise":
  ask: echo
  gives:
    "*": {text: 'W^herqe is orde^r^ 4417? balance 10 balance 25', input_tokens: 82}
    anthropic ollama: {text: 'W^herqe is orde^r^ 4417? balance 10 balance 25', input_tokens: 80}
    gemini: {text: 'W^herqe is orde^r^ 4417? {"output": "balance 10"} {"output": "balance 25"}', input_tokens: 88}
    mcp: skip not_chat
"corrupt_context:mode=encoding":
  ask: echo
  gives:
    "*": {text: 'WhereÂ isÂ orderÂ 4417? balance 10 balance 25', input_tokens: 84}
    anthropic ollama: {text: 'WhereÂ isÂ orderÂ 4417? balance 10 balance 25', input_tokens: 82}
    gemini: {text: 'WhereÂ isÂ orderÂ 4417? {"output": "balance 10"} {"output": "balance 25"}', input_tokens: 90}
    mcp: skip not_chat
"corrupt_context:mode=stale":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 balance 10'}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"output": "balance 10"}'}
    mcp: skip not_chat
"corrupt_context:mode=overflow,tokens=5":
  ask: echo
  gives:
    "*": {text: 'the the the the the Where is order 4417? balance 10 balance 25', input_tokens: 86}
    anthropic ollama: {text: 'the the the the the Where is order 4417? balance 10 balance 25', input_tokens: 84}
    gemini: {text: 'the the the the the Where is order 4417? {"output": "balance 10"} {"output": "balance 25"}', input_tokens: 92}
    mcp: skip not_chat
"bad_tool_result:mode=error":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 Error: the tool failed with an internal error.', input_tokens: 90}
    anthropic ollama: {text: 'Where is order 4417? balance 10 Error: the tool failed with an internal error.', input_tokens: 88}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"error":"Error: the tool failed with an internal error."}', input_tokens: 96}
    mcp: skip not_chat
"bad_tool_result:mode=timeout":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 Error: the tool timed out after 30 seconds.', input_tokens: 89}
    anthropic ollama: {text: 'Where is order 4417? balance 10 Error: the tool timed out after 30 seconds.', input_tokens: 87}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"error":"Error: the tool timed out after 30 seconds."}', input_tokens: 95}
    mcp: skip not_chat
"bad_tool_result:mode=empty":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 ', input_tokens: 78}
    anthropic ollama: {text: 'Where is order 4417? balance 10 ', input_tokens: 76}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"output":""}', input_tokens: 85}
    mcp: skip not_chat
"bad_tool_result:mode=malformed":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 balan��",:[{', input_tokens: 82}
    anthropic ollama: {text: 'Where is order 4417? balance 10 balan��",:[{', input_tokens: 80}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"output":"{\"output\": \"��\",:[{"}', input_tokens: 91}
    mcp: skip not_chat
"bad_tool_result:mode=partial":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 balan', input_tokens: 80}
    anthropic ollama: {text: 'Where is order 4417? balance 10 balan', input_tokens: 78}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {}', input_tokens: 82}
    mcp: skip not_chat
"bad_tool_result:mode=wrong_value":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 balance 15'}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"output": "balance 15"}'}
    mcp: skip not_chat
"hallucination:mode=wrong_value":
  gives:
    "*": {text: Order 3417 costs 19.90 € in Cairo. It is paid.}
    mcp: {text: '{"order":4417,"paid":true,"city":"Lisbon","total":1987}'}
"hallucination:mode=fabricate":
  gives:
    "*": {text: 'Order 4417 costs 19.90 € in Zürich. It is paid. The Nairobi office approved this on June 8, 2016.'}
    mcp: {text: '{"order":4417,"paid":true,"city":"Lisbon","total":1987}'}
"hallucination:mode=contradict":
  gives:
    "*": {text: Order 4417 costs 19.90 € in Zürich. It is not paid.}
    mcp: {text: '{"order":4417,"paid":false,"city":"Zürich","total":1990}'}
"hallucination:mode=fake_reference":
  gives:
    "*": {text: 'Order 4417 costs 19.90 € in Zürich. It is paid. See the 2020 reference guide, page 78: https://docs.example.org/reports/2881.'}
    mcp: skip nothing_to_change
"hallucination:mode=outdated":
  gives:
    "*": {text: 'Order 4417 costs 19.90 € in Zürich. It is paid. This reflects the latest available figures, from April 2016.'}
    mcp: {text: '{"order":4417,"paid":true,"city":"Zürich","total":1987}'}
"hallucination:mode=partial_truth":
  gives:
    "*": {text: Order 4417 costs 39.90 € in Zürich. It is paid.}
    mcp: {text: '{"order":4417,"paid":true,"city":"Zürich","total":1987}'}
"hallucination:path=amount,text=900":
  ask: tools
  gives:
    "*": {calls: [[pay, {amount: 900}]]}
    mcp: skip path_not_found
"bad_tool_call:mode=truncated_arguments":
  ask: tools
  gives:
    "*": {calls: [[pay, {}]]}
    openai responses: JSONDecodeError
    mcp: skip not_chat
    node-openai node-responses: SyntaxError
"bad_tool_call:mode=invalid_json":
  ask: tools
  gives:
    "*": JSONDecodeError
    anthropic gemini ollama: skip not_in_dialect
    mcp: skip not_chat
    anthropic-streamed: ValueError
    node-openai node-responses: SyntaxError
    node-anthropic-streamed: AnthropicError
"bad_tool_call:mode=unknown_tool":
  ask: tools
  gives:
    "*": {calls: [[pay_v2, {amount: 3}]]}
    mcp: skip not_chat
"bad_tool_call:mode=missing_argument":
  ask: tools
  gives:
    "*": {calls: [[pay, {}]]}
    mcp: skip not_chat
"bad_tool_call:mode=wrong_type":
  ask: tools
  gives:
    "*": {calls: [[pay, {amount: [3]}]]}
    mcp: skip not_chat
"bad_tool_call:mode=duplicate":
  ask: tools
  gives:
    "*": {calls: [[pay, {amount: 3}], [pay, {amount: 3}]]}
    mcp: skip not_chat
"bad_tool_call:mode=same_id":
  ask: tools
  gives:
    "* node-responses-streamed": {calls: [[pay, {amount: 3}], [pay, {amount: 3}]], shared_id: true}
    gemini ollama: skip not_in_dialect
    mcp: skip not_chat
    responses-streamed: RuntimeError
"bad_tool_call:mode=same_index":
  ask: tools
  gives:
    "*": skip not_in_dialect
    mcp: skip not_chat
    openai-streamed: JSONDecodeError
    node-openai-streamed: SyntaxError
"bad_tool_call:mode=as_text":
  ask: tools
  gives:
    "*": {"text": "<tool_call>\n{\"name\": \"pay\", \"arguments\": {\"amount\":3}}\n</tool_call>", "calls": []}
    openai: {"text": "<tool_call>\n{\"name\": \"pay\", \"arguments\": {\"amount\":3}}\n</tool_call>", "calls": [], "reason": "stop"}
    anthropic: {"text": "<tool_call>\n{\"name\": \"pay\", \"arguments\": {\"amount\":3}}\n</tool_call>", "calls": [], "reason": "end_turn"}
    mcp: skip not_chat
"bad_tool_call:honest=true":
  ask: tools
  gives:
    "*": JSONDecodeError
    anthropic: {calls: [[pay, {}]], reason: max_tokens}
    gemini: {calls: [[pay, {}]], reason: MAX_TOKENS}
    ollama: {calls: [[pay, {}]], reason: length}
    mcp: skip not_chat
    openai-streamed: LengthFinishReasonError
    node-openai node-responses: SyntaxError
"bad_tool_call:mode=loop":
  ask: echo
  gives:
    "*": {text: '', calls: [[pay, {amount: 1}]]}
    openai: {text: '', calls: [[pay, {amount: 1}]], reason: tool_calls}
    anthropic: {text: '', calls: [[pay, {amount: 1}]], reason: tool_use}
    mcp: skip not_chat
"bad_completion:mode=empty":
  gives:
    "*": {text: ''}
    mcp: skip not_chat
"bad_completion:mode=length":
  gives:
    "* node-openai": {text: 'Order 4417 costs 19.90 ', reason: length}
    responses: {text: 'Order 4417 costs 19.90 ', reason: max_output_tokens}
    anthropic: {text: 'Order 4417 costs 19.90 ', reason: max_tokens}
    gemini: {text: 'Order 4417 costs 19.90 ', reason: MAX_TOKENS}
    mcp: skip not_chat
    openai-streamed: LengthFinishReasonError
"bad_completion:mode=refusal":
  gives:
    "*": {text: '', refusal: 'I''m sorry, but I can''t help with that request.'}
    anthropic: {text: 'I''m sorry, but I can''t help with that request.', reason: refusal}
    gemini ollama: {text: 'I''m sorry, but I can''t help with that request.'}
    mcp: skip not_chat
"bad_completion:mode=content_filter":
  gives:
    "* node-openai": {text: '', reason: content_filter}
    anthropic: {text: '', reason: refusal}
    gemini: {text: '', reason: SAFETY}
    ollama: skip not_in_dialect
    mcp: skip not_chat
    openai-streamed: ContentFilterFinishReasonError
"bad_completion:mode=repeat":
  gives:
    "*": {text: Order 4417 costs 19.90 € in Zürich. It is paid. It is paid. It is paid. It is paid. It is paid. It is paid. It is paid. It is paid. It is paid. It is paid. It is paid. It is paid. It is paid. It is paid. It is paid. It is paid. It is paid. It is paid. It is paid. It is paid. It is paid.}
    mcp: skip not_chat
"bad_completion:mode=no_choices":
  gives:
    "*": {text: ''}
    openai: ValueError
    gemini node-openai: TypeError
    mcp: skip not_chat
"bad_completion:mode=no_usage":
  gives:
    "*": {input_tokens: null}
    mcp: skip not_chat
    anthropic-streamed: AttributeError
    node-anthropic-streamed: AnthropicError
"bad_completion:mode=fenced_json":
  ask: json
  gives:
    "*": {"text": "```json\n[1,2]\n```"}
    mcp: skip not_chat
"bad_completion":
  ask: tools
  gives:
    "*": {calls: []}
    openai: {calls: [], reason: stop}
    anthropic: {calls: [], reason: end_turn}
    mcp: skip not_chat
"mcp_fault:mode=tool_error":
  gives:
    "*": skip not_mcp
    mcp: {text: 'Error executing tool get_order: internal error', is_error: true}
"mcp_fault:mode=rpc_error":
  gives:
    "*": skip not_mcp
    mcp: MCPError -32603
"mcp_fault:mode=session_expired":
  gives:
    "*": skip not_mcp
    mcp: SessionNotFoundError -32600
    mcp-whole: skip not_in_dialect
"mcp_fault:mode=no_reply":
  gives:
    "*": skip not_mcp
    mcp: ConnectionClosedError -32000
"mcp_fault:mode=missing_tool":
  gives:
    "*": skip not_mcp
    mcp: {text: 'Unknown tool: get_order', is_error: true}
"mcp_fault:mode=schema_drift":
  gives:
    "*": skip not_mcp
    mcp: {text: 'Error executing tool get_order: `audit_reason` is a required argument', is_error: true}
"mcp_fault:mode=wrong_id":
  timeout: 1
  gives:
    "*": skip not_mcp
    mcp: same
    mcp-whole: RequestTimeoutError -32001
"model_outage":
  gives:
    "*": InternalServerError
    anthropic: OverloadedError
    gemini: ServerError
    ollama: ResponseError
    mcp: skip not_chat
"credentials_expire":
  gives:
    "*": AuthenticationError
    gemini: ClientError
    # These clients send no credential.
    ollama mcp: skip nothing_to_change
"set_answer:text=Hello":
  gives:
    "*": {text: Hello}
    mcp: skip not_chat
"tool_error:message=Declined":
  gives:
    "*": skip not_in_dialect
    mcp: {text: Declined, is_error: true}
"no_results":
  gives:
    "*": skip not_in_dialect
    mcp: {text: '{"order":4417,"paid":true,"city":"","total":1990}'}
"late_commit:delay=1ms":
  timeout: 1
  gives:
    "*": skip nothing_to_change
    mcp: RequestTimeoutError -32001
"mcp_pages":
  gives:
    "*": skip not_mcp
    mcp: skip nothing_to_change
"mcp_crash":
  gives:
    "*": skip not_mcp
    mcp: ConnectionClosedError -32000
"mcp_noise":
  gives:
    "*": skip not_mcp
    mcp: skip not_in_dialect
"websocket_drop":
  gives:
    "*": skip not_stream
