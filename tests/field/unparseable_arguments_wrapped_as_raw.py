"""Unparseable tool arguments are wrapped in a valid object, so the failure is misreported as a missing field.

https://github.com/CambrianTech/continuum/pull/2159
"""

import json

import kit


def wrap_if_broken(function):
    try:
        json.loads(function.get("arguments") or "{}")
    except (TypeError, ValueError):
        function["arguments"] = json.dumps({"_raw": function["arguments"]})


def chat(messages, **options):
    message = kit.chat(messages, **options)
    if kit.BUGGY:
        for call in message.get("tool_calls") or []:
            wrap_if_broken(call["function"])
    return message


def main():
    return kit.converse("Find a desk lamp in the catalogue.", [kit.SEARCH], chat=chat)


kit.run(main)
