"""The agent has no fallback chain, so a failing primary provider ends the request although another one is available.

https://github.com/sipeed/picoclaw/pull/92
"""

import sys

import kit


def main():
    prompt = "Write a short reminder to water the plants."
    try:
        return kit.ask(prompt)
    except kit.Fault as fault:
        if kit.BUGGY or not (fault.transient or fault.status in (401, 402, 403, 429)):
            raise
        print(f"the primary provider failed, trying the next: {fault}", file=sys.stderr)
    return kit.claude(prompt)


kit.run(main)
