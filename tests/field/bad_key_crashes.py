"""Nothing catches the error for a rejected API key, so the run crashes and gives no advice.

https://github.com/agiresearch/AIOS/pull/427
"""

import kit


class AuthenticationError(Exception):
    """What the provider's library raises for a 401."""


def complete(prompt):
    try:
        return kit.ask(prompt)
    except kit.Fault as fault:
        if fault.status == 401:
            raise AuthenticationError(str(fault)) from None
        raise


def main():
    try:
        return complete("Plan a day in Lisbon.")
    except AuthenticationError as error:
        if kit.BUGGY:
            raise
        raise kit.Fault(f"the API key was rejected, so check that it is set and valid: {error}") from error


kit.run(main)
