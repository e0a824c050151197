"""A 400 from the model does not end the step loop, so the same payload is sent again until the steps run out.

https://github.com/whoz-oss/coday/pull/928
"""

import kit

STEPS = 10


def step(messages, **options):
    for _ in range(STEPS):
        try:
            return kit.chat(messages, **options)
        except kit.Fault as fault:
            rejected = 400 <= fault.status < 500 and not fault.transient
            if not (kit.BUGGY and rejected):
                raise
            last = fault
    raise kit.Fault(f"all {STEPS} steps are used up: {last}", transient=False)


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=step)


kit.run(main)
