"""A gateway's 502 page is shown to the user as it came, with no word on whether trying again could help.

https://github.com/nearai/ironclaw/issues/1994
"""

import kit


def main():
    try:
        return kit.ask("Summarise our returns policy.")
    except kit.Fault as fault:
        if kit.BUGGY or fault.status != 502:
            raise
        advice = "the model provider is temporarily unavailable (HTTP 502 Bad Gateway). Try again in a few minutes."
        raise kit.Fault(advice) from fault


kit.run(main)
