"""Valid requests of the rarer kinds, which the mock has to answer as the provider would."""

import json

import anthropic
import openai
import pytest
from google import genai

QUESTION = [{"role": "user", "content": "What does order 17 cost?"}]
SCHEMA = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}


@pytest.fixture
def gpt(mock):
    return openai.OpenAI(base_url=f"{mock.url}/v1", api_key="unused", max_retries=0)


@pytest.fixture
def claude(mock):
    return anthropic.Anthropic(base_url=mock.url, api_key="unused", max_retries=0)


def test_a_required_choice_of_built_in_or_custom_tools(gpt):
    ask = {"model": "m", "input": QUESTION, "tool_choice": "required"}
    assert "order 17" in gpt.responses.create(**ask, tools=[{"type": "web_search"}]).output_text
    with gpt.responses.stream(**ask, tools=[{"type": "custom", "name": "sql"}]) as stream:
        streamed = "".join(event.delta for event in stream if event.type == "response.custom_tool_call_input.delta")
        [call] = stream.get_final_response().output
    assert (call.type, call.name, call.input) == ("custom_tool_call", "sql", streamed)

    tools = [{"type": "custom", "custom": {"name": "sql"}}]
    reply = gpt.chat.completions.create(model="m", messages=QUESTION, tools=tools, tool_choice=tools[0])
    assert reply.choices[0].message.tool_calls[0].custom.name == "sql"
    with pytest.raises(openai.BadRequestError):
        gpt.responses.create(**ask)


def test_a_stored_prompt_needs_no_model_and_no_input(gpt):
    assert gpt.responses.create(prompt={"id": "pmpt_1"}).status == "completed"


def test_the_result_of_a_tool_search_or_a_patch(gpt):
    search = {"type": "tool_search_call", "call_id": "s1", "execution": "client", "arguments": {}}
    patch = {"type": "apply_patch_call", "call_id": "p1", "operation": {"type": "delete_file", "path": "a"}}
    for items in [
        [search, {"type": "tool_search_output", "call_id": "s1", "execution": "client", "tools": []}],
        [search, {"type": "function_call_output", "call_id": "s1", "output": "Found one."}],
        [patch, {"type": "apply_patch_call_output", "call_id": "p1", "status": "completed"}],
    ]:
        assert gpt.responses.create(model="m", input=QUESTION + items).status == "completed"
    with pytest.raises(openai.BadRequestError, match="p1"):
        gpt.responses.create(model="m", input=[*QUESTION, patch])


def test_legacy_functions_are_called_in_their_own_form(gpt):
    ask = {"model": "m", "functions": [{"name": "price", "parameters": SCHEMA}]}
    [choice] = gpt.chat.completions.create(**ask, messages=QUESTION).choices
    call = choice.message.function_call
    assert (choice.finish_reason, call.name, list(json.loads(call.arguments))) == ("function_call", "price", ["order"])

    deltas = [chunk.choices[0].delta for chunk in gpt.chat.completions.create(**ask, messages=QUESTION, stream=True)]
    assert "".join(delta.function_call.arguments for delta in deltas if delta.function_call) == call.arguments

    result = {"role": "function", "name": "price", "content": "20 euros"}
    answer = gpt.chat.completions.create(**ask, messages=[*QUESTION, choice.message, result])
    assert "20 euros" in answer.choices[0].message.content


def test_a_limit_of_no_tokens_fills_claudes_cache(claude, gpt):
    reply = claude.messages.create(model="m", max_tokens=0, messages=QUESTION)
    assert (reply.content, reply.stop_reason, reply.usage.output_tokens) == ([], "max_tokens", 0)
    with pytest.raises(openai.BadRequestError):
        gpt.chat.completions.create(model="m", max_tokens=0, messages=QUESTION)


def test_a_continued_thread_may_start_with_a_result(claude):
    messages = [{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1", "content": "20 euros"}]}]
    thread = {"type": "continue", "previous_message_id": "msg_0"}
    reply = claude.beta.messages.create(model="m", max_tokens=99, messages=messages, thread=thread)
    assert "20 euros" in reply.content[0].text
    with pytest.raises(anthropic.BadRequestError):
        claude.messages.create(model="m", max_tokens=99, messages=messages)


def test_a_real_providers_thinking_is_taken_back(claude):
    thinking = {"type": "thinking", "thinking": "Look it up.", "signature": "RXFFRUNrWUlDeGdD"}
    history = [*QUESTION, {"role": "assistant", "content": [thinking, {"type": "text", "text": "20."}]}, *QUESTION]
    assert claude.messages.create(model="m", max_tokens=99, messages=history).stop_reason == "end_turn"


def test_counting_tokens_is_a_read_that_agrees_with_the_reply(mock, claude, gpt):
    gemini = genai.Client(api_key="unused", http_options={"base_url": mock.url})
    counts = [
        claude.messages.count_tokens(model="m", messages=QUESTION).input_tokens,
        gpt.responses.input_tokens.count(model="m", input=QUESTION).input_tokens,
        gemini.models.count_tokens(model="m", contents=QUESTION[0]["content"]).total_tokens,
    ]
    assert {(each["operation"], each["tokens"]) for each in mock.server.exchanges(3)} == {("count_tokens", None)}
    assert counts == [claude.messages.create(model="m", max_tokens=9, messages=QUESTION).usage.input_tokens] * 3

    # The SDK sends it again after a reply that was lost, which would be a finding for a write.
    mock.only("lost_reply", when={"first": 1})
    claude.with_options(max_retries=1).messages.count_tokens(model="m", messages=QUESTION)
    assert mock.server.api("/findings") == []
    mock.only("error", {"kind": "overloaded"})
    with pytest.raises(anthropic.OverloadedError):
        claude.messages.count_tokens(model="m", messages=QUESTION)


def test_a_script_that_gives_a_whole_reply_is_sent_as_it_is(hop_to):
    whole = {"choices": [{"text": "Scripted", "index": 0, "finish_reason": "stop"}]}
    mock = hop_to({"upstream": "mock", "mock": {"replies": [{"match": {"path": "/v1/completions"}, "json": whole}]}})
    assert mock.send("/v1/completions", {"model": "m", "prompt": "Hi"}).json() == whole


def test_a_cohere_result_may_be_a_document(mock):
    call = {"id": "c1", "type": "function", "function": {"name": "price", "arguments": "{}"}}
    document = {"type": "document", "document": {"data": {"cents": 1990}}}
    messages = [
        {"role": "user", "content": "What does it cost?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": [document]},
    ]
    assert "1990" in mock.send("/v2/chat", {"model": "m", "messages": messages}).json()["message"]["content"][0]["text"]


@pytest.mark.parametrize(
    ("path", "body"),
    [("/v2/chat", {"messages": [{"role": "user", "content": "Hi."}]}), ("/v1beta/interactions", {"input": "Hi."})],
)
def test_nothing_follows_an_error_that_is_one_of_a_formats_endings(mock, path, body):
    mock.only("malformed_json", {"mode": "error_in_200"})
    assert "error" in str(mock.send(path, {"model": "m", "stream": True, **body}).events()[-1])
