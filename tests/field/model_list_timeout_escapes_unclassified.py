"""A timeout while fetching the model list escapes as a traceback, though other failures of that fetch are handled.

https://github.com/Soju06/codex-lb/pull/541
"""

import os
import sys

import kit

DEFAULT = "gpt-test"


def timeout_in(fault):
    cause = getattr(fault.__cause__, "reason", fault.__cause__)
    return cause if isinstance(cause, TimeoutError) else None


def fetch_models():
    reply = kit.send(os.environ["OPENAI_BASE_URL"] + "/models", headers={"Authorization": "Bearer test"})
    return [each["id"] for each in kit.read_json(reply)["data"]]


def known_models():
    try:
        return kit.retry(fetch_models, lambda fault: fault.transient and not (kit.BUGGY and timeout_in(fault)))
    except kit.Fault as fault:
        if kit.BUGGY and (timeout := timeout_in(fault)):
            raise timeout from None
        print(f"warning: the model list was not refreshed: {fault}", file=sys.stderr)
        return [DEFAULT]


def main():
    models = known_models()
    model = DEFAULT if DEFAULT in models or not models else models[0]
    return kit.ask("Suggest a name for a stationery shop.", model=model)


kit.run(main)
