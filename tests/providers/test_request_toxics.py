"""Toxics that edit or refuse a request. The mock quotes what it was given, and refuses an invalid history."""

import pytest
from matrix import HISTORY, Cell, every_dialect
from providers import PROVIDERS

REFUSED = {"gemini": "ClientError", "ollama": "ResponseError"}
THROTTLED = REFUSED | {"converse": "ThrottlingException", "*": "RateLimitError"}
ERRORS = {
    "rate_limit": THROTTLED | {"cohere": "TooManyRequestsError"},
    "quota": THROTTLED | {"anthropic": "BadRequestError", "cohere": "ApiError"},
    "context_overflow": REFUSED | {"converse": "ValidationException", "*": "BadRequestError"},
}
WITH_RESULTS = [*HISTORY, ("tool", "balance 10"), ("tool", "balance 25")]


def test_bad_tool_result_is_aimed_by_tool_and_makes_the_mock_call_again(cell):
    cell.only("bad_tool_result")
    assert cell.ask([*HISTORY, ("tool", "fine")], tools=True).calls == [("pay", {"amount": 3})]
    cell.only("bad_tool_result", match={"tool": "other"})
    assert "balance 25" in cell.ask(WITH_RESULTS).text


def test_usage_limit(cell):
    for attributes, kind in [({"requests": 1, "per": "1h"}, "rate_limit"), ({"tokens": 5}, "quota")]:
        cell.only("usage_limit", attributes)
        assert cell.ask().finished
        cell.exchange()
        assert cell.outcome() == cell.expected(ERRORS[kind])
    cell.only("usage_limit", {"context_tokens": 20})
    assert cell.outcome() == cell.expected(ERRORS["context_overflow"])
    assert cell.ask([HISTORY[0], HISTORY[3]]).finished


@pytest.mark.parametrize("dialect", ["converse", "bedrock"])
def test_a_signed_request_is_left_alone_by_a_proxy_that_cannot_sign_it_again(serve, dialect):
    mock = serve({"proxies": [{"name": "p", "upstream": "mock"}]})
    server = serve({"proxies": [{"name": "p", "upstream": f"http://{mock.address()}"}]})
    cell = Cell(server, f"http://{server.address()}", dialect, streamed=False)
    healthy = cell.ask()
    cell.only("truncate_context", {"keep": 0})
    assert cell.ask() == healthy
    assert [skipped["reason"] for skipped in cell.exchange()["skipped"]] == ["signed_request"]


def test_a_client_that_obeys_retry_after_succeeds_on_its_next_attempt(serve):
    for dialect in ["openai", "anthropic"]:
        server = serve({"proxies": [{"name": "p", "upstream": "mock"}]})
        provider = PROVIDERS[dialect](f"http://{server.address()}")
        provider.client = provider.client.with_options(max_retries=1)
        provider.ask(HISTORY, streamed=False)
        server.add("usage_limit", {"requests": 1, "per": "2s"})
        assert provider.ask(HISTORY, streamed=False) == provider.ask(HISTORY, streamed=False)
        assert [exchange["status"] for exchange in server.exchanges(4)] == [200, 200, 429, 200]


@every_dialect
def test_patch(cell):
    healthy = cell.ask()
    cell.only("patch", {"replace": {"regex": "4417", "text": "9"}}, stream="upstream")
    assert "Where is order 9?" in cell.ask().text
    cell.only("patch", {"replace": {"regex": "You ", "text": "She "}})
    assert cell.ask().text == healthy.text.replace("You ", "She ")
