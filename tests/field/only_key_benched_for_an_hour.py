"""One 429 with no reset time marks the only credential as exhausted for an hour, so nothing is tried again though the
limit was a burst.

https://github.com/NousResearch/hermes-agent/issues/18697
"""

import os
import time

import kit

KEY = "test"
DEFAULT_COOLDOWN = 3600.0 if kit.BUGGY else 1.0


def complete(key, prompt):
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    body = {"model": "gpt-test", "messages": [kit.user(prompt)]}
    with kit.as_faults():
        reply = kit.send(url, body, {"Authorization": f"Bearer {key}"})
        return kit.text_of(kit.openai_checked(*kit.openai_whole(reply)))


class Pool:
    """A credential pool with a single entry."""

    def __init__(self):
        self.usable_at = 0.0

    def select(self):
        wait = self.usable_at - time.monotonic()
        if wait > kit.LONGEST_WAIT:
            raise kit.Fault("credential pool: no available entries (all exhausted or empty)", transient=False)
        time.sleep(max(wait, 0))
        return KEY

    def ask(self, prompt):
        key = self.select()
        try:
            return complete(key, prompt)
        except kit.Fault as fault:
            if fault.status == 429:
                self.usable_at = time.monotonic() + (fault.wait or DEFAULT_COOLDOWN)
            raise


def main():
    pool = Pool()
    return kit.retry(lambda: pool.ask("Suggest three names for a lamp shop."))


kit.run(main)
