"""When one provider answers 400, the router reports a 502 at once and never tries the next provider in its chain.

https://github.com/tashfeenahmed/freellmapi/pull/80
"""

import sys

import kit

CHAIN = {"openai": kit.ask, "anthropic": kit.claude}


def another_may_serve(fault):
    if fault.status == 400:
        return not kit.BUGGY
    return fault.transient or fault.status in (404, 413, 429)


def main():
    for name, provider in CHAIN.items():
        try:
            return provider("Suggest a name for a tea shop.", max_tokens=8192)
        except kit.Fault as fault:
            last = fault
            if not another_may_serve(fault):
                raise kit.Fault(f"502 from the router, because {name} failed: {fault}", transient=False) from fault
            print(f"warning: {name} failed: {fault}", file=sys.stderr)
    raise kit.Fault(f"every provider failed: {last}", transient=False)


kit.run(main)
