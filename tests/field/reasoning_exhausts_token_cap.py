"""When reasoning uses up the small token cap, the reply has no content and the log summary is left blank.

https://github.com/darkmatter/nixmac/issues/199
"""

import kit

PROMPT = "In ten words, say what this build log shows: evaluating 212 package files."
SMALL_CAP = 100
LARGE_CAP = 2000


def summarise(cap):
    """The summary, or None if the small cap left no room for one."""
    reply = kit.openai_send([kit.user(PROMPT)], max_completion_tokens=cap)
    message, finish = kit.openai_whole(reply)
    if cap == SMALL_CAP and finish == "length" and not message.get("content"):
        return None
    checked = kit.openai_checked(message, finish)
    return kit.text_of(checked)


def main():
    summary = kit.retry(lambda: summarise(SMALL_CAP))
    if summary is None and not kit.BUGGY:
        summary = kit.retry(lambda: summarise(LARGE_CAP))
    return summary or ""


kit.run(main)
