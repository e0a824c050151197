"""After an empty summary, compaction gives up at once and the session carries on with its history still over the cap.

https://github.com/justrach/codegraff/issues/379
"""

import json
import sys

import kit

CAP = 3000


def summary_of(history):
    message, finish = kit.openai_whole(kit.openai_send([*history, kit.user("Summarize our conversation.")]))
    if kit.BUGGY and finish == "stop" and not (message.get("content") or "").strip():
        return ""
    return kit.text_of(kit.openai_checked(message, finish))


def compact(history):
    summary = kit.retry(lambda: summary_of(history))
    if not summary:
        print("[no summary came back, so compaction failed and the history is as it was]", file=sys.stderr)
        return history
    return [{"role": "system", "content": f"Summary so far: {summary}"}]


def main():
    history = []
    for page in range(1, 31):
        history.append(kit.user(f"Add a banner image to page {page} of the site."))
        history.append({"role": "assistant", "content": f"Page {page} now has its banner."})
    if len(json.dumps(history)) > CAP:
        history = compact(history)
    return kit.text_of(kit.chat([*history, kit.user("What is left to do?")]))


kit.run(main)
