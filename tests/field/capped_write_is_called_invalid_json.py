"""A write cut off by the token limit is dropped as invalid JSON, so the model starts over and meets the same limit.

https://github.com/GCWing/OpenBitFun/pull/643
"""

import json

import kit

CUT = set()
REPORT = []


def write(arguments):
    REPORT.append(arguments["text"])
    return f"Added {len(arguments['text'])} characters to the draft."


WRITE = kit.Tool("write", "Add text to the draft report.", kit.schema(text="string"), write)


def chat_once(messages, **options):
    """Lets a turn that hit the output limit through if it has tool calls, and notes their ids in CUT."""
    message, finish = kit.openai_assemble(kit.events(kit.openai_send(messages, stream=True, **options)))
    cut = finish == "length" and bool(message.get("tool_calls"))
    message = kit.openai_checked(message, "tool_calls" if cut else finish)
    CUT.clear()
    if cut:
        CUT.update(call["id"] for call in message["tool_calls"])
    return message


def chat(messages, **options):
    return kit.retry(lambda: chat_once(messages, **options))


def execute(call, tools):
    if kit.BUGGY or call["id"] not in CUT:
        return kit.execute(call, tools)
    try:
        call["function"]["arguments"] = json.dumps(json.loads(call["function"]["arguments"] + '"}'))
    except ValueError:
        call["function"]["arguments"] = "{}"
        return "Error: the output token limit cut this call off, so it was not run. Write in smaller parts."
    warning = "Warning: the output token limit truncated this call. Add the rest with another call."
    return f"{warning}\n{kit.execute(call, tools)}"


def main():
    return kit.converse("Draft a report on this year's kettle sales.", [WRITE], chat, execute)


kit.run(main)
