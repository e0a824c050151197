"""A woken subagent's turn is relayed only if it succeeds, so the waiting parent never learns why no reply came.

https://github.com/can1357/oh-my-pi/issues/11290
"""

import kit


def wake_turn(message, inbox):
    try:
        inbox.append(kit.ask(f"A peer woke you with this message: {message}"))
    except kit.Fault as fault:
        if not kit.BUGGY:
            inbox.append(fault)


def send_and_await(arguments):
    inbox = []
    wake_turn(arguments["message"], inbox)
    if not inbox:
        return "The researcher stopped without replying."
    if isinstance(inbox[0], kit.Fault):
        raise kit.Fault(f"the researcher's turn failed: {inbox[0]}")
    return inbox[0]


def main():
    peer = kit.Tool("ask_researcher", "Wake the researcher.", kit.schema(message="string"), send_and_await)
    return kit.converse("Ask the researcher which kettle sells best.", [peer])


kit.run(main)
