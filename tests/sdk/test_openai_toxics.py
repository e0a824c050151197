"""What the official OpenAI SDK raises or returns under each toxic: whole and streamed, mock and live."""

import json
import subprocess
import time
from dataclasses import dataclass

import gzip_upstream
import openai
import pytest
from harness import BINARY, Server

HISTORY = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "An old question, long enough to be worth dropping."},
    {"role": "assistant", "content": "An old answer, long enough to be worth dropping."},
    {"role": "user", "content": "Where is order 4417?"},
]


@dataclass
class Agent:
    server: Server
    client: openai.OpenAI
    streamed: bool

    def create(self, messages=HISTORY, **options):
        """What the SDK returns: a completion, or a list of chunks."""
        create = self.client.with_options(**options).chat.completions.create
        if self.streamed:
            return list(create(model="gpt-4o", messages=messages, stream=True, stream_options={"include_usage": True}))
        return create(model="gpt-4o", messages=messages)

    def ask(self, **options):
        """The text, and the size of the prompt as the upstream saw it."""
        reply = self.create(**options)
        if not self.streamed:
            assert reply.choices[0].finish_reason == "stop"
            return reply.choices[0].message.content, reply.usage.prompt_tokens
        choices = [choice for chunk in reply for choice in chunk.choices or []]
        assert choices[-1].finish_reason == "stop"
        return "".join(choice.delta.content or "" for choice in choices), reply[-1].usage.prompt_tokens


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    certs = tmp_path_factory.mktemp("certs")
    subprocess.run([BINARY, "certs", "--dir", certs], check=True, capture_output=True)
    upstream = gzip_upstream.start(certs)
    yield {"upstream": f"https://localhost:{upstream.server_port}/v1", "upstream_tls": {"ca": str(certs / "ca.pem")}}
    upstream.shutdown()


@pytest.fixture(params=["mock-whole", "mock-streamed", "live-whole", "live-streamed"])
def agent(request, serve, live):
    """After each test, removing its toxic must restore the healthy answer at once."""
    upstream = live if request.param.startswith("live") else {"upstream": "mock"}
    server = serve({"seed": 1, "proxies": [{"name": "p", **upstream}]})
    with openai.OpenAI(base_url=f"http://{server.address()}/v1", api_key="unused", max_retries=0, timeout=30) as client:
        agent = Agent(server, client, request.param.endswith("streamed"))
        agent.healthy = agent.ask()
        assert server.exchanges(1)[0]["outcome"] == "ok"
        yield agent
        server.remove()
        assert agent.ask() == agent.healthy


@pytest.mark.parametrize(
    ("attributes", "raised", "status", "code"),
    [
        ({}, openai.InternalServerError, 503, None),
        ({"status": 429}, openai.RateLimitError, 429, "rate_limit_exceeded"),
        ({"status": 422}, openai.UnprocessableEntityError, 422, None),
        ({"kind": "quota"}, openai.RateLimitError, 429, "insufficient_quota"),
        ({"kind": "overloaded"}, openai.InternalServerError, 503, "server_is_overloaded"),
        ({"kind": "server_error"}, openai.InternalServerError, 500, None),
        ({"kind": "bad_gateway"}, openai.InternalServerError, 502, None),
        ({"kind": "gateway_timeout"}, openai.InternalServerError, 504, None),
        ({"kind": "auth"}, openai.AuthenticationError, 401, "invalid_api_key"),
        ({"kind": "forbidden"}, openai.PermissionDeniedError, 403, "unsupported_country_region_territory"),
        ({"kind": "not_found"}, openai.NotFoundError, 404, "model_not_found"),
        ({"kind": "conflict"}, openai.ConflictError, 409, "conflict"),
        ({"kind": "context_overflow"}, openai.BadRequestError, 400, "context_length_exceeded"),
        ({"kind": "content_filter"}, openai.BadRequestError, 400, "invalid_prompt"),
    ],
)
def test_error(agent, attributes, raised, status, code):
    agent.server.add("error", attributes)
    with pytest.raises(raised) as caught:
        agent.ask()
    error = caught.value
    assert (error.status_code, error.code, error.response.headers["x-toxiagent-toxic"]) == (status, code, "t")
    assert error.response.text.startswith("<html>") if status == 502 else error.request_id.startswith("req_")
    assert "toxi" not in str(error)


def test_the_sdk_obeys_retry_after_and_recovers(agent):
    agent.server.add("error", {"status": 429, "retry_after": "1s", "retry_after_format": "ms"}, when={"first": 1})
    start = time.monotonic()
    assert agent.ask(max_retries=1) == agent.healthy
    assert time.monotonic() - start >= 1


def test_latency(agent):
    agent.server.add("latency", {"latency": 200})
    start = time.monotonic()
    assert agent.ask() == agent.healthy
    assert time.monotonic() - start >= 0.2
    with pytest.raises(openai.APITimeoutError):
        agent.ask(timeout=0.05)


@pytest.mark.parametrize("stream", ["upstream", "downstream"])
@pytest.mark.parametrize(
    ("closes_after", "patience", "raised"), [(0, 0.2, "APITimeoutError"), (20, 30, "APIConnectionError")]
)
def test_timeout(agent, stream, closes_after, patience, raised):
    agent.server.add("timeout", {"timeout": closes_after}, stream=stream)
    with pytest.raises(openai.APIError) as caught:
        agent.ask(timeout=patience)
    assert type(caught.value).__name__ == raised


@pytest.mark.parametrize("mode", ["truncated", "syntax", "empty"])
def test_broken_json_raises(agent, mode):
    agent.server.add("malformed_json", {"mode": mode})
    with pytest.raises(json.JSONDecodeError):
        agent.ask()
    exchange = agent.server.exchanges(2)[1]
    assert (exchange["status"], exchange["outcome"], exchange["cause"]) == (200, "corrupted", "injected")


def test_html_is_returned_as_a_string_or_raises_in_a_stream(agent):
    agent.server.add("malformed_json", {"mode": "html"})
    if agent.streamed:
        with pytest.raises(json.JSONDecodeError):
            agent.create()
    else:
        assert agent.create().startswith("<html>")


def test_an_error_in_a_200_is_silent_or_raises_in_a_stream(agent):
    agent.server.add("malformed_json", {"mode": "error_in_200"})
    if agent.streamed:
        with pytest.raises(openai.APIError, match="The server had an error") as caught:
            agent.create()
        assert type(caught.value) is openai.APIError
    else:
        reply = agent.create()
        assert (reply.choices, reply.error["type"]) == (None, "server_error")


@pytest.mark.parametrize(
    ("mode", "is_damaged"),
    [
        ("missing_field", lambda reply: reply.choices is None and "choices" not in reply.model_fields_set),
        ("null_field", lambda reply: reply.choices is None and "choices" in reply.model_fields_set),
        ("wrong_type", lambda reply: isinstance(reply.choices, str)),
    ],
)
def test_wrong_fields_pass_in_silence(agent, mode, is_damaged):
    agent.server.add("malformed_json", {"mode": mode})
    replies = agent.create() if agent.streamed else [agent.create()]
    assert sum(map(is_damaged, replies)) == 1


def test_partial_cuts_the_choices_short(agent):
    agent.server.add("malformed_json", {"mode": "partial"})
    damaged = agent.create()[1] if agent.streamed else agent.create()
    assert damaged.choices == []


def test_truncate_context(agent):
    _, size_without_old_turns = agent.ask(messages=[HISTORY[0], HISTORY[3]])
    agent.server.add("truncate_context")
    _, size = agent.ask()
    assert size == size_without_old_turns < agent.healthy[1]


@pytest.mark.parametrize(
    "mode", ["wrong_value", "fabricate", "contradict", "fake_reference", "outdated", "partial_truth"]
)
def test_hallucination(agent, mode):
    def unknown_fields():
        replies = agent.create() if agent.streamed else [agent.create()]
        return {json.dumps(reply.model_extra) for reply in replies}

    before = unknown_fields()
    agent.server.add("hallucination", {"mode": mode})
    text, _ = agent.ask()
    assert text != agent.healthy[0]
    planted = agent.server.exchanges(3)[2]["toxics"][0]["detail"]["planted"]
    assert planted and all(change["now"] in text for change in planted)
    assert unknown_fields() == before
