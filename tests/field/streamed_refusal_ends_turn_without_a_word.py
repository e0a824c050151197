"""A refusal is handled like any other end of a turn, so an empty refused turn ends with no output and no notice.

https://github.com/griffinwork40/agent-afk/pull/290
"""

import kit


def attempt():
    reply = kit.anthropic_send([kit.user("Research how kettles switch themselves off.")], stream=True)
    text, stop = kit.anthropic_assemble(kit.events(reply))
    if stop != "refusal":
        return kit.anthropic_checked(text, stop)
    if kit.BUGGY:
        return text or None
    raise kit.Fault("the model declined to answer (stop reason: refusal)", transient=False)


def main():
    return kit.retry(attempt)


kit.run(main)
