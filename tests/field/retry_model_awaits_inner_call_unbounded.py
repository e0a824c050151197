"""The retrying model wrapper awaits the inner call with no timeout, so a provider that hangs leaves the session running
for ever.

https://github.com/agentscope-ai/QwenPaw/pull/4411
"""

import kit


class RetryingModel:
    def __init__(self, timeout):
        self.timeout = timeout

    def __call__(self, messages, **options):
        return kit.retry(lambda: kit.chat_once(messages, timeout=self.timeout, **options))


def main():
    model = RetryingModel(None if kit.BUGGY else kit.TIMEOUT)
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=model)


kit.run(main)
