"""On the streaming path an HTTP error is reported as its status and address alone, so the provider's description of
what is wrong is lost.

https://github.com/whoz-oss/coday/pull/1318
"""

import kit


def stream_answer(prompt):
    try:
        return kit.claude_once(prompt, stream=True)
    except kit.Fault as fault:
        if not fault.status:
            raise
        message = f"{fault.status} from POST /v1/messages"
        if not kit.BUGGY:
            message += f": {fault.body[:2000] or '<empty body>'}"
        raise kit.Fault(message, transient=fault.transient, status=fault.status, wait=fault.wait) from None


def main():
    return kit.retry(lambda: stream_answer("Draft a short release note for the new checkout page."))


kit.run(main)
