"""A generic error code is checked before the wording about the context window, so the history is never compressed.

https://github.com/NousResearch/hermes-agent/pull/81453
"""

import re

import kit

OVERFLOW = re.compile(r"context.(window|length|size)|prompt is too long|too many tokens", re.IGNORECASE)


def needs_compression(fault):
    if kit.BUGGY and "invalid_request_body" in fault.body:
        return False
    return fault.status == 413 or bool(OVERFLOW.search(fault.body))


def main():
    history = []
    for order in range(1, 21):
        history += [kit.user(f"Where is order {order}?"), {"role": "assistant", "content": "It is on its way."}]
    question = kit.user("Which order did I ask about last?")
    try:
        return kit.text_of(kit.chat([*history, question]))
    except kit.Fault as fault:
        if not needs_compression(fault):
            raise
    return kit.text_of(kit.chat([*history[-4:], question]))


kit.run(main)
