"""A 404 for a model that does not exist is reported as a general internal error that names neither the model nor the
cause.

https://github.com/opendatahub-io/odh-dashboard/pull/4873
"""

import kit


def main():
    try:
        return kit.ask("What does a shipping label show?")
    except kit.Fault as fault:
        if fault.status != 404:
            raise
        if kit.BUGGY:
            raise kit.Fault("500: something went wrong on our side") from fault
        raise kit.Fault(f"the model gpt-test was not found, so choose another ({fault})") from fault


kit.run(main)
