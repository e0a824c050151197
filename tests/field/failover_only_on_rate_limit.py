"""Only a rate limit moves a call to the next provider, so an outage ends the run beside a healthy fallback.

https://github.com/elizaOS/eliza/pull/10979
"""

import kit

PROMPT = "Summarise our returns policy."


def main():
    try:
        return kit.ask(PROMPT)
    except kit.Fault as fault:
        outage = fault.transient or fault.status >= 500
        if fault.status != 429 and (kit.BUGGY or not outage):
            raise
        first = fault
    try:
        return kit.claude(PROMPT)
    except kit.Fault as fault:
        raise kit.Fault(f"both providers failed: {first}; {fault}") from fault


kit.run(main)
