"""The orchestrator has no watchdog, so an agent whose provider or tool goes silent stays busy for ever.

https://github.com/WalshyDev/oc-orchestrator/pull/210
"""

import json
import os
import queue
import threading

from kit import (
    BUGGY,
    TIMEOUT,
    Fault,
    Tool,
    as_faults,
    converse,
    events,
    openai_assemble,
    openai_checked,
    openai_send,
    pieces,
    retry,
    run,
    schema,
    send,
)


def supervised(step):
    """Runs a step of the agent, which has no timeouts of its own and calls back when it makes progress."""
    updates = queue.Queue()

    def work():
        try:
            with as_faults():
                updates.put(("done", step(lambda: updates.put(("busy", None)))))
        except Fault as fault:
            updates.put(("failed", fault))

    threading.Thread(target=work, daemon=True).start()
    while True:
        try:
            state, value = updates.get(timeout=None if BUGGY else TIMEOUT)
        except queue.Empty:
            raise Fault("the agent stalled") from None
        if state == "failed":
            raise value
        if state == "done":
            return value


def turn(messages, **options):
    def step(progress):
        def stream():
            for data in events(openai_send(messages, timeout=None, stream=True, **options), float("inf")):
                progress()
                yield data

        return openai_checked(*openai_assemble(stream()))

    return retry(lambda: supervised(step))


def look_up(arguments):
    def step(progress):
        text = ""
        for piece in pieces(send(f"{os.environ['SHOP_URL']}/orders/{arguments['order']}", timeout=None)):
            text += piece
            if piece.strip():
                progress()
        payload = json.loads(text)
        if payload.get("error") or payload.get("state") is None or payload.get("price") is None:
            raise Fault(f"the shop sent an unexpected reply: {text[:500]}")
        return json.dumps(payload)

    return retry(lambda: supervised(step))


def main():
    tool = Tool("get_order", "Look up an order.", schema(order="integer"), look_up)
    return converse("Look up order 7.", [tool], chat=turn)


run(main)
