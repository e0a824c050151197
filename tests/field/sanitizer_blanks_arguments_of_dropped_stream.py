"""When a stream ends inside a tool call, the broken arguments are swapped for {} and the tool is run with them.

https://github.com/NousResearch/hermes-agent/issues/69442
"""

import json

import kit


def blank_broken_arguments(message):
    """Whether any call had to be blanked."""
    blanked = False
    for call in message.get("tool_calls") or []:
        try:
            json.loads(call["function"]["arguments"])
        except ValueError:
            call["function"]["arguments"] = "{}"
            blanked = True
    return blanked


def turn(messages, **options):
    message, finish = kit.openai_assemble(kit.events(kit.openai_send(messages, stream=True, **options)))
    if kit.BUGGY and blank_broken_arguments(message):
        finish = finish or "tool_calls"
    return kit.openai_checked(message, finish)


def chat(messages, **options):
    return kit.retry(lambda: turn(messages, **options))


def main():
    return kit.converse("Search the catalogue for a steel kettle.", [kit.SEARCH], chat=chat)


kit.run(main)
