"""A stream that ends with max_tokens is posted to the room as ordinary prose, with nothing to show that it was cut.

https://github.com/anima-research/agent-framework/issues/135
"""

import kit


def speech():
    reply = kit.anthropic_send([kit.user("Tell the room what you worked on today.")], stream=True)
    text, stop = kit.anthropic_assemble(kit.events(reply))
    if stop == "max_tokens" and text.strip():
        return text, True
    return kit.anthropic_checked(text, stop), False


def main():
    text, cut = kit.retry(speech)
    print(f"resident: {text}")
    if cut and not kit.BUGGY:
        raise kit.Fault("the message above is incomplete: it was cut off at the output limit", transient=False)


kit.run(main)
