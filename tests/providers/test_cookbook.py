"""Each spec in the cookbook puts on the wire what its row says."""

import http.client
import json
import re
import subprocess

from harness import BINARY, ROOT

TURNS = [{"role": role, "content": "Some words. " * 9} for role in ["user", "assistant", "user"]]
CHAT = {"model": "m", "messages": TURNS}
PAY = {"name": "pay", "parameters": {"properties": {"to": {"const": "a long name"}}, "required": ["to"]}}
CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "charge", "arguments": {"amount": 1}}}
REQUESTS = {
    "whole": ("/v1/chat/completions", CHAT),
    "stream": ("/v1/chat/completions", CHAT | {"stream": True}),
    "tool": ("/v1/chat/completions", CHAT | {"tools": [{"function": PAY}]}),
    "tool stream": ("/v1/chat/completions", CHAT | {"tools": [{"function": PAY}], "stream": True}),
    "anthropic": ("/v1/messages", CHAT | {"stream": True, "max_tokens": 99}),
    "responses": ("/v1/responses", {"model": "m", "input": "hi", "stream": True}),
    "ollama": ("/api/chat", CHAT),
    "mcp": ("/mcp", CALL),
}
# The requests to send on one connection, and a pattern for what comes back.
EXPECTED = {
    "odd_stream:mode=control_fields": (["stream"], r"retry: 3000\n\nid:\n\n"),
    "odd_stream:mode=comments": (["stream"], r"\n\n: keep-alive\n\n"),
    "odd_stream:mode=empty_chunks": (["stream"], r'"choices":\[\]'),
    "malformed_json:mode=missing_field,path=choices[0].delta": (["stream"], r'\[{"index":0,"logprobs"'),
    "odd_stream:mode=split": (["stream"], "\ufffd"),
    "broken_stream:at=tool_arguments": (["tool stream"], r'"arguments":"{\\"to"[^\n]*\n\n<end>'),
    "bad_tool_call:honest=true": (["tool"], r'"{\\"to\\":\\"a l".*"finish_reason":"length"'),
    "bad_tool_call": (["tool"], r'"{\\"to\\":\\"a l".*"finish_reason":"tool_calls"'),
    "bad_tool_call:mode=unknown_tool": (["tool"], '"name":"pay_v2"'),
    "bad_tool_call:mode=same_id": (["tool"], r'("id":"call_\w+").*\1'),
    "bad_tool_call:mode=same_index": (["tool stream"], r'"index":0,"id":"call_.*"id":"call_[^\n]*}"},"index":0}'),
    "broken_stream:mode=duplicate,at=finish": (["tool stream"], r'_reason":"tool_calls".*_reason":"tool_calls"'),
    "error:kind=rate_limit": (["whole"] * 3, "^429.*<end>429.*<end>429"),
    "error:kind=rate_limit,retry_after=20s": (["whole"], "retry-after: 20\n"),
    "error:kind=rate_limit,retry_after=20s,retry_after_format=date": (["whole"], "retry-after: [^\n]* GMT\n"),
    "error:kind=rate_limit,retry_after=113h": (["whole"], "retry-after: 406800\n"),
    "error:kind=quota": (["whole"], "^429.*insufficient_quota"),
    "broken_stream:mode=error": (["anthropic"], "^200.*text_delta.*event: error.*overloaded_error"),
    "broken_stream:mode=error,when.duration=2m": (["anthropic"] * 2, "overloaded_error.*<end>200.*overloaded_error"),
    "malformed_json:mode=error_in_200": (["whole"], r'^200.*\n{"error":'),
    "broken_stream:mode=error,at=3": (["responses"], r"response.in_progress[^\n]*\n\nevent: error\n"),
    "broken_stream": (["stream"], r'"finish_reason":null}\]}\n\n<end>'),
    "broken_stream:at=finish": (["responses"], r"output_item.done[^\n]*\n\n<end>"),
    "bad_completion:mode=empty": (["whole"], '"content":null.*"finish_reason":"stop"'),
    "bandwidth:rate=0": (["whole"], r"^200.*\n\n<TimeoutError>"),
    "broken_stream:mode=stall": (["stream"], r'"content":"aske"[^\n]*\n\n<TimeoutError>'),
    "broken_stream:mode=pings,at=start": (["stream"], r"^200[^{]*: keep-alive\n\n<enough>"),
    "mcp_fault:mode=no_reply": (["mcp"], r"^200[^{]*text/event-stream[^{]*<end>"),
    "error:status=500,match.operation=mcp_tool": (["mcp"], "^500"),
    "reset_peer:stream=upstream,match.operation=mcp_tool": (["mcp"], "^<ConnectionResetError> upstream None"),
    "broken_stream:mode=reset,when.first=1": (["stream"] * 2, r"aske.*<ConnectionResetError>200.*\[DONE\]"),
    "mcp_fault:mode=session_expired,when.max_hits=1": (["mcp"] * 2, "^404.*Session not found.*<end>404"),
    "error:kind=context_overflow": (["ollama"], '^400.*{"error":"prompt too long'),
    "truncate_context": (["whole"], '"prompt_tokens":31,'),
    "error:status=500,forward=true": (["mcp"], "^500.* upstream 200"),
    "reset_peer": (["mcp"], "^<ConnectionResetError> upstream 200"),
    "error:status=403,body=<html><title>Just a moment...</title>Checking DNS</html>": (["whole"], "^403.*text/html"),
    "error:kind=bad_gateway,status=503": (["whole"], "^503.*<h1>503 Service Unavailable"),
    "timeout:stream=upstream,timeout=1,when.nth=2": (["whole"] * 2, "^200.*<end><RemoteDisconnected>"),
}


def transcript(connection, request):
    path, body = REQUESTS[request]
    heard = ""
    try:
        connection.request("POST", path, json.dumps(body), {"mcp-session-id": "s"} if request == "mcp" else {})
        reply = connection.getresponse()
        heard = f"{reply.status}\n{reply.headers}"
        while chunk := reply.read1():
            heard += chunk.decode(errors="replace")
            if heard.endswith("\n\n: keep-alive\n\n") and "{" not in heard and "odd_stream" not in heard:
                return heard + "<enough>"
        reply.close()
        return heard + "<end>"
    except OSError as error:
        connection.close()
        return f"{heard}<{type(error).__name__}>"


def test_every_spec_does_what_its_row_says(serve):
    specs = re.findall(r"\| `([^`]*)` \| \[", (ROOT / "docs/cookbook.md").read_text())
    assert specs == list(EXPECTED)
    server = serve({"proxies": [{"name": "p", "upstream": "mock"}]})
    wrong = {}
    for spec, (requests, pattern) in EXPECTED.items():
        server.api("/reset", "POST")
        server.api("/journal", "DELETE")
        subprocess.run([BINARY, "toxic", "add", spec, "--admin", server.admin], check=True)
        connection = http.client.HTTPConnection(server.address(), timeout=1.5 if "Timeout" in pattern else 30)
        heard = "".join(transcript(connection, request) for request in requests)
        connection.close()
        heard += f" upstream {server.exchanges(len(requests))[-1]['upstream_status']}"
        if not re.search(pattern, heard, re.DOTALL):
            wrong[spec] = heard
    assert wrong == {}
