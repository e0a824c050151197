"""The chat command does not catch the rate limit error of an unpaid account, so it raises and posts no reply.

https://github.com/dev-hato/hato-bot/pull/4552
"""

import sys

import kit


class RateLimitError(Exception):
    """What the client library raises for a 429 that it has given up on."""


def complete(text):
    try:
        return kit.ask(text)
    except kit.Fault as fault:
        if fault.status == 429:
            raise RateLimitError(str(fault)) from None
        raise


def chat_command(text):
    if kit.BUGGY:
        return complete(text)
    try:
        return complete(text)
    except RateLimitError as error:
        reason = "my quota is used up" if kit.SPENT_QUOTA.search(str(error)) else "I am being rate limited"
        print(f"bot: I cannot answer, because {reason}.")
        sys.exit(f"error: {error}")


def main():
    return "bot: " + chat_command("Tell me a fact about pigeons.")


kit.run(main)
