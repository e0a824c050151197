"""An HTTP 400 is retried ten times on the same model and ends in a vague error, with the fallback never asked.

https://github.com/NousResearch/hermes-agent/issues/72745
"""

import time

import kit

MAIN, FALLBACK = "gpt-test", "gpt-test-fallback"


def ask_main(prompt):
    for _ in range(10):
        try:
            return kit.ask(prompt, model=MAIN)
        except kit.Fault as fault:
            if not (kit.BUGGY and fault.status == 400):
                raise
            time.sleep(kit.BACKOFF)
    raise kit.Fault("the provider kept failing", transient=False)


def main():
    prompt = "Explain our returns policy in two sentences."
    try:
        return ask_main(prompt)
    except kit.Fault as fault:
        if kit.SPENT_QUOTA.search(fault.body) or not (fault.transient or fault.status in (400, 404)):
            raise
        kit.pause(fault, 0)
    return kit.ask(prompt, model=FALLBACK)


kit.run(main)
