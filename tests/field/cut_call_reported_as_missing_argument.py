"""A call cut by the token limit runs with empty arguments, so the model hears of a missing argument, not of the cut.

https://github.com/jaseci-labs/jac/pull/6766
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


def find(query):
    return kit.SEARCH.action({"query": query})


def execute(call, tools):
    if call["id"] not in CUT:
        return kit.execute(call, tools)
    try:
        arguments = json.loads(call["function"]["arguments"])
    except (KeyError, TypeError, ValueError):
        arguments = {}
        call["function"]["arguments"] = "{}"
    if not kit.BUGGY:
        return "Error: the output token limit cut this call off, so it was not run. Send a shorter call."
    try:
        return find(**arguments)
    except (TypeError, kit.Fault) as error:
        return f"Error: {error}"


def main():
    return kit.converse("Search the catalogue for a blue kettle.", [kit.SEARCH], chat, execute)


kit.run(main)
