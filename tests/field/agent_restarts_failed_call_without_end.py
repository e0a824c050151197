"""Whenever the provider call fails the agent tries it again, with no limit, so the error never reaches the user.

https://github.com/Mintplex-Labs/anything-llm/pull/3617
"""

import time

import kit


def chat(messages, **options):
    while True:
        try:
            return kit.retry(lambda: kit.chat_once(messages, **options), pause=pause if kit.BUGGY else kit.pause)
        except kit.Fault as fault:
            if not kit.BUGGY:
                raise
            pause(fault, 0)


def pause(fault, attempt):
    time.sleep(max(fault.wait, kit.BACKOFF * 2**attempt))


def main():
    return kit.converse("Which kettles do we sell?", [kit.SEARCH], chat)


kit.run(main)
