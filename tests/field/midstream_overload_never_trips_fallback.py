"""An error event inside an Anthropic stream is skipped, so the turn is cut short and the fallback is never used.

https://github.com/use-agent-os/agent-os/pull/2137
"""

import json
import sys

import kit

PROMPT = "Summarise our delivery options for a customer."


def primary():
    stream = kit.events(kit.anthropic_send([kit.user(PROMPT)], stream=True))
    if kit.BUGGY:
        stream = (data for data in stream if json.loads(data)["type"] != "error")
    text, stop = kit.anthropic_assemble(stream)
    if kit.BUGGY and stop is None:
        return text
    return kit.anthropic_checked(text, stop)


def main():
    try:
        return kit.retry(primary)
    except kit.Fault as fault:
        if not fault.transient:
            raise
        print(f"Anthropic is failing, so the fallback provider takes over: {fault}", file=sys.stderr)
    return kit.ask(PROMPT, stream=True)


kit.run(main)
