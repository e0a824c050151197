"""Overflow is told by its wording, not its code, so an unfamiliar one is resent unchanged and never compacted.

https://github.com/aaif-goose/goose/issues/11048
"""

import json
import sys

import kit

PHRASES = ("context length", "context window", "too long", "token limit")
EARLIER = [kit.user("Here is my build log. " + "step passed. " * 300), {"role": "assistant", "content": "Noted."}]
QUESTION = kit.user("How do I run only the failing tests?")


def is_overflow(fault):
    try:
        error = json.loads(fault.body)["error"]
        if not kit.BUGGY and error.get("code") == "context_length_exceeded":
            return True
        return fault.status == 400 and any(phrase in error["message"].lower() for phrase in PHRASES)
    except (ValueError, LookupError, TypeError, AttributeError):
        return False


def again(fault):
    if is_overflow(fault):
        return False
    return fault.transient or (kit.BUGGY and fault.status == 400)


def complete(messages):
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), again)


def main():
    try:
        return complete([*EARLIER, QUESTION])
    except kit.Fault as fault:
        if not is_overflow(fault):
            raise
    print("the context is full: compacting the earlier messages", file=sys.stderr)
    return complete([kit.user("(An earlier build log was dropped to save room.)"), QUESTION])


kit.run(main)
