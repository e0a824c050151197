"""An empty reply from the model is asked for again without any limit.

https://github.com/lsdefine/GenericAgent/issues/201
"""

import itertools
import sys
import time

import kit


def is_empty(fault):
    return str(fault) == "the answer is empty"


def chat(messages, **options):
    for attempt in itertools.count():
        try:
            return kit.retry(lambda: kit.chat_once(messages, **options), lambda f: f.transient and not is_empty(f))
        except kit.Fault as fault:
            if not is_empty(fault) or (not kit.BUGGY and attempt == 3):
                raise
            print("[Warn] LLM returned an empty response. Retrying...", file=sys.stderr)
            time.sleep(kit.BACKOFF)


def main():
    return kit.converse("Which kettles do we sell?", [kit.SEARCH], chat)


kit.run(main)
