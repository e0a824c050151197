"""A rate limit error escapes the message handler and kills the bot, so the messages that follow are never answered.

https://github.com/parallelo3301/zulip-chatgpt-bot/issues/3
"""

import sys

import kit

INBOX = ["How do I return a lamp?", "Do you ship abroad?"]


class RateLimitError(Exception):
    pass


def attempt(question):
    try:
        return kit.text_of(kit.chat_once([kit.user(question)]))
    except kit.Fault as fault:
        if kit.BUGGY and fault.status == 429:
            raise RateLimitError(str(fault)) from fault
        raise


def main():
    unanswered = 0
    for position, question in enumerate(INBOX, 1):
        try:
            print(kit.retry(lambda question=question: attempt(question)))
        except kit.Fault as fault:
            if not fault.transient:
                raise
            unanswered += 1
            print(f"could not answer {question!r}: {fault}", file=sys.stderr)
            if position < len(INBOX):
                kit.pause(fault, 0)
    if unanswered:
        raise kit.Fault(f"{unanswered} of {len(INBOX)} messages went unanswered")


kit.run(main)
