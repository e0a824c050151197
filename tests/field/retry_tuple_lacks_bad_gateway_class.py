"""The bad gateway error is missing from the tuple of retried exception classes, so one 502 ends the agent.

https://github.com/OpenHands/OpenHands/issues/12064
"""

import kit


class TemporaryError(kit.Fault):
    """A broken connection, a rate limit or an ordinary server error."""


class BadGatewayError(kit.Fault):
    """The proxy in front of the model could not reach it."""


RETRIED = (TemporaryError,) if kit.BUGGY else (TemporaryError, BadGatewayError)


def completion(messages, **options):
    try:
        return kit.chat_once(messages, **options)
    except kit.Fault as fault:
        if not fault.transient:
            raise
        kind = BadGatewayError if fault.status == 502 else TemporaryError
        raise kind(str(fault), status=fault.status, wait=fault.wait) from fault


def chat(messages, **options):
    return kit.retry(lambda: completion(messages, **options), again=lambda fault: isinstance(fault, RETRIED))


def main():
    return kit.converse("What state is order 7 in?", [kit.GET_ORDER], chat=chat)


kit.run(main)
