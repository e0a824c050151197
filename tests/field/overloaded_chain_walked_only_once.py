"""When each model in the fallback chain is overloaded once, the turn ends instead of trying the chain again.

https://github.com/openclaw/openclaw/pull/109354
"""

import kit

MAIN, FALLBACK = "gpt-test", "gpt-test-fallback"


def overloaded(fault):
    return fault.transient and (fault.status in (503, 529) or "overloaded" in fault.body.lower())


def walk_chain(messages):
    try:
        return kit.text_of(kit.chat_once(messages, model=MAIN))
    except kit.Fault as fault:
        if not overloaded(fault):
            raise
        kit.pause(fault, 0)
    return kit.text_of(kit.chat_once(messages, model=FALLBACK))


def again(fault):
    return fault.transient and not (kit.BUGGY and overloaded(fault))


def main():
    return kit.retry(lambda: walk_chain([kit.user("Suggest a gift for a keen cook.")]), again)


kit.run(main)
