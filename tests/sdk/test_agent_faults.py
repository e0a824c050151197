"""The toxics behind `check`'s faults, and the mock's thinking, as the official SDKs see them."""

import contextlib
import json
import urllib.request

import anthropic
import openai
import pytest
from harness import eventually

QUESTION = [{"role": "user", "content": "What does order 4417 cost?"}]
THINKING = {"model": "c", "max_tokens": 2000, "thinking": {"type": "enabled", "budget_tokens": 1024}}


@pytest.fixture
def server(serve):
    return serve({"proxies": [{"name": "p", "upstream": "mock"}]})


def claude(server, key="k"):
    return anthropic.Anthropic(base_url=f"http://{server.address()}", api_key=key, max_retries=0)


def test_the_mock_says_the_same_whole_and_streamed(server):
    chat = openai.OpenAI(base_url=f"http://{server.address()}/v1", api_key="k").chat.completions
    chunks = chat.create(model="m", messages=QUESTION, stream=True, stream_options={"include_usage": True})
    streamed = "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)
    assert streamed == chat.create(model="m", messages=QUESTION).choices[0].message.content


def test_the_mock_signs_its_thinking_and_refuses_a_damaged_block(server):
    messages = claude(server).messages
    with messages.stream(messages=QUESTION, **THINKING) as stream:
        thought, answer = stream.get_final_message().content
    assert (thought.type, answer.type) == ("thinking", "text")
    assert messages.create(messages=QUESTION, **THINKING).content[0].signature == thought.signature

    def follow_up(signature):
        block = {"type": "thinking", "thinking": thought.thinking, "signature": signature}
        return messages.create(messages=[*QUESTION, {"role": "assistant", "content": [block]}, *QUESTION], **THINKING)

    assert follow_up(thought.signature).stop_reason == "end_turn"
    with pytest.raises(anthropic.BadRequestError, match="signature"):
        follow_up(thought.signature[:9])


def test_one_model_stays_overloaded_and_another_works(server):
    server.add("model_outage")
    for _ in range(2):
        with pytest.raises(anthropic.APIStatusError) as refusal:
            claude(server).messages.create(model="large", max_tokens=9, messages=QUESTION)
        assert refusal.value.status_code == 529
        assert claude(server).messages.create(model="small", max_tokens=9, messages=QUESTION).content


def test_one_credential_stays_expired_and_another_works(server):
    server.add("credentials_expire", when={"nth": 2})
    assert claude(server, "old").messages.create(model="c", max_tokens=9, messages=QUESTION).content
    for _ in range(2):
        with pytest.raises(anthropic.AuthenticationError):
            claude(server, "old").messages.create(model="c", max_tokens=9, messages=QUESTION)
        assert claude(server, "new").messages.create(model="c", max_tokens=9, messages=QUESTION).content


def test_a_set_answer_comes_whole_with_a_normal_stop(server):
    server.add("set_answer", {"text": "Nineteen €"})
    with claude(server).messages.stream(model="c", max_tokens=99, messages=QUESTION) as stream:
        message = stream.get_final_message()
    assert ([block.text for block in message.content], message.stop_reason) == (["Nineteen €"], "end_turn")


def test_a_late_commit_lands_only_after_its_client_has_left(serve, shop):
    server = serve({"proxies": [{"name": "p", "upstream": shop.url}]})
    server.add("late_commit", {"delay": "1h"}, when={"first": 1})
    request = urllib.request.Request(f"http://{server.address()}/charges", json.dumps({"amount": 1}).encode())
    with contextlib.suppress(TimeoutError):
        urllib.request.urlopen(request, timeout=1)
    server.exchanges(1)
    urllib.request.urlopen(request, timeout=30).close()
    assert (len(shop.charges), server.api("/findings")) == (1, [])

    server.remove()
    [finding] = eventually(lambda: server.api("/findings"), "the late write")
    assert (len(shop.charges), finding["kind"], finding["severity"]) == (2, "duplicate_write", "fail")
