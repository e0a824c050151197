"""The second of two identical writes in one turn is answered with an error, though the write succeeded.

https://github.com/LionSR/TeXRA/pull/9765
"""

import kit

RESULTS: dict[tuple[str, str], str] = {}


def chat(messages: list[dict], **options: object) -> dict:
    """Each turn starts a new batch of calls."""
    RESULTS.clear()
    return kit.chat(messages, **options)


def execute(call: dict, tools: list[kit.Tool]) -> str:
    name = call["function"]["name"]
    key = (name, str(call["function"].get("arguments")))
    if key not in RESULTS:
        RESULTS[key] = kit.execute(call, tools)
    elif kit.BUGGY and name == kit.CHARGE.name:
        return "Error: duplicate parallel call skipped, because this tool has side effects."
    return RESULTS[key]


def main() -> str:
    return kit.converse("Charge the customer 1990 cents.", [kit.CHARGE], chat, execute)


kit.run(main)
