"""Replies in the forms that only some servers send, and replies that say why they have no answer."""

import json

import openai
import pytest
from matrix import ALIKE, HISTORY

CHAT = ["openai"]
# The dialects in which each form is known, and whether it needs a stream or a whole reply.
FORMS = {
    "extra_fields": (["openai", "responses", "anthropic"], None),
    "null_fields": (["openai", "anthropic"], None),
    "empty_calls": (CHAT, None),
    "reasoning": (["openai", "responses"], None),
    "extra_event": (["responses", "anthropic"], True),
    "two_parts": (["anthropic"], False),
}
QUESTION = {"model": "m", "messages": [{"role": "user", "content": "Pay."}]}
PAY = {"type": "function", "function": {"name": "pay", "parameters": {"properties": {"n": {"type": "integer"}}}}}


def has_acted(cell):
    return [toxic["type"] for toxic in cell.exchange()["toxics"]] == ["odd_reply"]


@pytest.mark.parametrize("mode", FORMS)
def test_the_official_sdk_reads_the_same_answer_and_calls(cell, mode):
    dialects, needs_stream = FORMS[mode]
    answer, calls = cell.ask().text, cell.ask(tools=True).calls
    dialect = ALIKE.get(cell.dialect, cell.dialect)
    if (mode, dialect, cell.streamed) == ("extra_event", "openai", True):
        pytest.skip("the SDK's stream helper fails on Azure's chunks, so the next test reads them")
    cell.only("odd_reply", {"mode": mode})
    assert cell.ask().text == answer
    is_known = cell.dialect != "bedrock" and dialect in dialects and needs_stream in (None, cell.streamed)
    assert has_acted(cell) == (is_known or (mode, cell.dialect) == ("two_parts", "gemini"))
    assert cell.exchange()["outcome"] == "ok"
    assert cell.ask(tools=True).calls == calls


def test_the_forms_of_compatible_servers(mock):
    client = openai.OpenAI(base_url=f"http://{mock.server.address()}/v1", api_key="unused", max_retries=0)

    def create(mode, **more):
        mock.only("odd_reply", {"mode": mode})
        return client.chat.completions.create(**QUESTION, **more)

    assert create("null_usage").usage.prompt_tokens is None
    assert create("empty_calls").choices[0].message.tool_calls == []
    [choice] = create("stop_with_calls", tools=[PAY]).choices
    assert (choice.finish_reason, choice.message.tool_calls[0].function.name) == ("stop", "pay")

    chunks = create("no_index", tools=[PAY], stream=True)
    parts = [part for chunk in chunks for part in chunk.choices[0].delta.tool_calls or []]
    assert {part.index for part in parts} == {None}
    assert json.loads("".join(part.function.arguments for part in parts)) == {"n": 3}

    assert create("no_call_id", tools=[PAY]).choices[0].message.tool_calls[0].id is None
    assert create("one_call_id", tools=[PAY]).choices[0].message.tool_calls[0].id == "call_0"

    *_, annotation, last = [chunk.choices[0] for chunk in create("extra_event", stream=True)]
    assert (annotation.delta, annotation.finish_reason, last.finish_reason) == (None, None, "stop")


def test_a_reply_can_reach_the_token_limit_before_its_first_word(cell):
    cell.only("token_limit")
    at_limit = cell.outcome()
    cell.only("empty_at_limit")
    answer = cell.outcome()
    if isinstance(at_limit, str):
        assert answer == at_limit == "LengthFinishReasonError"
    else:
        assert (answer.text, answer.reason) == ("", at_limit.reason)


def test_a_filter_can_cut_an_answer_short(cell):
    whole = cell.ask().text
    cell.only("blocked_reply")
    blocked = cell.outcome()
    cell.only("filtered_reply")
    answer = cell.outcome()
    if cell.exchange()["skipped"]:
        assert answer.text == whole
    elif isinstance(blocked, str):
        assert answer == blocked == "ContentFilterFinishReasonError"
    else:
        assert answer.reason == blocked.reason
        assert whole.startswith(answer.text) and 0 < len(answer.text) < len(whole)
    assert cell.server.api("/findings") == []


@pytest.mark.parametrize("dialect", ["openai", "responses"])
def test_arguments_can_be_encoded_twice(cell):
    cell.only("quoted_arguments")
    [(_, arguments)] = cell.ask(tools=True).calls
    assert json.loads(arguments) == {"amount": 3}


@pytest.mark.parametrize("dialect", ["openai", "anthropic", "gemini"])
def test_a_reply_can_announce_calls_that_it_does_not_have(cell):
    announced = cell.ask(HISTORY, tools=True).reason
    cell.only("lost_tool_call")
    answer = cell.ask(HISTORY, tools=True)
    assert (answer.calls, answer.reason) == ([], "MALFORMED_FUNCTION_CALL" if cell.dialect == "gemini" else announced)


def test_a_reply_with_calls_may_have_no_content_field(mock):
    client = openai.OpenAI(base_url=f"http://{mock.server.address()}/v1", api_key="unused", max_retries=0)
    mock.only("odd_reply", {"mode": "missing_fields"})
    [choice] = client.chat.completions.create(**QUESTION, tools=[PAY]).choices
    assert choice.message.tool_calls and "content" not in choice.message.model_fields_set
