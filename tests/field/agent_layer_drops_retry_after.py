"""The layer that retries never gets the Retry-After of a 429, so it comes back early on its own backoff.

https://github.com/earendil-works/pi/issues/9595
"""

from kit import BUGGY, Fault, chat_once, retry, run, text_of, user


def provider():
    try:
        return text_of(chat_once([user("Suggest a name for a kettle.")], stream=True))
    except Fault as fault:
        if BUGGY and fault.status == 429:
            raise Fault(str(fault), transient=fault.transient, status=429) from None
        raise


def main():
    return retry(provider)


run(main)
