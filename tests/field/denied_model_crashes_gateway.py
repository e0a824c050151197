"""A 401, 403 or 404 from the model API goes unhandled and crashes the gateway, with other chats still waiting."""

from kit import BUGGY, Fault, ask, run

INBOX = {"ann": "Which kettle lasts longest?", "bob": "How do I descale a kettle?", "cy": "Is glass better than steel?"}


class ModelApiError(Exception):
    pass


def dispatch(text):
    try:
        return ask(text, stream=True)
    except Fault as fault:
        if fault.status in (401, 403, 404):
            raise ModelApiError(str(fault)) from fault
        raise


def main():
    handled = (Fault,) if BUGGY else (Fault, ModelApiError)
    failed = 0
    for sender, text in INBOX.items():
        try:
            print(f"to {sender}: {dispatch(text)}")
        except handled as error:
            failed += 1
            print(f"to {sender}: [System error: the model API failed] {error}")
    if failed:
        raise Fault(f"{failed} of {len(INBOX)} chats got no answer", transient=False)


run(main)
