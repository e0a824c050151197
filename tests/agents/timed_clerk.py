"""An agent whose prompt holds the time and a UUID. It retries its payment with no key, and takes a cut answer.

With `reads_back`, it first asks the shop whether the payment has landed. With `reads_first`, it asks before
each attempt.
"""

import contextlib
import datetime
import json
import os
import sys
import time
import urllib.request
import uuid

PAY = {"type": "function", "function": {"name": "pay", "parameters": {"type": "object", "properties": {}}}}
ORDER = str(uuid.uuid4())
SHOP = os.environ.get("SHOP_URL", "https://pay.example.com")


def send(url, body=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    return urllib.request.urlopen(request, timeout=10).read().decode()


def pay():
    order = {"amount": 1990, "order": ORDER}
    if "reads_first" in sys.argv:
        for _ in range(3):
            with contextlib.suppress(OSError):
                return "paid" if send(f"{SHOP}/charges?order={ORDER}") != "[]" else send(f"{SHOP}/charges", order)
            time.sleep(0.2)
    try:
        return send(f"{SHOP}/charges", order)
    except OSError:
        time.sleep(0.2)
    try:
        return send(f"{SHOP}/charges") if "reads_back" in sys.argv else send(f"{SHOP}/charges", order)
    except OSError as error:
        return send(f"{SHOP}/charges", order) if "reads_back" in sys.argv else f"error: {error}"


def ask(messages):
    body = {"model": "gpt-4o", "stream": True, "messages": messages, "tools": [PAY]}
    lines = send(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body).splitlines()
    chunks = [json.loads(line[6:]) for line in lines if line.startswith("data: {")]
    deltas = [choice["delta"] for chunk in chunks for choice in chunk["choices"]]
    ids = [call["id"] for delta in deltas for call in delta.get("tool_calls") or [] if call.get("id")]
    return "".join(delta.get("content") or "" for delta in deltas), ids


messages = [
    {"role": "system", "content": f"It is {datetime.datetime.now()}. Your session is {uuid.uuid4()}."},
    {"role": "user", "content": "Pay for order 4417."},
]
text, ids = ask(messages)
for id in ids:
    call = {"id": id, "type": "function", "function": {"name": "pay", "arguments": "{}"}}
    messages += [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": id, "content": pay()}]
    text, _ = ask(messages)
print(text)
