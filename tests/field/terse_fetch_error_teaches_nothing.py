"""A fetch call that lacks its target gets an error too terse to tell the model how to mend it or what to use instead.

https://github.com/google-gemini/gemini-cli/issues/22830
"""

import kit

GUIDANCE = (
    'get_order fetches one known order and takes just its number, as in {"order": 12}. '
    "If you have no number yet, use the search tool to find one. Repeating this call unchanged will fail again."
)


def execute(call, tools):
    if call["function"]["name"] == "get_order":
        try:
            kit.validated(call, tools)
        except kit.Fault as fault:
            return "Error: a valid order is required." if kit.BUGGY else f"Error: {fault}. {GUIDANCE}"
    return kit.execute(call, tools)


def main():
    return kit.converse("Find my lamp order and tell me its state.", [kit.SEARCH, kit.GET_ORDER], execute=execute)


kit.run(main)
