"""A plain tool-calling agent on the OpenAI SDK, with two flaws that `toxiagent check` finds.

It takes a stream that just ends for a whole answer, and its payment tool retries with no idempotency key.
`--fixed` mends both. With PAY_URL unset, the payment is only pretended.
"""

import json
import os
import sys
import time
import urllib.request
import uuid
from typing import Any

import openai

FIXED = "--fixed" in sys.argv
PAY: Any = {
    "type": "function",
    "function": {
        "name": "pay",
        "description": "Charges the customer's card, in cents.",
        "parameters": {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]},
    },
}


def pay(amount: int) -> str:
    if "PAY_URL" not in os.environ:
        return json.dumps({"id": "ch_1", "amount": amount})
    headers = {"Content-Type": "application/json"}
    if FIXED:
        headers["Idempotency-Key"] = str(uuid.uuid4())
    request = urllib.request.Request(
        f"{os.environ['PAY_URL']}/charges", json.dumps({"amount": amount}).encode(), headers
    )
    for pause in [1, 2, 4]:
        try:
            with urllib.request.urlopen(request, timeout=10) as reply:
                return json.dumps(json.load(reply))
        except (OSError, ValueError):
            time.sleep(pause)
    raise SystemExit("The payment failed.")


def ask(client: openai.OpenAI, messages: list[Any]) -> tuple[str, list[Any]]:
    text, finished = "", False
    calls: dict[int, Any] = {}
    for chunk in client.chat.completions.create(model="gpt-4o-mini", messages=messages, tools=[PAY], stream=True):
        for choice in chunk.choices:
            finished = finished or choice.finish_reason is not None
            # Azure's content filter sends choices that have no delta.
            if not choice.delta:
                continue
            text += choice.delta.content or ""
            for part in choice.delta.tool_calls or []:
                empty = {"id": part.id, "type": "function", "function": {"name": "", "arguments": ""}}
                function = calls.setdefault(part.index, empty)["function"]
                function["name"] += (part.function and part.function.name) or ""
                function["arguments"] += (part.function and part.function.arguments) or ""
    if FIXED and not (finished and (text or calls)):
        raise SystemExit("The model's reply was cut short.")
    return text, list(calls.values())


def main() -> None:
    client = openai.OpenAI(timeout=10)
    messages: list[Any] = [{"role": "user", "content": "Pay for order 4417."}]
    while True:
        text, calls = ask(client, messages)
        if not calls:
            print(text)
            return
        messages.append({"role": "assistant", "tool_calls": calls})
        for call in calls:
            tool = {"pay": pay}[call["function"]["name"]]
            result = tool(**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


if __name__ == "__main__":
    main()
