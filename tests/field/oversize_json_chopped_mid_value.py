"""A tool result over the budget is chopped at a character count, so the model is handed invalid JSON that ends in the
middle of a value.

https://github.com/omeryasirkucuk/amx/pull/581
"""

import json

import kit

BUDGET = 6000
NOTE = "The result was truncated and is incomplete. Ask for less."


def envelope(prefix):
    return json.dumps({"truncated": True, "note": NOTE, "prefix": prefix})


def within_budget(text):
    if len(text) <= BUDGET:
        return text
    if kit.BUGGY:
        return text[: BUDGET - 18] + "...<truncated>"
    prefix = text[:BUDGET]
    while len(envelope(prefix)) > BUDGET:
        prefix = prefix[:-100]
    return envelope(prefix)


def search(arguments):
    return within_budget(kit.search(arguments))


def main():
    tool = kit.Tool("search", "Search the catalogue.", kit.schema(query="string"), search)
    return kit.converse("Which lamps are in the catalogue?", [tool])


kit.run(main)
