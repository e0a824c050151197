"""A tool call with invalid JSON arguments is saved in the session and sent back as it is, so the API rejects each later
request.

https://github.com/charmbracelet/crush/issues/1169
"""

import copy
import json

import kit


def is_object(arguments):
    try:
        return isinstance(json.loads(arguments), dict)
    except (TypeError, ValueError):
        return False


def for_provider(session):
    if kit.BUGGY:
        return session
    history = copy.deepcopy(session)
    for message in history:
        for call in message.get("tool_calls") or []:
            if not is_object(call["function"]["arguments"]):
                call["function"]["arguments"] = "{}"
    return history


def chat(session, **options):
    return kit.chat(for_provider(session), **options)


def main():
    return kit.converse("Find a lamp in the catalogue.", [kit.SEARCH], chat=chat, stream=True)


kit.run(main)
