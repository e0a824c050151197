"""The assistant does not retry a request that was answered with an error status, so a brief fault ends the chat turn.

https://github.com/kyma-project/busola/issues/3869
"""

import sys

import kit


def again(fault):
    if kit.BUGGY and fault.status:
        return False
    return fault.transient


def show_and_pause(fault, attempt):
    print(f"Trying again ({attempt + 1} of {kit.ATTEMPTS - 1}) after: {fault}", file=sys.stderr)
    kit.pause(fault, attempt)


def main():
    messages = [kit.user("Why might a pod stay pending?")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages, stream=True)), again, show_and_pause)


kit.run(main)
