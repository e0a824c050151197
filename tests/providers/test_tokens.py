"""The tokens that each provider reports, and what they cost."""

import pytest
from canned import Message, sse

CHAT = ("/v1/chat/completions", {"model": "m", "messages": [{"role": "user", "content": "Hi"}]})
MESSAGES = ("/v1/messages", CHAT[1] | {"max_tokens": 9})
GEMINI = ("/v1/models/m:generateContent", {"contents": [{"parts": [{"text": "Hi"}]}]})
CHOICES = [{"index": 0, "delta": {"content": "Hello"}, "finish_reason": "stop"}]
CANDIDATES = [{"content": {"parts": [{"text": "Hello"}]}, "finishReason": "STOP"}]
ROUNDS = [{"type": "message", "input_tokens": 200, "output_tokens": 5}] * 40

CASES = {
    "compaction": (
        MESSAGES,
        {
            "content": [],
            "usage": {
                "input_tokens": 200,
                "output_tokens": 5,
                "iterations": [*ROUNDS, {"type": "compaction", "input_tokens": 50_000, "output_tokens": 100}],
            },
        },
        (50_200, 105),
    ),
    "tool use": (
        GEMINI,
        {"candidates": CANDIDATES, "usageMetadata": {"promptTokenCount": 9, "toolUsePromptTokenCount": 4000}},
        (4009, 0),
    ),
    "list stream": (
        ("/v1/models/m:streamGenerateContent", GEMINI[1]),
        [
            {"candidates": CANDIDATES, "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": count}}
            for count in [1, 5]
        ],
        (9, 5),
    ),
    "thinking only in the total": (
        CHAT,
        {"choices": CHOICES, "usage": {"prompt_tokens": 35, "completion_tokens": 12, "total_tokens": 109}},
        (35, 74),
    ),
    "groq, with no [DONE]": (
        (CHAT[0], CHAT[1] | {"stream": True}),
        sse({"choices": CHOICES, "x_groq": {"usage": {"prompt_tokens": 18, "completion_tokens": 73}}}),
        (18, 73),
    ),
    "stored prompt": (
        ("/v1/responses", {"prompt": {"id": "pmpt_1"}}),
        {"output": [], "usage": {"input_tokens": 9, "output_tokens": 5}},
        (9, 5),
    ),
    "cohere's billed units": (
        ("/v2/chat", CHAT[1]),
        {
            "message": {},
            "usage": {
                "billed_units": {"input_tokens": 7, "output_tokens": 88},
                "tokens": {"input_tokens": 69, "output_tokens": 89},
            },
        },
        (7, 88),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_reported_tokens_are_counted(hop, case):
    request, reply, (sent, made) = CASES[case]
    hop.upstream.reply = reply if isinstance(reply, Message) else Message(reply)
    hop.send(*request)
    exchange = hop.exchange()
    assert (exchange["outcome"], exchange["tokens"]) == ("ok", {"input": sent, "output": made, "estimated": False})


def test_cached_input_has_a_price_of_its_own(hop_to):
    hop = hop_to(prices={"m": {"input": 10, "cached_input": 1, "output": 20}})
    of_openai = {"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 900}}
    of_anthropic = {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 50}
    of_bedrock = {"inputTokens": 100, "cacheReadInputTokens": 900, "outputTokens": 50}
    for request, reply in [
        (CHAT, {"choices": CHOICES, "usage": of_openai}),
        (MESSAGES, {"content": [], "usage": of_anthropic}),
        (("/model/m/converse", {"messages": []}), {"output": {}, "usage": of_bedrock}),
    ]:
        hop.upstream.reply = Message(reply)
        hop.send(*request)
        exchange = hop.exchange()
        assert exchange["tokens"] == {"input": 1000, "cached_input": 900, "output": 50, "estimated": False}
        assert exchange["cost"] == pytest.approx((100 * 10 + 900 * 1 + 50 * 20) / 1e6)


def test_a_queued_reply_is_counted_once_when_it_is_fetched(hop):
    queued = {"id": "resp_1", "status": "queued", "output": [], "usage": None}
    hop.upstream.reply = Message(queued)
    hop.send("/v1/responses", {"model": "m", "input": "Hi", "background": True})
    assert hop.exchange()["tokens"] == {"input": 0, "output": 0, "estimated": False}

    done = queued | {"status": "completed", "usage": {"input_tokens": 9, "output_tokens": 5}}
    counted = []
    for reply in [queued, done, done]:
        hop.upstream.reply = Message(reply)
        hop.send("/v1/responses/resp_1")
        counted.append((hop.exchange()["model"], hop.exchange()["tokens"]))
    assert counted == [(None, None), ("m", {"input": 9, "output": 5, "estimated": False}), (None, None)]
