"""The Anthropic provider leaves the SDK's own retries on beneath its retry loop, which triples the requests.

https://github.com/HKUDS/nanobot/pull/2759
"""

import kit


class Provider:
    sdk_retries = 2 if kit.BUGGY else 0

    def sdk_create(self, prompt):
        return kit.retry(lambda: kit.anthropic_send([kit.user(prompt)]), attempts=1 + self.sdk_retries)

    def answer(self, prompt):
        return kit.retry(lambda: kit.anthropic_checked(*kit.anthropic_whole(self.sdk_create(prompt))))


def main():
    return Provider().answer("Explain the returns policy.")


kit.run(main)
