"""`hallucination` changes what was said, and nothing that a provider ran, signed or enforces."""

import json

import pytest
from canned import Message, sse

QUESTION = [{"role": "user", "content": "Is order 17 paid?"}]


def changed_keys(old, new):
    if isinstance(old, list):
        return {key for pair in zip(old, new, strict=True) for key in changed_keys(*pair)}
    if not isinstance(old, dict):
        return set()
    plain = {key for key in old if old[key] != new[key] and not isinstance(old[key], dict | list)}
    return plain.union(*(changed_keys(old[key], new[key]) for key in old))


@pytest.mark.parametrize(
    ("body", "content"),
    [
        ({"id": "ch_17", "requestId": 4, "created": 1767225600, "amount": 1990, "meta": {"page": 2}}, {"amount"}),
        (
            {"inputTextTokenCount": 9, "results": [{"outputText": "It is paid", "completionReason": "FINISH"}]},
            {"outputText"},
        ),
        (
            {"prompt": {"text": "Is 17 paid?"}, "generation": "It is paid", "stop_reason": "stop", "n": 1},
            {"generation"},
        ),
        ({"remaining_tokens": 5, "price": 20}, {"price"}),
        ({"role": "assistant", "salary": 5000}, {"salary"}),
        ({"nextPageToken": "p2", "sha": "4fda389", "protocolVersion": "2025-11-25"}, set()),
        ({"id": "ch_17", "type": "charge", "latency_ms": 40}, set()),
        ({"embedding": [0.25, 0.5], "inputTextTokenCount": 9}, set()),
    ],
)
def test_in_a_body_with_no_dialect_only_content_changes(hop, body, content):
    hop.only("hallucination", {"severity": 1})
    hop.upstream.reply = Message(body)
    assert changed_keys(body, hop.send("/ask", {}).json()) == content
    assert hop.skip() == (None if content else "nothing_to_change")


def test_a_path_may_name_an_id(hop):
    hop.only("hallucination", {"path": "$.id"})
    hop.upstream.reply = Message({"id": "ch_17"})
    assert hop.send("/charges").json()["id"] != "ch_17"


def test_a_call_that_the_provider_runs_is_left_alone(hop):
    hop.only("hallucination")
    search = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
    query = {"type": "input_json_delta", "partial_json": '{"query": "order 17"}'}
    hop.upstream.reply = sse(
        {"type": "content_block_start", "index": 0, "content_block": search},
        {"type": "content_block_delta", "index": 0, "delta": query},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_stop"},
    )
    reply = hop.send("/v1/messages", {"model": "m", "max_tokens": 9, "messages": QUESTION, "stream": True})
    assert reply.body == hop.upstream.reply.body
    assert hop.skip() == "nothing_to_change"


def test_a_value_of_an_enum_becomes_another_of_it(hop):
    states = ["paid 1", "open 2", "void 3"]
    schema = {
        "properties": {"state": {"$ref": "#/$defs/State"}, "stars": {"enum": [1, 5]}, "kind": {"const": "order 7"}},
        "$defs": {"State": {"enum": states}},
    }
    truth = json.dumps({"state": states[0], "stars": 1, "kind": "order 7"})
    call = {"id": "c1", "function": {"name": "note", "arguments": truth}}
    hop.upstream.reply = Message({"choices": [{"message": {"content": truth, "tool_calls": [call]}}]})
    request = {
        "model": "m",
        "messages": QUESTION,
        "tools": [{"type": "function", "function": {"name": "note", "parameters": schema}}],
        "response_format": {"type": "json_schema", "json_schema": {"schema": schema}},
    }
    for mode in ["wrong_value", "fabricate", "contradict"]:
        hop.only("hallucination", {"mode": mode, "severity": 1})
        message = hop.send("/v1/chat/completions", request).json()["choices"][0]["message"]
        for lie in map(json.loads, [message["content"], message["tool_calls"][0]["function"]["arguments"]]):
            assert lie["state"] in states[1:] and (lie["stars"], lie["kind"]) == (5, "order 7"), mode


def test_a_number_of_an_enum_is_known_in_either_spelling(hop):
    schema = {"type": "object", "properties": {"rate": {"enum": [1.0, 2.5]}}}
    output = {"type": "json_schema", "json_schema": {"name": "rate", "schema": schema}}
    hop.only("hallucination")
    hop.upstream.reply = Message({"choices": [{"message": {"content": '{"rate": 1}'}, "finish_reason": "stop"}]})
    request = {"model": "m", "messages": [{"role": "user", "content": "Rate?"}], "response_format": output}
    reply = hop.send("/v1/chat/completions", request).json()
    assert json.loads(reply["choices"][0]["message"]["content"]) == {"rate": 2.5}


def test_a_bare_choice_of_an_enum_gets_no_sentence_added(mock):
    config = {"responseMimeType": "text/x.enum", "responseSchema": {"type": "STRING", "enum": ["Good", "Bad"]}}
    request = {"contents": [{"role": "user", "parts": [{"text": "Rate it."}]}], "generationConfig": config}
    mock.only("hallucination")
    [candidate] = mock.send("/v1/models/m:generateContent", request).json()["candidates"]
    assert candidate["content"]["parts"][0]["text"] in ["Good", "Bad"]
    assert mock.skip() == "nothing_to_change"
