"""A failed model call restarts the whole run, which carries out again the tools that had already succeeded.

https://github.com/agno-agi/agno/issues/10366
"""

import kit


def whole_run(chat):
    # A new run remembers nothing of the writes of an earlier one.
    kit.KEYS.clear()
    return kit.converse("Charge the customer 1990 cents.", [kit.CHARGE], chat=chat)


def main():
    if kit.BUGGY:
        return kit.retry(lambda: whole_run(kit.chat_once))
    return whole_run(kit.chat)


kit.run(main)
