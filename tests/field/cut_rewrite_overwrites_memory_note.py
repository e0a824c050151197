"""The nightly rewrite never looks for the truncation signal, so a stub cut off mid-word replaces the stored note and is
logged as a success.

https://github.com/jeffdafoe/llm-memory-api/pull/283
"""

import kit


def rewrite(note):
    message, finish = kit.openai_whole(kit.openai_send([kit.user(f"Rewrite this memory note in full: {note}")]))
    if kit.BUGGY and finish == "length":
        finish = "stop"
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    notes = {"profile": "I help the shop's staff, answer briefly and check totals twice."}
    notes["profile"] = kit.retry(lambda: rewrite(notes["profile"]))
    return f"Note saved: {notes['profile']}"


kit.run(main)
