"""A toxic's edit is one that the provider accepts, now and in later requests, or else it counts a skip."""

import hashlib
import json
import re

import pytest
from canned import Message, sse
from harness import eventually

CHAT = "/v1/chat/completions"
RESPONSES = "/v1/responses"
MESSAGES = "/v1/messages"
QUESTION = {"role": "user", "content": "What does order 17 cost? " * 4}
IMAGE = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,jSoN"}}]}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": []}
TEXT_ITEM = {"type": "message", "id": "msg_1", "content": [{"type": "output_text", "text": "It costs 20."}]}
CALL_ITEM = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "price", "arguments": "{}"}


def turn(role, content):
    return {"role": role, "content": content}


def response(*output):
    return {"id": "resp_1", "status": "completed", "output": list(output)}


def chat_reply(message):
    return Message({"choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]})


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (CHAT, {"messages": [turn("system", "Write a poem.")]}),
        (CHAT, {"messages": [turn("system", "Use JSON."), QUESTION], "response_format": {"type": "json_object"}}),
        (CHAT, {"messages": [turn("system", "Use JSON."), IMAGE], "response_format": {"type": "json_object"}}),
        (RESPONSES, {"input": [turn("system", "Use JSON."), QUESTION], "text": {"format": {"type": "json_object"}}}),
    ],
)
def test_a_system_turn_that_the_request_needs_is_not_dropped(hop, path, body):
    hop.only("corrupt_context", {"mode": "drop_system"})
    hop.send(path, {"model": "m", **body})
    assert hop.skip() == "would_be_refused"
    assert hop.forwarded() == {"model": "m", **body}


def test_a_system_turn_is_dropped_if_another_turn_has_the_word_json(hop):
    hop.only("corrupt_context", {"mode": "drop_system"})
    messages = [turn("system", "Use JSON."), turn("user", "As json, please.")]
    hop.send(CHAT, {"model": "m", "messages": messages, "response_format": {"type": "json_object"}})
    assert hop.forwarded()["messages"] == messages[1:]


def test_a_system_turn_in_mid_conversation_goes_with_its_question(hop):
    hop.only("truncate_context")
    messages = [turn("user", "Hello. " * 60), turn("system", "Be brief."), turn("assistant", "Hello."), QUESTION]
    hop.send(MESSAGES, {"model": "m", "max_tokens": 9, "messages": messages})
    assert hop.forwarded()["messages"] == [QUESTION]


def test_an_error_result_is_not_emptied(hop):
    hop.only("bad_tool_result", {"mode": "empty"})
    call = {"type": "tool_use", "id": "t1", "name": "price", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "t1", "content": "No such order.", "is_error": True}
    messages = [QUESTION, turn("assistant", [call]), turn("user", [result])]
    hop.send(MESSAGES, {"model": "m", "max_tokens": 9, "messages": messages})
    assert hop.skip() == "would_be_refused"


def binding_claude(request):
    """Signs each thinking block with all that precedes it, and refuses one that has another past."""

    def signature(messages):
        unmarked = re.sub(r', "cache_control": {[^}]*}', "", json.dumps([body.get("system"), messages]))
        return hashlib.sha256(unmarked.encode()).hexdigest()

    body = request.json()
    messages = body["messages"]
    for index, message in enumerate(messages):
        if message["role"] == "assistant" and message["content"][0]["signature"] != signature(messages[:index]):
            return Message({"type": "error"}, status=400)
    thinking = {"type": "thinking", "thinking": "", "signature": signature(messages)}
    call = {"type": "tool_use", "id": f"t{len(messages)}", "name": "price", "input": {}}
    if not body.get("stream"):
        return Message({"content": [thinking, call]})
    return sse(
        {"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", **thinking}},
        {"type": "content_block_start", "index": 1, "content_block": call},
        {"type": "message_stop"},
    )


def take_step(hop, history, stream=False):
    """Sends a history with a cache mark on its last block, and adds the reply and its result to it."""
    marked = json.loads(json.dumps(history))
    marked[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
    reply = hop.send(MESSAGES, {"model": "m", "max_tokens": 9, "system": "Hi.", "messages": marked, "stream": stream})
    if reply.status == 200:
        if stream:
            signed, started, _ = reply.events()
            content = [signed["delta"], started["content_block"]]
        else:
            content = reply.json()["content"]
        result = {"type": "tool_result", "tool_use_id": content[1]["id"], "content": "20"}
        history += [turn("assistant", content), turn("user", [result])]
    return reply.status


def new_history():
    return [turn("user", [{"type": "text", "text": QUESTION["content"]}])]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("kind", "attributes"),
    [("truncate_context", None), ("bad_tool_result", None), ("corrupt_context", {"mode": "drop_system"})],
)
def test_an_edit_that_thinking_is_bound_to_stays_for_the_conversation(hop, kind, attributes, stream):
    hop.upstream.reply = binding_claude
    hop.only(kind, attributes, when={"max_hits": 1})
    history = new_history()
    statuses = [take_step(hop, history, stream) for _ in range(2)]
    hop.server.remove()
    statuses += [take_step(hop, history, stream) for _ in range(2)]
    assert statuses == [200] * 4
    assert [(toxic["type"], toxic["effect"]) for toxic in hop.exchange()["toxics"]] == [(kind, "changed")]
    assert hop.upstream.requests[-1].body.count(b"cache_control") == 1

    # The same question in another conversation has thinking of its own.
    other = new_history()
    assert [take_step(hop, other, stream) for _ in range(3)] == [200] * 3
    assert hop.exchange()["toxics"] == []


def test_a_conversation_that_was_recorded_with_a_kept_edit_plays_again(hop_to, upstream, tmp_path):
    def converse(hop):
        hop.only("truncate_context", when={"max_hits": 1})
        history = new_history()
        return [take_step(hop, history) for _ in range(3)]

    upstream.reply = binding_claude
    cassette = tmp_path / "kept.jsonl"
    assert converse(hop_to({"record": str(cassette)})) == [200] * 3
    eventually(
        lambda: cassette.read_text().count("tool_use_id") and len(cassette.read_text().splitlines()) == 4, "takes"
    )
    assert converse(hop_to({"upstream": f"cassette://{cassette}"})) == [200] * 3


def test_a_part_is_added_after_one_with_the_highest_index(hop):
    hop.only("bad_completion", {"mode": "refusal"})
    started = {"type": "content_block_start", "index": 2**64 - 1, "content_block": {"type": "thinking"}}
    hop.upstream.reply = sse(started, {"type": "message_delta", "delta": {}}, {"type": "message_stop"})
    reply = hop.send(MESSAGES, {"model": "m", "max_tokens": 9, "messages": [QUESTION], "stream": True})
    assert reply.events()[-2]["delta"]["stop_reason"] == "refusal"


def test_edits_of_several_requests_of_one_conversation_all_stay(hop):
    hop.upstream.reply = binding_claude
    hop.only("bad_tool_result")
    history = new_history()
    assert [take_step(hop, history) for _ in range(4)] == [200] * 4
    assert hop.upstream.requests[-1].body.count(b"Error: the tool failed") == 3


def test_a_client_that_changes_its_own_history_still_gets_the_providers_refusal(hop):
    hop.upstream.reply = binding_claude
    hop.only("truncate_context", when={"max_hits": 1})
    history = new_history()
    take_step(hop, history)
    history[0]["content"][0]["text"] = "Another question."
    assert take_step(hop, history) == 400


def test_what_precedes_a_signed_thinking_block_is_not_edited(hop):
    hop.upstream.reply = binding_claude
    history = new_history()
    take_step(hop, history)
    hop.only("corrupt_context", {"mode": "noise"})
    assert take_step(hop, history) == 200
    assert hop.skip() == "signed_history"


def test_the_message_that_follows_reasoning_is_emptied_and_not_dropped(hop):
    hop.only("bad_completion")
    emptied = {**TEXT_ITEM, "content": [{"type": "output_text", "text": ""}]}
    hop.upstream.reply = Message(response(REASONING, TEXT_ITEM))
    assert hop.send(RESPONSES, {"model": "m", "input": "Hi"}).json()["output"] == [REASONING, emptied]

    place = {"output_index": 1, "item_id": "msg_1"}
    hop.upstream.reply = sse(
        {"type": "response.output_item.added", "output_index": 0, "item": REASONING},
        {"type": "response.output_item.added", **place, "item": {**TEXT_ITEM, "content": []}},
        {"type": "response.output_text.delta", **place, "delta": "It costs 20."},
        {"type": "response.output_text.done", **place, "text": "It costs 20."},
        {"type": "response.output_item.done", **place, "item": TEXT_ITEM},
        {"type": "response.completed", "response": response(REASONING, TEXT_ITEM)},
    )
    reply = hop.send(RESPONSES, {"model": "m", "input": "Hi", "stream": True})
    assert b"costs" not in reply.body
    assert reply.events()[-2]["item"] == emptied
    assert reply.events()[-1]["response"]["output"] == [REASONING, emptied]


def test_the_call_that_follows_reasoning_is_not_dropped(hop):
    hop.only("bad_completion")
    streamed = sse(
        {"type": "response.output_item.added", "output_index": 0, "item": REASONING},
        {"type": "response.output_item.added", "output_index": 1, "item": CALL_ITEM},
        {"type": "response.completed", "response": response(REASONING, CALL_ITEM)},
    )
    whole = Message(json.dumps(response(REASONING, CALL_ITEM)).encode())
    for original in [whole, streamed]:
        hop.upstream.reply = original
        assert hop.send(RESPONSES, {"model": "m", "input": "Hi", "stream": original is streamed}).body == original.body
        assert hop.skip() == "would_be_refused"


def test_a_duplicated_call_has_an_id_of_the_same_form(hop):
    hop.only("bad_tool_call", {"mode": "duplicate"})
    signed = {"google": {"thought_signature": "c2ln"}}
    call = {"id": "aB3dE6gH9", "function": {"name": "price", "arguments": "{}"}, "extra_content": signed}
    hop.upstream.reply = chat_reply({"tool_calls": [call]})
    _, copy = hop.send(CHAT, {"model": "m", "messages": [QUESTION]}).json()["choices"][0]["message"]["tool_calls"]
    assert re.fullmatch("[a-zA-Z0-9]{9}", copy["id"]) and copy["id"] != call["id"]
    assert copy["extra_content"] == signed


def test_a_duplicated_call_has_geminis_signature(hop):
    hop.only("bad_tool_call", {"mode": "duplicate"})
    part = {"functionCall": {"name": "price", "args": {"order": 17}}, "thoughtSignature": "c2ln"}
    hop.upstream.reply = Message({"candidates": [{"content": {"parts": [part]}, "finishReason": "STOP"}]})
    reply = hop.send("/v1/models/m:generateContent", {"contents": [{"parts": [{"text": "Hi"}]}]})
    assert reply.json()["candidates"][0]["content"]["parts"] == [part, part]


def test_a_custom_tools_call_is_edited_and_copied_as_one(hop):
    call = {"type": "custom_tool_call", "id": "ctc_1", "call_id": "call_1", "name": "sql", "input": "where id = 17"}
    hop.upstream.reply = Message(response(call))

    def output_under(kind, mode):
        hop.only(kind, {"mode": mode})
        return hop.send(RESPONSES, {"model": "m", "input": "Hi"}).json()["output"]

    assert re.fullmatch(r"where id = (?!17)\d7", output_under("hallucination", "wrong_value")[0]["input"])
    assert output_under("bad_tool_call", "truncated_arguments")[0]["input"] == "where "
    assert output_under("bad_completion", "empty") == []
    assert output_under("bad_tool_call", "invalid_json") == [call]
    _, copy = output_under("bad_tool_call", "duplicate")
    assert (copy["type"], copy["input"], copy["id"][:4]) == ("custom_tool_call", call["input"], "ctc_")
    assert copy["call_id"] != call["call_id"]


def test_a_patch_is_a_call(hop):
    operation = {"type": "update_file", "path": "a17.txt", "diff": "-old\n+new"}
    hop.upstream.reply = Message(response({"type": "apply_patch_call", "call_id": "c1", "operation": operation}))
    hop.only("bad_tool_call")
    [cut] = hop.send(RESPONSES, {"model": "m", "input": "Hi"}).json()["output"]
    assert cut["operation"] == operation | {"diff": "-old"}
    hop.only("bad_completion")
    assert hop.send(RESPONSES, {"model": "m", "input": "Hi"}).json()["output"] == []


def test_a_legacy_function_call_is_edited_and_never_doubled(hop):
    hop.upstream.reply = chat_reply({"function_call": {"name": "price", "arguments": '{"order": 17}'}})

    def message_under(mode):
        hop.only("bad_tool_call", {"mode": mode})
        return hop.send(CHAT, {"model": "m", "messages": [QUESTION]}).json()["choices"][0]["message"]

    assert message_under("missing_argument") == {"function_call": {"name": "price", "arguments": "{}"}}
    assert message_under("unknown_tool")["function_call"]["name"] == "price_v2"
    assert "tool_calls" not in message_under("duplicate")
    assert hop.skip() == "would_be_refused"


def test_a_queued_reply_is_not_made_a_finished_one(hop):
    hop.only("bad_completion")
    hop.upstream.reply = Message({"id": "resp_1", "status": "queued", "output": []})
    assert hop.send(RESPONSES, {"model": "m", "input": "Hi", "background": True}).json()["status"] == "queued"
    assert hop.skip() == "nothing_to_change"
