"""The HTTP helper crashes on a 429 whose Retry-After is a date, and loses the reply when 429s use up its retries.

https://github.com/use-agent-os/agent-os/pull/735
"""

import json
import os
import urllib.error
import urllib.request

from kit import ATTEMPTS, BUGGY, TIMEOUT, Fault, Tool, as_faults, converse, pause, read_json, run, schema, status_fault


def fetch(path):
    """The order, or a fault that carries the raw Retry-After header."""
    with as_faults():
        try:
            reply = urllib.request.urlopen(os.environ["SHOP_URL"] + path, timeout=TIMEOUT)
        except urllib.error.HTTPError as error:
            fault = status_fault(error)
            fault.header = error.headers.get("Retry-After")
            raise fault from None
        payload = read_json(reply)
        if payload.get("error") or payload.get("state") is None or payload.get("price") is None:
            raise Fault(f"the shop sent an unexpected reply: {json.dumps(payload)[:500]}")
        return json.dumps(payload)


def look_up(arguments):
    for attempt in range(ATTEMPTS):
        try:
            return fetch(f"/orders/{arguments['order']}")
        except Fault as fault:
            if BUGGY and fault.status == 429 and fault.transient:
                fault.wait = float(fault.header or fault.wait)
            elif not fault.transient or attempt == ATTEMPTS - 1:
                raise
            pause(fault, attempt)
    raise RuntimeError("retries exhausted")


def main():
    return converse("Look up order 7.", [Tool("get_order", "Look up an order.", schema(order="integer"), look_up)])


run(main)
