"""History loading accepts a partial summary that is marked failed, so the fragment replaces all the older conversation.

https://github.com/danny-avila/LibreChat/pull/15883
"""

import json
import sys

import kit

HISTORY = [
    kit.user("My order number is 7 and it must go to 12 Mill Lane."),
    {"role": "assistant", "content": "Noted: order 7 goes to 12 Mill Lane."},
]


def summarize():
    """The summary part to store. A stream is retried only if it has shown no text yet."""
    part = {"text": "", "failed": False}

    def watched(stream):
        for data in stream:
            yield data
            for choice in json.loads(data).get("choices") or []:
                part["text"] += (choice.get("delta") or {}).get("content") or ""

    def attempt():
        reply = kit.openai_send([*HISTORY, kit.user("Summarize our conversation.")], stream=True)
        kit.text_of(kit.openai_checked(*kit.openai_assemble(watched(kit.events(reply)))))

    try:
        kit.retry(attempt, lambda fault: fault.transient and not part["text"])
    except kit.Fault as fault:
        print(f"compaction failed: {fault}", file=sys.stderr)
        part["failed"] = True
    return part


def load_history(summary):
    if summary["text"] and (kit.BUGGY or not summary["failed"]):
        return [{"role": "system", "content": f"Summary so far: {summary['text']}"}]
    return HISTORY


def main():
    history = load_history(summarize())
    return kit.text_of(kit.chat([*history, kit.user("Where does my order go?")]))


kit.run(main)
