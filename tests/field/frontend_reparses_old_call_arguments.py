"""The frontend parses the arguments of every past tool call unguarded, so one malformed call rejects all later
requests.

https://github.com/local-inference-lab/vllm/issues/684
"""

import copy
import json

import kit


def decoded(arguments):
    try:
        value = json.loads(arguments or "{}")
    except (TypeError, ValueError) as error:
        if kit.BUGGY:
            raise kit.Fault(f"400 Bad Request: {error}", transient=False) from error
        return {}
    return value if isinstance(value, dict) else {}


def frontend(messages, **options):
    """Normalises the history before it goes to the model."""
    history = copy.deepcopy(messages)
    for message in history:
        for call in message.get("tool_calls") or []:
            arguments = decoded(call["function"].get("arguments"))
            call["function"]["arguments"] = json.dumps(arguments)
    return kit.chat(history, **options)


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=frontend)


kit.run(main)
