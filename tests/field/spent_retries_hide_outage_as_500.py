"""Spent retries raise a wrapper that nothing catches, so a provider outage is reported as an opaque internal error.

https://github.com/plastic-labs/honcho/pull/1165
"""

import kit


class RetriesSpent(Exception):
    pass


def complete(messages, **options):
    try:
        return kit.chat(messages, **options)
    except kit.Fault as fault:
        if kit.BUGGY and fault.transient:
            raise RetriesSpent from None
        raise


def main():
    try:
        return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=complete)
    except kit.Fault as fault:
        if fault.transient:
            raise kit.Fault(f"503, the model provider is unavailable, so try again later: {fault}") from fault
        raise
    except RetriesSpent:
        raise kit.Fault("500, something unexpected happened") from None


kit.run(main)
