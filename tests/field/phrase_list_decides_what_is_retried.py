"""Whether an API error is retried depends on a fixed list of phrases in its text, so hopeless errors are retried and
some passing ones are not.

https://github.com/MervinPraison/PraisonAI/issues/1830
"""

import kit

PHRASES = ("429", "rate limit", "too many requests", "timeout", "timed out", "connection", "503", "unavailable")


def again(fault):
    if kit.BUGGY and (fault.status or fault.body):
        return any(phrase in str(fault).lower() for phrase in PHRASES)
    return fault.transient


def chat(messages, **options):
    return kit.retry(lambda: kit.chat_once(messages, **options), again)


def main():
    return kit.converse("Find a kettle in the catalogue.", [kit.SEARCH], chat=chat)


kit.run(main)
