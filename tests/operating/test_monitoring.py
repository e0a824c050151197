"""What is on, what is happening now, and what has happened: metrics, filters, history and traces."""

import json
import re
import socket
import subprocess
import threading
from base64 import b64encode

import anthropic
import pytest
from canned import Hop, Message
from fleet import ask
from game_day import TWO_PROXIES, hung_requests, status_for
from google.protobuf.json_format import ParseDict
from harness import BINARY, ROOT, eventually
from opentelemetry import trace
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

TRACE = "00000000000000000000000000001e10"
PARENT = f"00-{TRACE}-00f067aa0ba902b7-01"


@pytest.fixture
def server(serve):
    return serve({"proxies": TWO_PROXIES})


def test_a_toxics_series_begin_at_zero_and_the_switches_show_what_is_on(server):
    labels = '{proxy="p",toxic="t",type="error"}'
    server.add("error", when={"max_hits": 1})
    assert [server.metric(name + labels) for name in ["toxic_injections_total", "toxic_enabled"]] == [0, 1]
    status_for(server)
    assert [server.metric(name + labels) for name in ["toxic_injections_total", "toxic_enabled"]] == [1, 0]
    assert server.metric('agent_requests_total{agent="red",outcome="error",cause="injected"}') == 1

    switches = ["chaos_enabled", 'scenario_running{scenario="full_outage"}']
    assert [server.metric(name) for name in switches] == [1, 0]
    server.api("/scenarios/full_outage/start", "POST")
    server.api("/chaos", "PATCH", {"enabled": False})
    assert [server.metric(name) for name in switches] == [0, 1]


def test_requests_in_progress_are_listed_with_the_toxics_that_hold_them(server):
    server.add("timeout", stream="upstream")
    with hung_requests(server, 2):
        eventually(lambda: sum(each["held_ms"] is not None for each in server.api("/requests")) == 2, "both")
        assert {(each["agent"], *each["toxics"]) for each in server.api("/requests")} == {("red", "t")}
        assert (server.metric('requests_in_flight{proxy="p"}'), server.api("/requests?proxy=q")) == (2, [])
    eventually(lambda: server.metric('requests_in_flight{proxy="p"}') == 0, "their end")


def test_the_journal_and_the_findings_are_filtered_and_paged(server):
    server.add("error", {"kind": "rate_limit", "retry_after": "1h"}, when={"first": 2})
    for _ in range(3):
        ask(server, headers={"x-agent-id": "007"})
    ask(server, headers={"traceparent": PARENT}, proxy="q")
    for query, ids in {
        "agent=007": [1, 2, 3],
        "outcome=ok&call=1": [3],
        "cause=injected": [1, 2],
        "toxic=t&before=2": [1],
        "route=POST+/v1/chat/completions&before=4&limit=2": [2, 3],
        "route=other": [],
        f"trace_id={TRACE}": [4],
    }.items():
        assert [each["id"] for each in server.api(f"/journal?{query}")] == ids, query
    assert server.api("/journal?proxy=q")[0]["trace_id"] == TRACE

    [finding] = server.api("/findings?kind=ignored_retry_after&severity=fail&agent=007")
    for query in ["agent=7", "kind=retry_storm", "route=other", f"kind=ignored_retry_after&before={finding['id']}"]:
        assert server.api(f"/findings?{query}") == []
    assert [server.call(path).status for path in ["/journal?outcome=fine", "/journal?severity=fail"]] == [400, 400]


def test_the_history_has_the_traffic_the_budgets_and_the_changes(serve):
    server = serve({"proxies": TWO_PROXIES, "slos": [{"name": "s", "objective": 0.5}]})
    server.add("error", when={"first": 1})
    for _ in range(4):
        status_for(server)
    history = server.api("/history")
    counted = [
        (each["outcome"], each["cause"])
        for point in history["points"]
        for each in point["requests"]
        for _ in range(each["count"])
    ]
    assert sorted(counted) == [("error", "injected")] + [("ok", "none")] * 3
    assert history["points"][-1]["slos"] == {"s": {"events": 4, "budget_remaining": 0.5, "burn_rate": 0.5}}
    assert [mark["action"] for mark in history["marks"]] == ["toxic.add"]


def spans_in(collector):
    """Decodes with OpenTelemetry's own messages. OTLP's JSON differs from protobuf's only in its ids."""
    spans = []
    for request in list(collector.requests):
        text = re.sub(
            r'Id":"(\w+)"', lambda id: f'Id":"{b64encode(bytes.fromhex(id[1])).decode()}"', request.body.decode()
        )
        [resource] = ParseDict(json.loads(text), ExportTraceServiceRequest()).resource_spans
        spans += resource.scope_spans[0].spans
    return spans


def facts_of(span):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes}


def test_each_attempt_is_a_span_inside_an_instrumented_sdks_trace(serve, upstream):
    own_spans = InMemorySpanExporter()
    trace.set_tracer_provider(provider := TracerProvider())
    provider.add_span_processor(SimpleSpanProcessor(own_spans))
    server = serve(
        {"proxies": TWO_PROXIES, "otlp": {"endpoint": upstream.url, "headers": {"x-api-key": "for-the-collector"}}}
    )
    server.add("error", {"kind": "rate_limit", "retry_after": 0}, name="storm", when={"first": 1})
    client = anthropic.Anthropic(base_url=f"http://{server.address()}", api_key="sk-ant-" + "a1b2" * 8)
    client.messages.create(model="m", max_tokens=99, messages=[{"role": "user", "content": "A private question."}])

    [call] = own_spans.get_finished_spans()
    failed, retried = eventually(lambda: len(spans := spans_in(upstream)) == 2 and spans, "the spans")
    for span in [failed, retried]:
        assert (int.from_bytes(span.trace_id), int.from_bytes(span.parent_span_id)) == (
            call.context.trace_id,
            call.context.span_id,
        )
        assert call.start_time <= span.start_time_unix_nano <= call.end_time and span.kind == Span.SPAN_KIND_CLIENT
    assert (failed.name, failed.status.code) == ("toxiagent storm POST /v1/messages", Status.STATUS_CODE_ERROR)
    assert (facts_of(failed)["error.type"], len(failed.events)) == ("429", 1)
    assert (facts_of(retried)["http.request.resend_count"], retried.status.code) == (1, Status.STATUS_CODE_UNSET)
    assert "gen_ai.request.model" not in facts_of(retried) and failed.span_id != retried.span_id
    for request in upstream.requests:
        assert (request.target, request.headers["x-api-key"]) == ("/v1/traces", "for-the-collector")
        assert b"a1b2" not in request.body and b"private" not in request.body


def test_a_span_follows_mcps_context_and_the_sampled_flag_or_has_a_trace_of_its_own(serve, upstream):
    server = serve({"proxies": TWO_PROXIES, "otlp": {"endpoint": f"{upstream.url}/otel/v1/traces"}})
    ask(server, "not sampled", {"traceparent": PARENT[:-1] + "0"})
    ask(server, "no parent", {"traceparent": "nonsense"})
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {"_meta": {"traceparent": PARENT}}}
    Hop(server).send("/mcp", call)
    alone, of_mcp = eventually(lambda: len(spans := spans_in(upstream)) >= 2 and spans, "the spans")
    assert (alone.parent_span_id, facts_of(alone)["gen_ai.request.model"]) == (b"", "m")
    assert (of_mcp.trace_id.hex(), upstream.requests[0].target) == (TRACE, "/otel/v1/traces")


def test_a_collector_that_hangs_holds_no_request_and_loses_spans_in_the_open(serve, upstream):
    released = threading.Event()
    upstream.reply = lambda _: released.wait(60) and Message({}, status=500)
    server = serve({"proxies": TWO_PROXIES, "otlp": {"endpoint": upstream.url}})
    status_for(server)
    eventually(lambda: upstream.requests, "the first export")
    assert [status_for(server) for _ in range(20)] == [200] * 20
    released.set()
    eventually(lambda: server.metric("spans_dropped_total") == 21, "the count")


@pytest.mark.parametrize(("excess", "status"), [(0, b"200"), (1, b"431"), (140_000, b"431")])
def test_the_limit_on_a_head_is_exact(server, excess, status):
    start, end = b"GET /v1/models HTTP/1.1\r\nhost: a\r\nx-long: ", b"\r\n\r\n"
    host, port = server.address().split(":")
    with socket.create_connection((host, port), timeout=30) as client:
        client.sendall(start.ljust((256 << 10) + excess - len(end), b"a") + end)
        assert client.recv(12).endswith(status)


def validate(path):
    return subprocess.run([BINARY, "validate", path], capture_output=True, text=True)


def test_validate_warns_of_names_that_match_nothing(tmp_path):
    toxics = [{"type": "noop", "match": {"route": route}} for route in ["charge", "chrage", "POST /v1/*", "*/models"]]
    proxy = {"name": "p", "upstream": "mock", "routes": [{"name": "charge"}], "toxics": toxics}
    (tmp_path / "c.yaml").write_text(
        json.dumps({"proxies": [proxy], "slos": [{"name": "s", "match": {"proxy": ["p", "q*"]}}]})
    )
    result = validate(tmp_path / "c.yaml")
    assert (result.returncode, re.findall(r'names the (\w+) "(.*)"', result.stderr)) == (
        0,
        [("route", "chrage"), ("proxy", "q*")],
    )


SAMPLES = sorted(path for path in (ROOT / "tests/formats").glob("*-[0-9]*") if not path.name.startswith("redis"))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_validate_knows_each_kind_of_file(sample, tmp_path):
    kind = re.match(r"[a-z-]+?(?=-\d)", sample.name)[0].replace("audit", "journal or audit")
    result = validate(sample)
    assert result.returncode == 0 and (f"valid {kind}" in result.stdout or kind == "proxies"), result.stderr
    if sample.suffix == ".json":
        (tmp_path / sample.name).write_text(sample.read_text()[:-9])
        assert validate(tmp_path / sample.name).returncode == 2
