"""The stub made from a broken Anthropic stream has OpenAI's shape, so it fails validation and is retried ten times to
an opaque error.

https://github.com/NousResearch/hermes-agent/issues/45908
"""

import json

import kit

INVALID_RESPONSE_TRIES = 10


def stub(text, fault):
    if kit.BUGGY:
        return {"choices": [{"message": {"content": text}, "finish_reason": "length"}]}
    return {"content": [{"type": "text", "text": text}], "interrupted_by": fault}


def read_blocks(reply, blocks):
    """Fills `blocks` and returns the stop reason."""
    stop = None
    for data in kit.events(reply):
        event = json.loads(data)
        kit.reject_error(event)
        if event["type"] == "content_block_start":
            blocks.append({"type": "text", "text": ""})
        elif event["type"] == "content_block_delta":
            blocks[event["index"]]["text"] += event["delta"].get("text", "")
        elif event["type"] == "message_delta":
            stop = event["delta"].get("stop_reason") or stop
        elif event["type"] == "message_stop":
            return stop
    raise kit.Fault("the stream ended early")


def text_in(blocks):
    return "".join(block["text"] for block in blocks)


def streamed_call(prompt):
    blocks = []
    reply = kit.anthropic_send([kit.user(prompt)], stream=True)
    try:
        with kit.as_faults():
            stop = read_blocks(reply, blocks)
    except kit.Fault as fault:
        if not text_in(blocks) or not fault.transient:
            raise
        return stub(text_in(blocks), fault)
    kit.anthropic_checked(text_in(blocks), stop)
    return {"content": blocks}


def main():
    prompt = "Summarise the release notes."
    for _ in range(INVALID_RESPONSE_TRIES):
        response = kit.retry(lambda: streamed_call(prompt))
        if not response.get("content"):
            kit.pause(kit.Fault("invalid response"), 0)
            continue
        if fault := response.get("interrupted_by"):
            kit.pause(fault, 0)
            return kit.claude(prompt)
        return text_in(response["content"])
    raise kit.Fault("response.content invalid (not a non-empty list)")


kit.run(main)
