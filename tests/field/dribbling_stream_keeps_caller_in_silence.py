"""The retry timeout covers only the start of a stream, so one that then dribbles leaves the caller in endless silence.

https://github.com/pipecat-ai/pipecat/issues/5842
"""

import json
import math
import queue
import threading
import time

import kit

SENTENCE_PATIENCE = 3.0
SOCKET_PATIENCE = 600.0

if kit.BUGGY:
    kit.LONGEST_REPLY = math.inf


def receive(inbox):
    try:
        reply = kit.openai_send([kit.user("Ask the caller which swim class they mean.")], SOCKET_PATIENCE, stream=True)
        for data in kit.events(reply, patience=math.inf):
            inbox.put(data)
        inbox.put("[DONE]")
    except kit.Fault as fault:
        inbox.put(fault)


def ends_sentence(data):
    choices = json.loads(data).get("choices") or []
    text = "".join((choice.get("delta") or {}).get("content") or "" for choice in choices)
    return any(mark in text for mark in ".!?")


def watched(inbox):
    deadline = time.monotonic() + SENTENCE_PATIENCE
    while True:
        wait = None if deadline is None else max(0.0, deadline - time.monotonic())
        try:
            data = inbox.get(timeout=wait)
        except queue.Empty:
            raise kit.Fault("the model gave nothing to say in time") from None
        if isinstance(data, kit.Fault):
            raise data
        yield data
        if kit.BUGGY:
            deadline = None
        elif ends_sentence(data):
            deadline = time.monotonic() + SENTENCE_PATIENCE


def attempt():
    inbox = queue.Queue()
    threading.Thread(target=receive, args=(inbox,), daemon=True).start()
    return kit.text_of(kit.openai_checked(*kit.openai_assemble(watched(inbox))))


def main():
    return kit.retry(attempt)


kit.run(main)
