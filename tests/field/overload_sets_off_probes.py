"""An overloaded model sets off a burst of diagnostic probes instead of a pause and a retry of the call that failed.

https://github.com/Lexus2016/hermes-agent-evolution/issues/349
"""

import kit

OVERLOADED = (503, 529)
PROBES = 5


def probe():
    try:
        kit.read_text(kit.openai_send([kit.user("ping")]))
    except kit.Fault:
        return False
    return True


def again(fault):
    return fault.transient and not (kit.BUGGY and fault.status in OVERLOADED)


def main():
    messages = [kit.user("Draft a note about a late delivery.")]
    try:
        return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), again)
    except kit.Fault as fault:
        if not (kit.BUGGY and fault.status in OVERLOADED):
            raise
        failed = sum(not probe() for _ in range(PROBES))
        raise kit.Fault(f"{fault}; {failed} of {PROBES} probes of the endpoint failed", transient=False) from fault


kit.run(main)
