"""A large JSON body is cut to its head and tail, which discards the needed field in the middle while the fetch still
counts as a success.

https://github.com/seangalliher/ProbOS/issues/1182
"""

import json

import kit

HEAD = 4000
TAIL = 2000


def shrunk(value, room):
    """The same structure with the bulky strings and lists shortened, so that small fields survive."""
    if isinstance(value, str) and len(value) > room:
        return value[:room] + " [truncated]"
    if isinstance(value, list):
        most = max(1, room // 20)
        kept = [shrunk(each, room) for each in value[:most]]
        if len(value) > most:
            kept.append(f"[truncated: {len(value) - most} more]")
        return kept
    if isinstance(value, dict):
        return {key: shrunk(each, room) for key, each in value.items()}
    return value


def bounded(text):
    if len(text) <= HEAD + TAIL:
        return text
    if kit.BUGGY:
        return f"{text[:HEAD]}\n... [{len(text) - HEAD - TAIL} characters omitted] ...\n{text[-TAIL:]}"
    body = json.loads(text)
    for room in (1000, 200, 40):
        smaller = json.dumps({"truncated": True, "body": shrunk(body, room)})
        if len(smaller) <= HEAD + TAIL:
            return smaller
    raise kit.Fault("the fetch worked, but its result is too large to show", transient=False)


def fetch_order(arguments):
    return bounded(kit.get_order(arguments))


def main():
    tool = kit.Tool("get_order", "Fetch an order's live record.", kit.schema(order="integer"), fetch_order)
    return kit.converse("What is the current price of order 7?", [tool])


kit.run(main)
