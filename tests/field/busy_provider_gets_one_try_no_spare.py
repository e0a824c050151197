"""A 5xx from the provider is neither retried nor sent to another model, so the whole run fails at once.

https://github.com/oneprolabs/sourcelens/issues/265
"""

import sys

import kit


def chat(messages, **options):
    if kit.BUGGY:
        return kit.retry(lambda: kit.chat_once(messages, **options), lambda f: f.transient and f.status < 500)
    try:
        return kit.chat(messages, **options)
    except kit.Fault as fault:
        if fault.status < 500 or not fault.transient:
            raise
        print(f"changing to the spare model: {fault}", file=sys.stderr)
        kit.pause(fault, 0)
    return kit.chat(messages, model="gpt-spare", **options)


def main():
    return kit.converse("Look up order 7 and find similar goods.", [kit.GET_ORDER, kit.SEARCH], chat=chat, stream=True)


kit.run(main)
