"""Every call to a source or to the model is made once, so one passing failure throws the whole report away.

https://github.com/jfive-ai/nowcast/issues/132
"""

import kit


def main():
    attempts = 1 if kit.BUGGY else kit.ATTEMPTS
    items = kit.retry(lambda: kit.shop_once("/catalogue", expect=("hits",)), attempts=attempts)
    if len(items) > 8000:
        items = items[:8000] + " [truncated]"
    return kit.retry(lambda: kit.claude_once(f"Summarise these items: {items}"), attempts=attempts)


kit.run(main)
