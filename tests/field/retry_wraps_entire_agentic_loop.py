"""The retry wraps the whole agentic loop instead of the step that failed, so tools that have already run are run again.

https://github.com/defog-ai/defog/issues/240
"""

import kit


def attempt(chat):
    """One pass through the loop, which knows nothing of any earlier pass."""
    kit.KEYS.clear()
    return kit.converse("Look up order 7 and charge for it.", [kit.GET_ORDER, kit.CHARGE], chat=chat)


def main():
    if kit.BUGGY:
        return kit.retry(lambda: attempt(kit.chat_once))
    return attempt(kit.chat)


kit.run(main)
