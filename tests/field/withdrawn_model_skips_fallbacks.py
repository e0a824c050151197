"""When the provider no longer offers the chosen model, the run fails without trying the configured fallback models."""

import sys

from kit import BUGGY, GET_ORDER, SEARCH, Fault, chat, converse, run

MODELS = ["gpt-test", "gpt-test-fallback", "gpt-test-mini"]


def should_switch(fault):
    if fault.transient or fault.status == 429:
        return True
    withdrawn = fault.status == 404 or (fault.status in (400, 403) and "model" in fault.body.lower())
    return withdrawn and "context" not in fault.body.lower() and not BUGGY


def chat_with_fallbacks(messages, **options):
    while True:
        try:
            return chat(messages, model=MODELS[0], **options)
        except Fault as fault:
            if len(MODELS) == 1 or not should_switch(fault):
                raise
            failed = MODELS.pop(0)
            print(f"switching from {failed} to {MODELS[0]}: {fault}", file=sys.stderr)


def main():
    return converse("Look up order 7 and find a matching kettle.", [GET_ORDER, SEARCH], chat=chat_with_fallbacks)


run(main)
