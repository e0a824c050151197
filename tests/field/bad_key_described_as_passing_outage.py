"""A rejected API key is described as a temporary outage, and the user is told to try again in a moment.

https://github.com/mindsdb/anton/issues/178
"""

import kit


def explain(fault: kit.Fault) -> str:
    if fault.status != 401:
        return str(fault)
    if kit.BUGGY:
        return "Server returned 401 - the LLM endpoint may be temporarily unavailable. Try again in a moment."
    return f"Invalid API key: authentication failed, so check the key in your settings. {fault}"


def main() -> str:
    try:
        return kit.ask("Say hello.")
    except kit.Fault as fault:
        raise kit.Fault(explain(fault)) from fault


kit.run(main)
