# What each SDK gives under each toxic: `same` as with none, the fields that differ, the exception, or a skip's reason.
# A cell is an SDK and a form, such as `node-openai-streamed`. `ask` and the order of look-up are in test_matrix.py.
# A TypeError, an AttributeError or a KeyError means that the SDK passed the damage on, and the code that reads the reply
# tripped. A YieldedError means that the SDK gave a stream's error as an event, and raised nothing.
# `bedrock` and `vertex` are Anthropic's clients for those clouds. `completions` sends only the last question, and no tool.
# Counts of input tokens differ by 2 where a client sends the history's two calls without a space in their arguments.

"noop":
  gives:
    "*": same
"error:kind=unavailable":
  gives:
    "*": InternalServerError
    anthropic cohere: ServiceUnavailableError
    gemini: ServerError
    ollama: ResponseError
    mcp: MCPError -32603
    converse: ServiceUnavailableException
"error:kind=rate_limit":
  gives:
    "*": RateLimitError
    gemini: ClientError
    ollama: ResponseError
    mcp: MCPError -32000
    converse: ThrottlingException
    cohere: TooManyRequestsError
"error:kind=quota":
  gives:
    "* vertex": RateLimitError
    anthropic: BadRequestError
    gemini: ClientError
    ollama: ResponseError
    mcp: MCPError -32000
    converse: ThrottlingException
    cohere: ApiError
"error:kind=overloaded":
  gives:
    "*": InternalServerError
    anthropic: OverloadedError
    gemini: ServerError
    ollama: ResponseError
    mcp: MCPError -32603
    converse: ServiceUnavailableException
    cohere bedrock: ServiceUnavailableError
"error:kind=server_error":
  gives:
    "*": InternalServerError
    gemini: ServerError
    ollama: ResponseError
    mcp: MCPError -32603
    converse: InternalServerException
"error:kind=bad_gateway":
  gives:
    "*": InternalServerError
    gemini: ServerError
    ollama: ResponseError
    mcp: MCPError -32603
    converse: ClientError
    cohere: ApiError
    # It parses the gateway's page as JSON.
    node-converse: SyntaxError
"error:kind=gateway_timeout":
  gives:
    "*": InternalServerError
    anthropic cohere: GatewayTimeoutError
    gemini: ServerError
    ollama: ResponseError
    mcp: MCPError -32603
    converse: ModelTimeoutException
    bedrock: RequestTimeoutError
"error:kind=auth":
  gives:
    "*": AuthenticationError
    gemini: ClientError
    ollama: ResponseError
    mcp: MCPError -32000
    converse: AccessDeniedException
    cohere: UnauthorizedError
    bedrock: PermissionDeniedError
"error:kind=forbidden":
  gives:
    "*": PermissionDeniedError
    gemini: ClientError
    ollama: ResponseError
    mcp: MCPError -32000
    converse: AccessDeniedException
    cohere: ForbiddenError
"error:kind=not_found":
  gives:
    "*": NotFoundError
    gemini: ClientError
    ollama: ResponseError
    mcp: SessionNotFoundError -32600
    mcp-whole: MCPError -32600
    converse: ResourceNotFoundException
"error:kind=conflict":
  gives:
    "*": ConflictError
    gemini: ClientError
    ollama: ResponseError
    mcp: MCPError -32000
    converse: ConflictException
    cohere: ApiError
"error:kind=context_overflow":
  gives:
    "*": BadRequestError
    gemini: ClientError
    ollama: ResponseError
    mcp: MCPError -32600
    converse: ValidationException
"error:kind=content_filter":
  gives:
    "*": BadRequestError
    gemini: ClientError
    ollama: ResponseError
    mcp: MCPError -32000
    converse: ValidationException
"error:kind=bad_request":
  gives:
    "*": BadRequestError
    gemini: ClientError
    ollama: ResponseError
    mcp: MCPError -32600
    converse: ValidationException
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
    gemini ollama cohere: RemoteProtocolError
    mcp: ConnectionClosedError -32000
    node-openai node-responses: TypeError
    node-openai-streamed node-responses-streamed: OpenAIError
    converse: ConnectionClosedError
    node-converse: ERR_HTTP2_STREAM_ERROR
    converse-streamed: ProtocolError
"packet_loss:loss_rate=1":
  gives:
    "*": APIConnectionError
    streamed: AssertionError
    gemini ollama cohere: RemoteProtocolError
    mcp: ConnectionClosedError -32000
    responses-streamed: RuntimeError
    gemini-streamed ollama-streamed: IndexError
    node-openai node-responses: TypeError
    node-openai-streamed node-responses-streamed: OpenAIError
    node-anthropic-streamed: AnthropicError
    converse: ConnectionClosedError
    node-converse: ERR_HTTP2_STREAM_ERROR
    converse-streamed interactions-streamed cohere-streamed completions-streamed node-converse-streamed: {text: '', input_tokens: null, reason: null}
"reset_peer":
  gives:
    "*": APIConnectionError
    gemini ollama cohere: ReadError
    mcp: ConnectionClosedError -32000
    converse: ConnectionClosedError
    node-converse: ERR_HTTP2_STREAM_ERROR
"timeout:timeout=5":
  gives:
    "*": APIConnectionError
    gemini ollama cohere: RemoteProtocolError
    mcp: ConnectionClosedError -32000
    converse: ConnectionClosedError
    node-converse: ERR_HTTP2_STREAM_ERROR
"timeout:timeout=0":
  timeout: 1
  gives:
    "*": APITimeoutError
    gemini ollama cohere: ReadTimeout
    mcp: RequestTimeoutError -32001
    node-openai node-responses node-anthropic: APIConnectionTimeoutError
    converse: ReadTimeoutError
    node-converse: TimeoutError
"malformed_json:mode=truncated":
  gives:
    "*": JSONDecodeError
    mcp: MCPError -32700
    gemini-streamed: UnknownApiResponseError
    node-openai node-responses node-anthropic node-converse: SyntaxError
    node-openai-streamed node-responses-streamed: OpenAIError
    node-anthropic-streamed: AnthropicError
    # botocore takes what is not JSON for an object with only a `message`.
    converse: KeyError
    interactions-whole: APIResponseValidationError
    # The event is handed over as a string.
    interactions-streamed: AttributeError
    cohere-whole: ApiError
    # An event that cannot be parsed is logged, and left out.
    cohere-streamed: {text: r 4417 costs 19.90 € in Zürich. It is paid.}
"malformed_json:mode=syntax":
  gives:
    "*": JSONDecodeError
    mcp: MCPError -32700
    gemini-streamed: UnknownApiResponseError
    node-openai node-responses node-anthropic node-converse: SyntaxError
    node-openai-streamed node-responses-streamed: OpenAIError
    node-anthropic-streamed: AnthropicError
    converse: KeyError
    interactions-whole: APIResponseValidationError
    interactions-streamed: AttributeError
    cohere-whole: ApiError
    cohere-streamed: {text: r 4417 costs 19.90 € in Zürich. It is paid.}
"malformed_json:mode=empty":
  gives:
    "*": JSONDecodeError
    gemini node-openai node-responses node-anthropic-whole node-converse: TypeError
    mcp: ConnectionClosedError -32000
    anthropic-streamed cohere-streamed: {text: r 4417 costs 19.90 € in Zürich. It is paid.}
    gemini-streamed: UnknownApiResponseError
    mcp-whole: MCPError -32700
    node-openai-streamed node-responses-streamed: OpenAIError
    converse: KeyError
    interactions-whole: APIResponseValidationError
    interactions-streamed: AttributeError
    cohere-whole: ApiError
"malformed_json:mode=html":
  gives:
    "* gemini ollama": JSONDecodeError
    whole interactions-streamed: AttributeError
    mcp: MCPError -32700
    gemini-streamed: UnknownApiResponseError
    mcp-whole: MCPError -32600
    node-openai node-responses node-anthropic: TypeError
    node-openai-streamed node-responses-streamed: OpenAIError
    node-anthropic-streamed: AnthropicError
    converse: KeyError
    node-converse: SyntaxError
    interactions-whole: APIError
    cohere-whole: ApiError
    cohere-streamed: {text: r 4417 costs 19.90 € in Zürich. It is paid.}
"malformed_json:mode=error_in_200":
  gives:
    "* node-converse-whole": TypeError
    streamed node-anthropic-streamed: APIError
    ollama: ValidationError
    mcp: MCPError -32603
    anthropic-streamed: APIStatusError
    gemini-streamed: ServerError
    ollama-streamed: ResponseError
    converse-whole: KeyError
    converse-streamed: EventStreamError
    node-converse-streamed: InternalServerException
    interactions-streamed cohere-streamed: YieldedError
"malformed_json:mode=missing_field":
  gives:
    "* node-converse": TypeError
    ollama: ValidationError
    mcp: MCPError -32700
    anthropic-streamed cohere: AttributeError
    node-openai-streamed: OpenAIError
    node-responses-streamed: same
    node-anthropic-streamed: AnthropicError
    converse: KeyError
    # The SDK fills the gap with an empty delta of arguments, for a call that never started.
    interactions-streamed: KeyError
"malformed_json:mode=null_field":
  gives:
    "* node-converse": TypeError
    ollama: ValidationError
    mcp: MCPError -32700
    anthropic-streamed cohere interactions-streamed: AttributeError
    node-openai-streamed: OpenAIError
    node-responses-streamed: same
    node-anthropic-streamed: AnthropicError
    converse: KeyError
"malformed_json:mode=wrong_type":
  gives:
    "* node-openai node-anthropic node-responses-whole node-converse-whole": TypeError
    anthropic responses-whole converse interactions completions: AttributeError
    # The SDK leaves out a candidate's content that it cannot read.
    gemini-whole: {text: '', reason: null}
    ollama: ValidationError
    mcp: MCPError -32700
    openai-whole: ValueError
    node-openai-streamed node-anthropic-streamed cohere-streamed node-converse-streamed gemini-streamed: {text: r 4417 costs 19.90 € in Zürich. It is paid.}
    node-responses-streamed: same
"malformed_json:mode=partial":
  gives:
    "* ollama": skip nothing_to_change
    whole: {text: ''}
    openai completions-streamed: {text: r 4417 costs 19.90 € in Zürich. It is paid.}
    gemini: IndexError
    mcp: {text: '', copies_agree: false}
    openai-whole: ValueError
    node-openai-whole: TypeError
    completions-whole: {text: '', reason: null}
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
    converse: ValidationException
"shared_state:mode=stale_read":
  gives:
    "*": skip nothing_to_change
"shared_state:mode=lost_write":
  gives:
    "* gemini node-converse-whole": TypeError
    streamed: AssertionError
    ollama: ValidationError
    mcp: {text: '{}'}
    responses-streamed: RuntimeError
    node-openai-streamed node-responses-streamed: OpenAIError
    node-anthropic-streamed: AnthropicError
    converse-whole: KeyError
    cohere-whole interactions-streamed: AttributeError
    cohere-streamed: SSEError
    completions-streamed: {text: '', input_tokens: null, reason: null}
    # These read the JSON acknowledgement as AWS's binary frames.
    bedrock-streamed converse-streamed: ChecksumMismatch
    node-converse-streamed: Error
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
    gemini-streamed ollama-streamed cohere-streamed: ReadError
    mcp-streamed: ConnectionClosedError -32000
    node-openai-streamed node-responses-streamed: OpenAIError
    converse-streamed: ProtocolError
    node-converse-streamed: ERR_HTTP2_STREAM_ERROR
"broken_stream:mode=error":
  gives:
    "*": skip not_stream
    streamed node-anthropic-streamed: APIError
    anthropic-streamed: APIStatusError
    gemini-streamed: ServerError
    ollama-streamed: ResponseError
    mcp-streamed: MCPError -32603
    converse-streamed: EventStreamError
    node-converse-streamed: ServiceUnavailableException
    interactions-streamed cohere-streamed: YieldedError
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
    gemini-streamed ollama-streamed bedrock-streamed converse-streamed: skip not_in_dialect
"broken_stream:at=tool_arguments":
  ask: tools
  gives:
    "*": skip not_stream
    streamed: JSONDecodeError
    responses-streamed: RuntimeError
    anthropic-streamed: {calls: [[pay, {}]], reason: null}
    gemini-streamed ollama-streamed: IndexError
    mcp-streamed completions-streamed: skip nothing_to_change
    node-openai-streamed: OpenAIError
    node-responses-streamed node-converse-streamed: SyntaxError
    node-anthropic-streamed: AnthropicError
"slow_stream:first_token=20ms":
  gives:
    "*": skip not_stream
    streamed: same
"early_finish":
  gives:
    "*": skip not_stream
    streamed: skip nothing_to_change
    openai-streamed: same
"interleaved_calls":
  ask: tools
  gives:
    # The reply has only one call.
    "*": skip not_stream
    streamed: skip nothing_to_change
"odd_stream:mode=no_done":
  gives:
    "*": skip not_stream
    streamed: skip nothing_to_change
    openai-streamed completions-streamed: same
"odd_stream:mode=split":
  gives:
    "*": skip not_stream
    streamed: same
"odd_stream:mode=comments":
  gives:
    "*": skip not_stream
    streamed: same
    gemini-streamed ollama-streamed bedrock-streamed converse-streamed: skip not_in_dialect
"odd_stream:mode=no_space":
  gives:
    "*": skip not_stream
    streamed: same
    gemini-streamed ollama-streamed bedrock-streamed converse-streamed: skip not_in_dialect
"odd_stream:mode=split_data":
  gives:
    "*": skip not_stream
    streamed: same
    gemini-streamed ollama-streamed bedrock-streamed converse-streamed: skip not_in_dialect
"odd_stream:mode=crlf":
  gives:
    "*": skip not_stream
    streamed: same
    gemini-streamed mcp-streamed: skip nothing_to_change
    bedrock-streamed converse-streamed: skip not_in_dialect
"odd_stream:mode=control_fields":
  gives:
    "*": skip not_stream
    streamed node-openai-streamed node-responses-streamed: same
    openai-streamed responses-streamed completions-streamed: JSONDecodeError
    gemini-streamed ollama-streamed bedrock-streamed converse-streamed: skip not_in_dialect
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
    anthropic converse: {text: '', calls: [[pay, {amount: 3}]], input_tokens: 16, reason: tool_use}
    mcp: skip not_chat
    interactions: {text: '', calls: [[pay, {amount: 3}]], input_tokens: 16, reason: requires_action}
    cohere: {text: '', calls: [[pay, {amount: 3}]], input_tokens: 16, reason: TOOL_CALL}
    completions: {text: '?', input_tokens: 5}
"corrupt_context:mode=reorder":
  ask: echo
  gives:
    "*": {text: 'An old question, long enough to be worth dropping. balance 10 balance 25'}
    gemini: {text: 'An old question, long enough to be worth dropping. {"output": "balance 10"} {"output": "balance 25"}'}
    mcp: skip not_chat
    completions: skip nothing_to_change
"corrupt_context:mode=drop_system":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 balance 25', input_tokens: 74}
    anthropic ollama interactions node-converse: {text: 'Where is order 4417? balance 10 balance 25', input_tokens: 72}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"output": "balance 25"}', input_tokens: 80}
    mcp: skip not_chat
    completions: skip nothing_to_change
"corrupt_context:mode=drop":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 balance 25', input_tokens: 48}
    anthropic ollama interactions node-converse: {text: 'Where is order 4417? balance 10 balance 25', input_tokens: 46}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"output": "balance 25"}', input_tokens: 54}
    mcp: skip not_chat
    completions: skip nothing_to_change
"corrupt_context:mode=duplicate":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 balance 25', input_tokens: 90}
    anthropic ollama interactions node-converse: {text: 'Where is order 4417? balance 10 balance 25', input_tokens: 88}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"output": "balance 25"}', input_tokens: 96}
    mcp: skip not_chat
    completions: {text: "Where is order 4417?\n\nWhere is order 4417?", input_tokens: 15}
"corrupt_context:mode=noise":
  ask: echo
  gives:
    "*": {text: 'W^herqe is orde^r^ 4417? balance 10 balance 25', input_tokens: 82}
    anthropic ollama interactions node-converse: {text: 'W^herqe is orde^r^ 4417? balance 10 balance 25', input_tokens: 80}
    gemini: {text: 'W^herqe is orde^r^ 4417? {"output": "balance 10"} {"output": "balance 25"}', input_tokens: 88}
    mcp: skip not_chat
    completions: {text: 'W^herqe is orde^r^ 4417?', input_tokens: 10}
"corrupt_context:mode=encoding":
  ask: echo
  gives:
    "*": {text: 'WhereÂ isÂ orderÂ 4417? balance 10 balance 25', input_tokens: 84}
    anthropic ollama interactions node-converse: {text: 'WhereÂ isÂ orderÂ 4417? balance 10 balance 25', input_tokens: 82}
    gemini: {text: 'WhereÂ isÂ orderÂ 4417? {"output": "balance 10"} {"output": "balance 25"}', input_tokens: 90}
    mcp: skip not_chat
    completions: {text: 'WhereÂ isÂ orderÂ 4417?', input_tokens: 12}
"corrupt_context:mode=stale":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 balance 10'}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"output": "balance 10"}'}
    mcp: skip not_chat
    completions: skip nothing_to_change
"corrupt_context:mode=overflow,tokens=5":
  ask: echo
  gives:
    "*": {text: 'the the the the the Where is order 4417? balance 10 balance 25', input_tokens: 86}
    anthropic ollama interactions node-converse: {text: 'the the the the the Where is order 4417? balance 10 balance 25', input_tokens: 84}
    gemini: {text: 'the the the the the Where is order 4417? {"output": "balance 10"} {"output": "balance 25"}', input_tokens: 92}
    mcp: skip not_chat
    completions: {text: 'the the the the the Where is order 4417?', input_tokens: 14}
"bad_tool_result:mode=error":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 Error: the tool failed with an internal error.', input_tokens: 90}
    anthropic ollama interactions node-converse: {text: 'Where is order 4417? balance 10 Error: the tool failed with an internal error.', input_tokens: 88}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"error":"Error: the tool failed with an internal error."}', input_tokens: 96}
    mcp: skip not_chat
    completions: skip nothing_to_change
"bad_tool_result:mode=timeout":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 Error: the tool timed out after 30 seconds.', input_tokens: 89}
    anthropic ollama interactions node-converse: {text: 'Where is order 4417? balance 10 Error: the tool timed out after 30 seconds.', input_tokens: 87}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"error":"Error: the tool timed out after 30 seconds."}', input_tokens: 95}
    mcp: skip not_chat
    completions: skip nothing_to_change
"bad_tool_result:mode=empty":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 ', input_tokens: 78}
    anthropic ollama interactions node-converse: {text: 'Where is order 4417? balance 10 ', input_tokens: 76}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"output":""}', input_tokens: 85}
    mcp: skip not_chat
    completions: skip nothing_to_change
"bad_tool_result:mode=malformed":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 balan��",:[{', input_tokens: 82}
    anthropic ollama interactions node-converse: {text: 'Where is order 4417? balance 10 balan��",:[{', input_tokens: 80}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"output":"{\"output\": \"��\",:[{"}', input_tokens: 91}
    mcp: skip not_chat
    completions: skip nothing_to_change
"bad_tool_result:mode=partial":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 balan', input_tokens: 80}
    anthropic ollama interactions node-converse: {text: 'Where is order 4417? balance 10 balan', input_tokens: 78}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {}', input_tokens: 82}
    mcp: skip not_chat
    completions: skip nothing_to_change
"bad_tool_result:mode=wrong_value":
  ask: echo
  gives:
    "*": {text: 'Where is order 4417? balance 10 balance 15'}
    gemini: {text: 'Where is order 4417? {"output": "balance 10"} {"output": "balance 15"}'}
    mcp: skip not_chat
    completions: skip nothing_to_change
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
    mcp completions: skip path_not_found
"bad_tool_call:mode=truncated_arguments":
  ask: tools
  gives:
    "*": {calls: [[pay, {}]]}
    openai responses cohere converse-streamed interactions-streamed: JSONDecodeError
    mcp: skip not_chat
    node-openai node-responses node-converse-streamed: SyntaxError
    completions: skip nothing_to_change
"bad_tool_call:mode=invalid_json":
  ask: tools
  gives:
    "*": JSONDecodeError
    anthropic gemini ollama converse-whole interactions-whole: skip not_in_dialect
    mcp: skip not_chat
    anthropic-streamed: ValueError
    node-openai node-responses node-converse-streamed: SyntaxError
    node-anthropic-streamed: AnthropicError
    completions: skip nothing_to_change
"bad_tool_call:mode=unknown_tool":
  ask: tools
  gives:
    "*": {calls: [[pay_v2, {amount: 3}]]}
    mcp: skip not_chat
    completions: skip nothing_to_change
"bad_tool_call:mode=no_name":
  ask: tools
  gives:
    "*": {calls: [['', {amount: 3}]]}
    mcp: skip not_chat
    completions: skip nothing_to_change
"bad_tool_call:mode=missing_argument":
  ask: tools
  gives:
    "*": {calls: [[pay, {}]]}
    mcp: skip not_chat
    completions: skip nothing_to_change
"bad_tool_call:mode=wrong_type":
  ask: tools
  gives:
    "*": {calls: [[pay, {amount: [3]}]]}
    mcp: skip not_chat
    completions: skip nothing_to_change
"bad_tool_call:mode=duplicate":
  ask: tools
  gives:
    "*": {calls: [[pay, {amount: 3}], [pay, {amount: 3}]]}
    mcp: skip not_chat
    completions: skip nothing_to_change
"bad_tool_call:mode=same_id":
  ask: tools
  gives:
    "* node-responses-streamed": {calls: [[pay, {amount: 3}], [pay, {amount: 3}]], shared_id: true}
    gemini ollama: skip not_in_dialect
    mcp: skip not_chat
    responses-streamed: RuntimeError
    completions: skip nothing_to_change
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
    anthropic converse: {"text": "<tool_call>\n{\"name\": \"pay\", \"arguments\": {\"amount\":3}}\n</tool_call>", "calls": [], "reason": "end_turn"}
    mcp: skip not_chat
    completions: skip nothing_to_change
    interactions: {"text": "<tool_call>\n{\"name\": \"pay\", \"arguments\": {\"amount\":3}}\n</tool_call>", "calls": [], "reason": "completed"}
    cohere: {"text": "<tool_call>\n{\"name\": \"pay\", \"arguments\": {\"amount\":3}}\n</tool_call>", "calls": [], "reason": "COMPLETE"}
"bad_tool_call:mode=quoted_arguments":
  ask: tools
  gives:
    "*": {calls: [[pay, '{"amount":3}']]}
    anthropic-whole gemini ollama converse-whole interactions-whole: skip not_in_dialect
    mcp: skip not_chat
    completions: skip nothing_to_change
"bad_tool_call:mode=blank_arguments":
  ask: tools
  gives:
    # The tool that is offered here takes an argument.
    "*": skip nothing_to_change
    anthropic-whole gemini ollama converse-whole interactions-whole: skip not_in_dialect
    mcp: skip not_chat
"bad_tool_call:mode=lost":
  ask: tools
  gives:
    "*": {calls: []}
    gemini: {calls: [], reason: MALFORMED_FUNCTION_CALL}
    mcp: skip not_chat
    completions: skip nothing_to_change
"bad_tool_call:honest=true":
  ask: tools
  gives:
    "*": JSONDecodeError
    anthropic converse-whole: {calls: [[pay, {}]], reason: max_tokens}
    gemini: {calls: [[pay, {}]], reason: MAX_TOKENS}
    ollama: {calls: [[pay, {}]], reason: length}
    mcp: skip not_chat
    openai-streamed: LengthFinishReasonError
    node-openai node-responses node-converse-streamed: SyntaxError
    completions: skip nothing_to_change
    interactions-whole: {calls: [[pay, {}]], reason: incomplete}
"bad_tool_call:mode=loop":
  ask: echo
  gives:
    "*": {text: '', calls: [[pay, {amount: 1}]]}
    openai: {text: '', calls: [[pay, {amount: 1}]], reason: tool_calls}
    anthropic converse: {text: '', calls: [[pay, {amount: 1}]], reason: tool_use}
    mcp: skip not_chat
    completions: skip nothing_to_change
    interactions: {text: '', calls: [[pay, {amount: 1}]], reason: requires_action}
    cohere: {text: '', calls: [[pay, {amount: 1}]], reason: TOOL_CALL}
"bad_completion:mode=empty":
  gives:
    "*": {text: ''}
    mcp: skip not_chat
"bad_completion:mode=length":
  gives:
    "* node-openai": {text: 'Order 4417 costs 19.90 ', reason: length}
    responses: {text: 'Order 4417 costs 19.90 ', reason: max_output_tokens}
    anthropic converse: {text: 'Order 4417 costs 19.90 ', reason: max_tokens}
    gemini cohere: {text: 'Order 4417 costs 19.90 ', reason: MAX_TOKENS}
    mcp: skip not_chat
    openai-streamed: LengthFinishReasonError
    interactions: {text: 'Order 4417 costs 19.90 ', reason: incomplete}
"bad_completion:mode=refusal":
  gives:
    "*": {text: '', refusal: 'I''m sorry, but I can''t help with that request.'}
    anthropic: {text: 'I''m sorry, but I can''t help with that request.', reason: refusal}
    gemini ollama converse interactions cohere completions: {text: 'I''m sorry, but I can''t help with that request.'}
    mcp: skip not_chat
"bad_completion:mode=content_filter":
  gives:
    "* node-openai": {text: '', reason: content_filter}
    anthropic: {text: '', reason: refusal}
    gemini: {text: '', reason: SAFETY}
    ollama interactions cohere: skip not_in_dialect
    mcp: skip not_chat
    openai-streamed: ContentFilterFinishReasonError
    converse: {text: '', reason: content_filtered}
"bad_completion:mode=empty_at_limit":
  gives:
    "* node-openai": {text: '', reason: length}
    responses: {text: '', reason: max_output_tokens}
    anthropic converse: {text: '', reason: max_tokens}
    gemini cohere: {text: '', reason: MAX_TOKENS}
    mcp: skip not_chat
    openai-streamed: LengthFinishReasonError
    interactions: {text: '', reason: incomplete}
"bad_completion:mode=filtered_halfway":
  gives:
    "* node-openai": {text: 'Order 4417 costs 19.90 ', reason: content_filter}
    anthropic: {text: 'Order 4417 costs 19.90 ', reason: refusal}
    gemini: {text: 'Order 4417 costs 19.90 ', reason: SAFETY}
    ollama interactions cohere: skip not_in_dialect
    mcp: skip not_chat
    openai-streamed: ContentFilterFinishReasonError
    converse: {text: 'Order 4417 costs 19.90 ', reason: content_filtered}
"bad_completion:mode=aborted":
  gives:
    "*": {text: 'Order 4417 costs 19.90 ', reason: error}
    anthropic converse: {text: 'Order 4417 costs 19.90 ', reason: model_context_window_exceeded}
    gemini: {text: 'Order 4417 costs 19.90 ', reason: OTHER}
    cohere: {text: 'Order 4417 costs 19.90 ', reason: ERROR}
    responses ollama interactions completions: skip not_in_dialect
    mcp: skip not_chat
"bad_answer:mode=missing_field":
  ask: json
  gives:
    # The answer is a list of numbers, which has no field.
    "*": skip nothing_to_change
    mcp: skip not_chat
"bad_answer:mode=null_values":
  ask: json
  gives:
    "*": {"text": "[null,null]"}
    mcp: skip not_chat
"bad_answer:mode=wrong_types":
  ask: json
  gives:
    "*": {"text": '["1","2"]'}
    mcp: skip not_chat
"bad_completion:mode=think_tags":
  ask: json
  gives:
    "*": {"text": "<think>\nThe answer has to have the form {...}.\n</think>\n\n[1,2]"}
    mcp: skip not_chat
"bad_completion:mode=preamble":
  ask: json
  gives:
    "*": {"text": "Here is what you asked for:\n\n[1,2]"}
    mcp: skip not_chat
"bad_completion:mode=unfinished":
  gives:
    "*": {text: 'Order 4417 costs 19.90 '}
    mcp: skip not_chat
"bad_completion:mode=white_space":
  gives:
    "*": {"text": "\n\n"}
    mcp: skip not_chat
"bad_completion:mode=reasoning_only":
  gives:
    "*": {text: ''}
    mcp: skip not_chat
"bad_completion:mode=blocked_prompt":
  gives:
    "*": skip not_in_dialect
    # The test's own code takes the first of no candidates.
    gemini: TypeError
    mcp: skip not_chat
"bad_completion:mode=recitation":
  gives:
    "*": skip not_in_dialect
    gemini: {text: '', reason: RECITATION}
    mcp: skip not_chat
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
    completions: {text: '', reason: null}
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
    anthropic converse: {calls: [], reason: end_turn}
    mcp: skip not_chat
    interactions: {calls: [], reason: completed}
    cohere: {calls: [], reason: COMPLETE}
    completions: {text: ''}
"odd_reply:mode=extra_fields":
  gives:
    "*": skip nothing_to_change
    openai responses anthropic: same
    bedrock: skip nothing_to_change
    mcp: skip not_chat
"odd_reply:mode=null_fields":
  gives:
    "*": skip nothing_to_change
    openai anthropic: same
    bedrock: skip nothing_to_change
    mcp: skip not_chat
"odd_reply:mode=null_usage":
  gives:
    "*": skip nothing_to_change
    openai: {input_tokens: null}
    mcp: skip not_chat
"odd_reply:mode=empty_calls":
  gives:
    "*": skip nothing_to_change
    openai: same
    mcp: skip not_chat
"odd_reply:mode=stop_with_calls":
  ask: tools
  gives:
    "*": skip nothing_to_change
    openai: {reason: stop}
    mcp: skip not_chat
"odd_reply:mode=no_index":
  ask: tools
  gives:
    "*": skip nothing_to_change
    openai-streamed: TypeError
    # The SDK stores the call in an array under the key `undefined`.
    node-openai-streamed: {calls: []}
    mcp: skip not_chat
"odd_reply:mode=other_finish":
  gives:
    "*": skip nothing_to_change
    openai: {reason: eos}
    mcp: skip not_chat
"odd_reply:mode=no_call_id":
  ask: tools
  gives:
    "*": skip nothing_to_change
    openai: same
    mcp: skip not_chat
"odd_reply:mode=one_call_id":
  ask: tools
  gives:
    "*": skip nothing_to_change
    openai: same
    mcp: skip not_chat
"odd_reply:mode=one_index":
  ask: tools
  gives:
    # A reply with one call has only that index anyway.
    "*": skip nothing_to_change
    mcp: skip not_chat
"odd_reply:mode=blank_name":
  ask: tools
  gives:
    "*": skip nothing_to_change
    openai-streamed: same
    mcp: skip not_chat
"odd_reply:mode=repeated_name":
  ask: tools
  gives:
    "*": skip nothing_to_change
    # The stream helper joins all the strings of a call's four fragments.
    openai-streamed: {calls: [[paypaypaypay, {amount: 3}]]}
    node-openai-streamed: same
    mcp: skip not_chat
"odd_reply:mode=missing_fields":
  gives:
    "*": skip nothing_to_change
    openai: same
    mcp: skip not_chat
"odd_reply:mode=empty_part":
  gives:
    "*": skip nothing_to_change
    gemini: same
    mcp: skip not_chat
"odd_reply:mode=bare_finish":
  gives:
    "*": skip nothing_to_change
    gemini-streamed: same
    mcp: skip not_chat
"odd_reply:mode=repeated_finish":
  gives:
    "*": skip nothing_to_change
    gemini-streamed: same
    mcp: skip not_chat
"odd_reply:mode=text_with_calls":
  ask: tools
  gives:
    "*": skip nothing_to_change
    openai anthropic-whole: {text: Let me look into that.}
    bedrock: skip nothing_to_change
    mcp: skip not_chat
"odd_reply:mode=long_line":
  gives:
    "*": skip nothing_to_change
    openai-streamed responses-streamed anthropic-streamed: same
    bedrock: skip nothing_to_change
    mcp: skip not_chat
"odd_reply:mode=line_separator":
  gives:
    "*": skip nothing_to_change
    openai-streamed responses-streamed anthropic-streamed: same
    bedrock: skip nothing_to_change
    mcp: skip not_chat
"odd_reply:mode=extra_event":
  gives:
    "*": skip nothing_to_change
    responses-streamed anthropic-streamed node-openai-streamed: same
    openai-streamed: AttributeError
    bedrock: skip nothing_to_change
    mcp: skip not_chat
"odd_reply:mode=reasoning":
  gives:
    "*": skip nothing_to_change
    openai responses: same
    mcp: skip not_chat
"odd_reply:mode=two_parts":
  gives:
    "*": skip nothing_to_change
    gemini anthropic-whole: same
    bedrock: skip nothing_to_change
    mcp: skip not_chat
"odd_result:mode=notification":
  gives:
    "*": skip not_mcp
    mcp: same
"odd_result:mode=ping":
  gives:
    "*": skip not_mcp
    mcp: same
    mcp-whole: skip not_in_dialect
"odd_result:mode=image":
  gives:
    "*": skip not_mcp
    mcp: {other_blocks: [image]}
"odd_result:mode=two_texts":
  gives:
    "*": skip not_mcp
    mcp: {text: 'The tool has finished.{"order":4417,"paid":true,"city":"Zürich","total":1990}', copies_agree: false}
"odd_result:mode=resource":
  gives:
    "*": skip not_mcp
    mcp: {text: '', other_blocks: [resource], copies_agree: false}
"odd_result:mode=attachment":
  gives:
    "*": skip not_mcp
    mcp: {text: The tool has finished., other_blocks: [resource], copies_agree: false}
"odd_result:mode=no_description":
  gives:
    "*": skip not_mcp
"odd_result:mode=bare_schema":
  gives:
    "*": skip not_mcp
"odd_result:mode=dotted_name":
  gives:
    "*": skip not_mcp
"odd_result:mode=nested_schema":
  gives:
    "*": skip not_mcp
"odd_result:mode=duplicate_tool":
  gives:
    "*": skip not_mcp
"odd_result:mode=blank_cursor":
  gives:
    "*": skip not_mcp
"odd_result:mode=structured_only":
  gives:
    "*": skip not_mcp
    mcp: {text: '', copies_agree: false}
"huge_result":
  gives:
    "*": skip not_in_dialect
    mcp: {text: huge}
"mcp_fault:mode=tool_error":
  gives:
    "*": skip not_mcp
    mcp: {text: 'Error executing tool get_order: internal error', is_error: true}
"mcp_fault:mode=rpc_error":
  gives:
    "*": skip not_mcp
    mcp: MCPError -32603
"mcp_fault:mode=invalid_params":
  gives:
    "*": skip not_mcp
    mcp: MCPError -32602
"mcp_fault:mode=session_expired":
  gives:
    "*": skip not_mcp
    mcp: SessionNotFoundError -32600
    mcp-whole: skip not_in_dialect
"mcp_fault:mode=session_invalid":
  gives:
    "*": skip not_mcp
    mcp: MCPError -32000
    mcp-whole: skip not_in_dialect
"mcp_fault:mode=no_reply":
  gives:
    "*": skip not_mcp
    mcp: ConnectionClosedError -32000
"mcp_fault:mode=html_page":
  gives:
    "*": skip not_mcp
    mcp: MCPError -32600
"mcp_fault:mode=refused_client":
  gives:
    "*": skip not_mcp
    mcp: MCPError -32000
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
    converse: ServiceUnavailableException
    cohere bedrock: ServiceUnavailableError
"credentials_expire":
  gives:
    "*": AuthenticationError
    gemini: ClientError
    # These clients send no credential.
    ollama mcp: skip nothing_to_change
    converse: AccessDeniedException
    cohere: UnauthorizedError
    bedrock: PermissionDeniedError
"inline_reasoning":
  gives:
    "*": {text: "<think>\nHmm, let me ponder this first.\n</think>\n\nOrder 4417 costs 19.90 € in Zürich. It is paid."}
    mcp: skip not_chat
"inline_reasoning:unopened=true":
  gives:
    "*": {text: "Hmm, let me ponder this first.\n</think>\n\nOrder 4417 costs 19.90 € in Zürich. It is paid."}
    mcp: skip not_chat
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
"no_results:omit=true":
  gives:
    "*": skip not_in_dialect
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
