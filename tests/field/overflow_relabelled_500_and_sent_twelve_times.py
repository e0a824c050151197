"""A context-length rejection is relabelled as a transient 500, so the same request is sent twelve times.

https://github.com/benchflow-ai/benchflow/issues/830
"""

import re
import time

import kit

OVERFLOW = re.compile(r"context.(length|window)", re.IGNORECASE)


class Relabelled(kit.Fault):
    """What the routing layer raises for an upstream error that it does not know."""


def route(prompt):
    try:
        return kit.ask(prompt)
    except kit.Fault as fault:
        if kit.BUGGY and fault.status == 400 and OVERFLOW.search(fault.body):
            raise Relabelled("HTTP 500: transient provider error", status=500) from None
        raise


def main():
    return kit.retry(
        lambda: route("Solve the benchmark task: name three prime numbers."),
        again=lambda fault: isinstance(fault, Relabelled),
        pause=lambda fault, attempt: time.sleep(kit.BACKOFF),
        attempts=12,
    )


kit.run(main)
