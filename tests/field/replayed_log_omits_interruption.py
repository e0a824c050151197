"""A turn that fails after some text logs the text but not the failure, so the replayed reply looks finished.

https://github.com/dam-agents/dam/issues/3557
"""

import json

from kit import BUGGY, Fault, events, openai_assemble, openai_checked, openai_send, retry, run, text_of, user


def recorded(stream, shown):
    for data in stream:
        yield data
        for choice in json.loads(data).get("choices") or []:
            shown.append((choice.get("delta") or {}).get("content") or "")


def take_turn(log, live_notices):
    shown = []

    def attempt():
        shown.clear()
        reply = openai_send([user("Summarise our returns policy.")], stream=True)
        return openai_assemble(recorded(events(reply), shown))

    def finished():
        message, finish = attempt()
        try:
            return text_of(openai_checked(message, finish))
        except Fault:
            if finish:  # The stream was whole: this is a rejected reply, not an interrupted one.
                shown.clear()
            raise

    try:
        log.append(("text", retry(finished)))
    except Fault as fault:
        partial = "".join(shown)
        if not partial.strip():
            log.append(("error", str(fault)))
            return
        log.append(("text", partial))
        live_notices.append("Response interrupted")
        if not BUGGY:
            log.append(("error", f"response interrupted: {fault}"))


def main():
    """Shows the session as a client sees it after a reload: from the log, without the old tab's notices."""
    log = []
    take_turn(log, live_notices=[])
    for kind, text in log:
        if kind == "error":
            raise Fault(text)
        print(text)


run(main)
