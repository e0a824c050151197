"""A refused connection, error status, timeout or unreadable body is shown as an unknown error with no cause.

https://github.com/langwatch/tasks/issues/735
"""

import uuid

from kit import BUGGY, Fault, as_faults, openai_checked, openai_send, openai_whole, retry, run, text_of, user


class TransportError(Fault):
    """A failure of the HTTP adapter, as opposed to a reply that arrived and was rejected."""


def ping():
    try:
        with as_faults():
            message, finish = openai_whole(openai_send([user("Ping: say what you can help with.")]))
    except Fault as fault:
        raise TransportError(str(fault), transient=fault.transient, status=fault.status, wait=fault.wait) from fault
    return text_of(openai_checked(message, finish))


def main():
    try:
        return retry(ping)
    except TransportError as fault:
        if BUGGY:
            raise Fault(f"An unknown error occurred. Trace id: {uuid.uuid4().hex}") from None
        code = "agent_bad_status" if fault.status else "agent_gave_no_usable_reply"
        raise Fault(f"{code}: {fault}") from fault


run(main)
