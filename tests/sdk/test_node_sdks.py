"""OpenAI's and Anthropic's Node SDKs, with their stream accumulators, a network hop from the mock."""

import json
import subprocess
from pathlib import Path

TEXT = "Order 4417 costs 19.90 € in Zürich."
CELLS = ["openai", "openai-streamed", "responses", "responses-streamed", "anthropic", "anthropic-streamed"]


def streams(openai, responses, anthropic, whole=TEXT):
    return dict(zip(CELLS, [whole, openai, whole, responses, whole, anthropic], strict=True))


def everywhere(outcome):
    return dict.fromkeys(CELLS, outcome)


CASES = {
    "healthy": ("noop", {}, everywhere(TEXT)),
    "healthy tools": ("noop", {}, everywhere('{"amount":3}')),
    "rate limit": ("error", {"kind": "rate_limit"}, everywhere("RateLimitError")),
    "overflow": ("error", {"kind": "context_overflow"}, everywhere("BadRequestError")),
    "lost reply": ("reset_peer", {}, everywhere("APIConnectionError")),
    "added claim": ("hallucination", {"text": "It is free."}, everywhere(f"{TEXT} It is free.")),
    "wrong tools": ("hallucination", {"path": "amount", "text": "9"}, everywhere('{"amount":9}')),
    "broken json": ("malformed_json", {}, streams("OpenAIError", "OpenAIError", "AnthropicError", "SyntaxError")),
    "early end": ("broken_stream", {}, streams("OpenAIError", "Order 44", "AnthropicError")),
    "error event": ("broken_stream", {"mode": "error"}, streams("APIError", "APIError", "APIError")),
    **{
        mode: ("odd_stream", {"mode": mode}, everywhere(TEXT))
        for mode in ["split", "comments", "crlf", "control_fields", "empty_chunks", "coalesce"]
    },
}


def test_what_the_node_sdks_give_or_raise(serve):
    replies = [{"match": {"body": '"tools"'}}, {"text": TEXT}]
    upstream = serve({"proxies": [{"name": "p", "upstream": "mock", "mock": {"replies": replies}}]})
    server = serve({"seed": 1, "proxies": [{"name": "p", "upstream": f"http://{upstream.address()}"}]})
    toxics = {name: {"type": kind, "attributes": attributes} for name, (kind, attributes, _) in CASES.items()}
    command = [
        "node",
        Path(__file__).with_name("node_sdks.js"),
        server.admin,
        f"http://{server.address()}",
        json.dumps(toxics),
    ]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    seen = json.loads(result.stdout)
    assert {name: seen[name] for name, (_, _, expected) in CASES.items() if seen[name] != expected} == {}
