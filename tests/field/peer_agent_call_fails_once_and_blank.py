"""The model call behind a message to another agent is never retried, and its timeout is reported with no reason.

https://github.com/dataelement/Clawith/pull/146
"""

import kit


def message_peer(arguments):
    prompt = f"You are the stock keeper. A colleague writes: {arguments['message']}"
    try:
        if kit.BUGGY:
            return kit.text_of(kit.chat_once([kit.user(prompt)]))
        return kit.ask(prompt)
    except kit.Fault as fault:
        reason = "" if kit.BUGGY and isinstance(fault.__cause__, TimeoutError) else fault
        raise kit.Fault(f"the message was not answered: {reason}") from fault


def main():
    peer = kit.Tool("message_peer", "Ask the stock keeper agent.", kit.schema(message="string"), message_peer)
    return kit.converse("Find out from the stock keeper whether we have teapots.", [peer])


kit.run(main)
