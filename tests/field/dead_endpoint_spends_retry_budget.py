"""A 401 or 404 is retried like an outage, and the session ends with only a note that the retries ran out.

https://github.com/Lexus2016/hermes-agent-evolution/issues/366
"""

import kit


def attempt():
    return kit.text_of(kit.chat_once([kit.user("Write a short greeting for a new customer.")]))


def worth_retrying(fault):
    return fault.transient or (kit.BUGGY and fault.status in (401, 404))


def main():
    try:
        return kit.retry(attempt, worth_retrying)
    except kit.Fault as fault:
        if kit.BUGGY and fault.status in (401, 404):
            raise kit.Fault("no retries are left", transient=False) from None
        raise


kit.run(main)
