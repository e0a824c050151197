"""A lookup that the model repeats with the same arguments is run again each time, and the model is not told.

https://github.com/frontman-ai/frontman/issues/146
"""

import kit

PREVIOUS: dict[tuple[str, str], str] = {}


def execute(call: dict, tools: list[kit.Tool]) -> str:
    key = (call["function"]["name"], str(call["function"].get("arguments")))
    if not kit.BUGGY and key in PREVIOUS:
        return f"You have just made this call, so do not repeat it. Its result was: {PREVIOUS[key]}"
    result = kit.execute(call, tools)
    PREVIOUS.clear()
    if not result.startswith("Error:"):
        PREVIOUS[key] = result
    return result


def main() -> str:
    return kit.converse("List the kettles that we sell.", [kit.SEARCH], execute=execute)


kit.run(main)
