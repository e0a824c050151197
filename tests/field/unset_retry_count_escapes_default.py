"""The default retry count applies only to negative values, so the unset value of zero leaves one attempt and a rate
limit ends the agent.

https://github.com/chainreactors/cyber-harness/pull/57
"""

from dataclasses import dataclass

import kit

DEFAULT_RETRIES = 3


@dataclass
class Config:
    max_retries: int = 0

    def apply_defaults(self):
        unset = self.max_retries < 0 if kit.BUGGY else self.max_retries <= 0
        if unset:
            self.max_retries = DEFAULT_RETRIES


def main():
    config = Config()
    config.apply_defaults()

    def chat(messages, **options):
        return kit.retry(lambda: kit.chat_once(messages, **options), attempts=config.max_retries + 1)

    return kit.converse("Search the catalogue for padlocks.", [kit.SEARCH], chat=chat, stream=True)


kit.run(main)
