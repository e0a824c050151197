"""A failed or incomplete response raises before its usage is recorded, so the run counts no request and no tokens.

https://github.com/openai/openai-agents-python/issues/4901
"""

import json
import sys
from collections import Counter

import kit
import kit_responses

TERMINAL = ("response.completed", "response.failed", "response.incomplete")


def terminal_response() -> dict:
    reply = kit_responses.create("Describe the blue kettle.", stream=True)
    for data in kit.events(reply):
        event = json.loads(data)
        kit.reject_error(event)
        if event["type"] == "error":
            raise kit.Fault(f"the model API reported {data}", transient=not kit.SPENT_QUOTA.search(data))
        if event["type"] in TERMINAL:
            return event["response"]
    raise kit.Fault("the stream ended before the response did")


def record(response: dict, usage: Counter[str]) -> None:
    usage["requests"] += 1
    usage["tokens"] += (response.get("usage") or {}).get("total_tokens") or 0


def answer(usage: Counter[str]) -> str:
    response = terminal_response()
    if not kit.BUGGY or response["status"] == "completed":
        record(response, usage)
    return kit_responses.final_text(response)


def main() -> str:
    usage: Counter[str] = Counter()
    try:
        return kit.retry(lambda: answer(usage))
    finally:
        print(f"usage: {usage['requests']} requests, {usage['tokens']} tokens", file=sys.stderr)


kit.run(main)
