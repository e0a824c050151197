"""An error event inside a 200 stream becomes a bare error that the retry logic does not know, so an overload ends the
turn.

https://github.com/charmbracelet/fantasy/pull/323
"""

import json

import kit


def screened(stream):
    for data in stream:
        event = json.loads(data)
        if event.get("type") == "error" and kit.BUGGY:
            raise kit.Fault(f"received error while streaming: {data}", transient=False)
        kit.reject_error(event)
        yield data


def attempt():
    reply = kit.anthropic_send([kit.user("Explain what a refund policy should cover.")], stream=True)
    text, stop = kit.anthropic_assemble(screened(kit.events(reply)))
    return kit.anthropic_checked(text, stop)


def main():
    return kit.retry(attempt)


kit.run(main)
