"""The agent's four attempts each wrap the SDK's three, so one failing OpenAI call becomes twelve requests.

https://github.com/HKUDS/nanobot/issues/2760
"""

import kit


class Sdk:
    def __init__(self, max_retries=2):
        self.max_retries = max_retries

    def complete(self, prompt):
        reply = kit.retry(lambda: kit.openai_send([kit.user(prompt)]), attempts=self.max_retries + 1)
        return kit.openai_whole(reply)


def main():
    sdk = Sdk() if kit.BUGGY else Sdk(max_retries=0)
    return kit.retry(lambda: kit.text_of(kit.openai_checked(*sdk.complete("Explain the returns policy."))))


kit.run(main)
