"""What each SDK makes of a broken, slow or odd stream."""

import time

from matrix import every_dialect

# These SDKs let the exceptions of httpx through, and boto3 those of urllib3.
BARE_HTTPX = ["gemini", "ollama", "cohere"]
CONNECTION_LOST = dict.fromkeys(BARE_HTTPX, "ReadError") | {"converse": "ProtocolError", "*": "APIConnectionError"}
TIMED_OUT = dict.fromkeys(BARE_HTTPX, "ReadTimeout") | {"converse": "ReadTimeoutError", "*": "APITimeoutError"}
IN_STREAM_ERROR = {
    "anthropic": "APIStatusError",
    "gemini": "ServerError",
    "ollama": "ResponseError",
    "converse": "EventStreamError",
    "interactions": "YieldedError",
    "cohere": "YieldedError",
    "*": "APIError",
}


def verdict(cell):
    return cell.exchange()["outcome"], cell.exchange()["cause"]


@every_dialect
def test_a_clean_early_end_is_taken_in_silence_by_all_but_responses(stream):
    healthy = stream.ask()
    for at, text in [("text", "You aske"), ("finish", healthy.text)]:
        stream.only("broken_stream", {"at": at})
        answer = stream.outcome()
        if stream.dialect == "responses":
            assert answer == "RuntimeError"
        else:
            # Gemini's last event has words of its own beside the finish reason.
            assert answer.text == text or (stream.dialect == "gemini" and text.startswith(answer.text))
            assert not answer.finished
        assert verdict(stream) == ("corrupted", "injected")


@every_dialect
def test_reset_stall_and_error(stream):
    healthy = stream.ask()
    for mode, timeout, raised, ending in [
        ("reset", None, CONNECTION_LOST, "dropped"),
        ("stall", 0.5, TIMED_OUT, "cancelled"),
        ("error", None, IN_STREAM_ERROR, "corrupted"),
    ]:
        stream.only("broken_stream", {"mode": mode})
        assert stream.outcome(timeout=timeout) == stream.expected(raised), mode
        assert verdict(stream) == (ending, "injected"), mode
    stream.only("broken_stream", {"mode": "stall", "duration": "50ms"})
    assert stream.ask() == healthy


def test_pings_keep_a_stalled_stream_open(stream):
    healthy = stream.ask()
    stream.only("broken_stream", {"mode": "pings", "duration": "1100ms"})
    assert stream.ask() == healthy
    reasons = [skipped["reason"] for skipped in stream.exchange()["skipped"]]
    has_no_keep_alive = stream.dialect in ["gemini", "ollama", "converse", "bedrock"]
    assert reasons == (["not_in_dialect"] if has_no_keep_alive else [])


def test_slow_stream(stream):
    healthy = stream.ask()
    stream.only("slow_stream", {"first_token": "200ms", "tokens_per_second": 200})
    start = time.monotonic()
    assert stream.ask() == healthy
    assert time.monotonic() - start >= 0.35 and stream.exchange()["first_token_ms"] >= 200


def test_odd_streams_give_the_same_content(stream):
    healthy = stream.ask(), stream.ask(tools=True)
    illegal = {"comments": "not_in_dialect", "control_fields": "not_in_dialect"}
    # AWS's frames are binary, and have no line ends.
    binary = illegal | {"crlf": "not_in_dialect"}
    gemini = illegal | {"crlf": "nothing_to_change"}
    skips = stream.expected({"gemini": gemini, "ollama": illegal, "converse": binary, "bedrock": binary, "*": {}})
    for mode in ["split", "comments", "crlf", "control_fields", "empty_chunks", "coalesce"]:
        stream.only("odd_stream", {"mode": mode})
        if mode == "control_fields" and stream.dialect in ["openai", "azure", "responses"]:
            # The stream is legal, but this SDK parses a block that has no data as JSON.
            assert stream.outcome() == "JSONDecodeError"
            continue
        assert stream.ask() == healthy[0], mode
        exchange = stream.exchange()
        assert (exchange["outcome"], next((each["reason"] for each in exchange["skipped"]), None)) == (
            "ok",
            skips.get(mode),
        ), mode
        assert stream.ask(tools=True) == healthy[1], mode


def test_a_failed_response_is_an_event_that_the_sdk_reads_and_does_not_raise(serve):
    import openai
    from openai.types.responses import ResponseError

    toxics = [{"type": "stream_failed"}]
    server = serve({"proxies": [{"name": "p", "upstream": "mock", "toxics": toxics}]})
    client = openai.OpenAI(base_url=f"http://{server.address()}/v1", api_key="k")
    events = list(client.responses.create(model="m", input="Hello", stream=True))
    failed = events[-1].response
    assert (events[-1].type, failed.status, failed.id) == ("response.failed", "failed", events[0].response.id)
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert ResponseError.model_validate(failed.error.model_dump()).code == "server_error"
