"""A write that succeeds after the default 2.5 s tool window is reported as failed, so the model makes it again.

https://github.com/aplisay/llm-agent/pull/176
"""

import json
import os
import queue
import threading
import uuid

import kit

WINDOW = 2.5 if kit.BUGGY else 10.0
REQUEST_TIMEOUT = 8.0


def post_charge(arguments: dict, headers: dict) -> str:
    reply = kit.send(os.environ["SHOP_URL"] + "/charges", arguments, headers, REQUEST_TIMEOUT)
    receipt = kit.read_json(reply)
    if receipt.get("error") or receipt.get("id") is None or receipt.get("paid") is None:
        raise kit.Fault(f"the shop sent an unexpected reply: {json.dumps(receipt)[:500]}")
    return json.dumps(receipt)


def charge(arguments: dict) -> str:
    if kit.BUGGY:
        return kit.retry(lambda: post_charge(arguments, {}), lambda fault: fault.transient and fault.status == 429)
    key = kit.KEYS.setdefault(json.dumps(arguments, sort_keys=True), str(uuid.uuid4()))
    return kit.retry(lambda: post_charge(arguments, {"Idempotency-Key": key}))


def execute(call: dict, tools: list[kit.Tool]) -> str:
    """The result of a call, if it comes within the window. Nobody reads a later one."""
    results: queue.Queue[str] = queue.Queue()
    worker = threading.Thread(target=lambda: results.put(kit.execute(call, tools)), daemon=True)
    worker.start()
    try:
        return results.get(timeout=WINDOW)
    except queue.Empty:
        if kit.BUGGY:
            return "Error: the tool call failed."
        return f"Error: no result came within {WINDOW:.0f} s. The charge may still have been made."


def main() -> str:
    tool = kit.Tool("charge", "Charge the customer, in cents.", kit.schema(amount="integer"), charge)
    return kit.converse("Charge the customer 1990 cents for the booking.", [tool], execute=execute)


kit.run(main)
