"""The concurrency permit is held through the whole retry loop, so one call's backoff starves unrelated operations.

https://github.com/vectorize-io/hindsight/issues/3130
"""

import threading
from concurrent.futures import ThreadPoolExecutor

import kit

PERMIT = threading.Semaphore(1)
OPERATIONS = {
    "retain": "Extract the facts from: Ann bought a red kettle.",
    "reflect": "What does Ann seem to like?",
}


def permitted_attempt(prompt):
    with PERMIT:
        return kit.text_of(kit.chat_once([kit.user(prompt)]))


def call(prompt):
    if kit.BUGGY:
        with PERMIT:
            return kit.ask(prompt)
    return kit.retry(lambda: permitted_attempt(prompt))


def main():
    with ThreadPoolExecutor(len(OPERATIONS)) as pool:
        answers = list(pool.map(call, OPERATIONS.values()))
    return "\n".join(f"{name}: {answer}" for name, answer in zip(OPERATIONS, answers, strict=False))


kit.run(main)
