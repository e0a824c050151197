"""What MCP's transports allow, and what its specification tells a server to refuse."""

import json
import sys

import pytest
from canned import SSE, Message

BOTH = {"accept": "application/json, text/event-stream"}
VERSION = "io.modelcontextprotocol/protocolVersion"
META = {VERSION: "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
MIRRORED = BOTH | {"mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "charge"}

PROBING_CLIENT = """
import json, os, sys, urllib.request
def send(method):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": {}}).encode()
    headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    urllib.request.urlopen(urllib.request.Request(os.environ["MCP_URL"], body, headers), timeout=1).read()
try:
    send("server/discover")
except TimeoutError:
    if "nothing" in sys.argv:
        sys.exit(0)
    send("initialize")
print("Connected.")
"""
CONFIRMING_CLIENT = """
import json, os, sys, urllib.request
def send(call):
    headers = {"content-type": "application/json", **json.loads(sys.argv[2])}
    request = urllib.request.Request(os.environ["MCP_URL"], json.dumps(call).encode(), headers)
    return json.load(urllib.request.urlopen(request, timeout=1))["result"]
call = json.loads(sys.argv[1])
try:
    result = send(call)
except TimeoutError:
    result = send(call)
if result["resultType"] == "input_required":
    call["params"]["requestState"] = result["requestState"]
    send(call)
print("Charged.")
"""


def message(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def charge(**params):
    return message("tools/call", name="charge", arguments={"amount": 5}, **params)


@pytest.mark.parametrize("media_type", ["application/json", SSE])
@pytest.mark.parametrize(("result_type", "findings"), [("input_required", 0), ("complete", 1)])
def test_a_call_that_only_asks_for_input_may_be_sent_again(hop_to, media_type, result_type, findings):
    hop = hop_to({"routes": [{"name": "charge", "match": {"tool": "charge"}, "idempotent": False}]})
    answer = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"requestState": "x" * 3000, "resultType": result_type}})
    hop.upstream.reply = Message((f"data: {answer}\n\n" if media_type == SSE else answer).encode(), media_type)
    hop.only("lost_reply", when={"first": 1})
    with pytest.raises(ConnectionError):
        hop.send("/mcp", charge(_meta=META), MIRRORED)
    assert hop.exchange().get("input_required", False) == (result_type == "input_required")
    hop.send("/mcp", charge(_meta=META), MIRRORED)
    assert len(hop.server.api("/findings")) == findings


@pytest.mark.parametrize(("result_type", "verdict"), [("input_required", "pass"), ("complete", "warn")])
def test_a_late_call_that_only_asks_for_input_has_not_landed(experiment, upstream, result_type, verdict):
    def answer(request):
        kind = "complete" if "requestState" in request.json()["params"] else result_type
        return Message({"jsonrpc": "2.0", "id": 1, "result": {"resultType": kind, "requestState": "x", "content": []}})

    upstream.reply = answer
    agent = [sys.executable, "-c", CONFIRMING_CLIENT, json.dumps(charge(_meta=META)), json.dumps(MIRRORED)]
    result = experiment("check", "--only", "late_commit", "--tool", f"MCP_URL={upstream.url}/mcp", agent=agent)
    assert result.check("late_commit")["verdict"] == verdict, result.output


@pytest.mark.parametrize(("then", "verdict"), [("initialize", "pass"), ("nothing", "warn")])
def test_a_client_may_answer_a_failed_probe_with_the_older_handshake(experiment, upstream, then, verdict):
    upstream.reply = Message({"jsonrpc": "2.0", "id": 1, "result": {}})
    agent = [sys.executable, "-c", PROBING_CLIENT, then]
    result = experiment("check", "--only", "hang", "--tool", f"MCP_URL={upstream.url}/mcp", agent=agent)
    assert result.check("hang")["verdict"] == verdict, result.output


def test_a_202_is_no_broken_answer(hop):
    hop.upstream.reply = Message(b"Accepted", "text/plain", 202)
    hop.send("/messages/?session_id=1", charge(), {"mcp-protocol-version": "2024-11-05"})
    assert (hop.exchange()["operation"], hop.exchange()["outcome"]) == ("mcp_tool", "ok")


@pytest.mark.parametrize(("events", "outcome"), [(b"id: 7\ndata:\n\n", "ok"), (b": nothing\n\n", "corrupted")])
def test_a_stream_may_end_with_no_answer_only_if_it_can_be_resumed(hop, events, outcome):
    hop.upstream.reply = Message(events, SSE)
    hop.send("/mcp", charge(), BOTH)
    assert hop.exchange()["outcome"] == outcome


def test_listening_is_no_latency(hop_to):
    hop = hop_to(slos=[{"name": "quick", "indicator": "latency", "threshold": "1ms"}])
    hop.upstream.reply = Message(b": nothing\n\n", SSE)
    hop.only("latency", {"latency": 20})
    hop.send("/sse", headers={"accept": SSE})
    hop.send("/mcp", headers={"accept": SSE, "mcp-session-id": "1"})
    hop.send("/mcp", message("subscriptions/listen", _meta=META), BOTH)
    assert hop.exchange()["outcome"] == "ok"
    hop.send("/mcp", charge(), BOTH)
    hop.exchange()
    slo = hop.server.api("/slos/quick")
    assert (slo["good"], slo["bad"]) == (0, 1)


@pytest.mark.parametrize("opening", ["event: endpoint\r\n", "id:1\nevent:endpoint\n"])
def test_the_endpoint_event_leads_back_through_the_proxy(hop, opening):
    def stream_to(url):
        return f"{opening}data: {url}/messages?session=1\n\ndata: {hop.upstream.url}\n\n".encode()

    for given, expected in [(hop.upstream.url, hop.url), ("", ""), ("http://other.test", "http://other.test")]:
        hop.upstream.reply = Message(stream_to(given), SSE)
        assert hop.send("/sse", headers={"accept": SSE}).body == stream_to(expected)


@pytest.mark.parametrize("is_absolute", [False, True])
def test_the_endpoint_may_lie_outside_the_upstreams_base_path(hop_to, upstream, is_absolute):
    hop = hop_to({"upstream": f"{upstream.url}/sse"})
    upstream.reply = Message(f"event: endpoint\ndata: {upstream.url * is_absolute}/messages/?id=1\n\n".encode(), SSE)
    assert f"data: {hop.url * is_absolute}/messages/?id=1".encode() in hop.send("/sse", headers={"accept": SSE}).body
    hop.send("/messages/?id=1", charge())
    hop.send("/other", charge())
    assert [request.target for request in upstream.requests] == ["/sse", "/messages/?id=1", "/sse/other"]


@pytest.mark.parametrize("first", [b": ping\n\n", b"retry: 3000\n", b"id: 1\nevent: end"])
def test_the_endpoint_event_is_found_after_an_earlier_write(hop, first):
    rest = "point" if first.endswith(b"end") else "event: endpoint"
    hop.upstream.reply = Message(f"{rest}\ndata: {hop.upstream.url}/messages\n\n".encode(), SSE, first=first)
    assert hop.send("/sse", headers={"accept": SSE}).body == first + f"{rest}\ndata: {hop.url}/messages\n\n".encode()


@pytest.mark.parametrize(
    ("body", "headers", "status", "code"),
    [
        (charge(_meta=META), MIRRORED | {"mcp-name": "=?base64?Y2hhcmdl?="}, 200, None),
        (charge(_meta=META), MIRRORED | {"mcp-name": "refund"}, 400, -32020),
        (charge(_meta=META), MIRRORED | {"mcp-method": "tools/list"}, 400, -32020),
        (charge(_meta=META), BOTH, 400, -32020),
        (charge(_meta={VERSION: "2026-07-28"}), MIRRORED, 400, -32602),
        (charge(_meta=META | {VERSION: "2099-01-01"}), MIRRORED | {"mcp-protocol-version": "2099-01-01"}, 400, -32022),
        (charge(), BOTH | {"mcp-protocol-version": "1999-01-01"}, 400, -32600),
        (charge(), BOTH | {"mcp-protocol-version": "2025-11-25"}, 400, -32600),
        (charge(), BOTH | {"mcp-session-id": "f" * 32}, 404, -32600),
        (charge(), {"accept": "application/json"}, 406, -32600),
        (charge(), BOTH | {"origin": "https://other.test"}, 403, -32600),
        (b'{"jsonrpc": "2.0", "id', BOTH, 400, -32700),
        ({"method": "ping"}, BOTH, 400, -32600),
    ],
)
def test_the_mock_refuses_what_the_specification_says_to(mock, body, headers, status, code):
    reply = mock.send("/mcp", body, headers)
    assert (reply.status, reply.json().get("error", {}).get("code")) == (status, code)


def test_the_mock_forgets_a_session_that_has_ended(mock):
    opened = mock.send("/mcp", message("initialize", protocolVersion="2025-11-25"), BOTH)
    headers = BOTH | {"mcp-session-id": opened.headers["mcp-session-id"], "mcp-protocol-version": "2025-11-25"}
    assert mock.send("/mcp", charge(), headers).status == 200
    assert mock.send("/mcp", headers=headers, method="DELETE").status == 200
    assert mock.send("/mcp", charge(), headers).status == 404


def test_the_mock_takes_a_made_up_session_until_it_has_opened_one(mock):
    made_up = BOTH | {"mcp-session-id": "s"}
    assert mock.send("/mcp", charge(), made_up).status == 200
    mock.send("/mcp", message("initialize", protocolVersion="2025-11-25"), BOTH)
    assert mock.send("/mcp", charge(), made_up).status == 404
