"""Arguments cut off by the output cap are closed up by a repair pass and dispatched as if the model had finished them.

https://github.com/mindsdb/anton/pull/342
"""

import json

import kit

CUT = set()


def chat_once(messages, **options):
    """Lets a turn that hit the output limit through if it has tool calls, and notes their ids in CUT."""
    message, finish = kit.openai_whole(kit.openai_send(messages, **options))
    cut = finish == "length" and bool(message.get("tool_calls"))
    message = kit.openai_checked(message, "tool_calls" if cut else finish)
    CUT.clear()
    if cut:
        CUT.update(call["id"] for call in message["tool_calls"])
    return message


def chat(messages, **options):
    return kit.retry(lambda: chat_once(messages, **options))


def repaired(raw):
    for ending in ("", "}", '"}'):
        try:
            return json.dumps(json.loads(raw + ending))
        except ValueError:
            continue
    return None


def execute(call, tools):
    if call["id"] in CUT:
        mended = repaired(call["function"].get("arguments") or "") if kit.BUGGY else None
        call["function"]["arguments"] = mended or "{}"
        if mended is None:
            return "Error: the output token limit cut this call off, so it was not run. Send it again, shorter."
    return kit.execute(call, tools)


def main():
    prompt = "Find a blue kettle and charge the customer for it."
    return kit.converse(prompt, [kit.SEARCH, kit.CHARGE], chat, execute)


kit.run(main)
