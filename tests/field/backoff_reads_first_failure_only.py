"""The retry loop takes each wait from the first failure, so the Retry-After of later failures is ignored.

https://github.com/BerriAI/litellm/issues/20722
"""

import kit


def main():
    failures = []

    def pause(fault, attempt):
        failures.append(fault)
        basis = failures[0] if kit.BUGGY else fault
        kit.pause(basis, attempt)

    messages = [kit.user("Write a short poem about parcels.")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), pause=pause)


kit.run(main)
