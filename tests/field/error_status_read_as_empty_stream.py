"""The streaming client does not surface HTTP errors: their bodies hold no events, so the run just ends in silence.

https://github.com/ag-ui-protocol/ag-ui/pull/389
"""

import kit


def run_once(prompt):
    try:
        reply = kit.openai_send([kit.user(prompt)], stream=True)
    except kit.Fault as fault:
        if not (kit.BUGGY and fault.status):
            raise
        # The body goes to the event parser like any other.
        stream = (line[5:].strip() for line in fault.body.splitlines() if line.startswith("data:"))
        return kit.openai_assemble(stream)[0]["content"]
    return kit.text_of(kit.openai_checked(*kit.openai_assemble(kit.events(reply))))


def main():
    return kit.retry(lambda: run_once("Explain our returns policy in two sentences.")) or None


kit.run(main)
