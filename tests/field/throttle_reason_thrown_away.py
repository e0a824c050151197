"""The body of a 429 is discarded, so the error cannot tell a spent quota from a passing rate limit.

https://github.com/arcships/aimux/issues/72
"""

from kit import BUGGY, Fault, chat_once, retry, run, text_of, user


def attempt():
    try:
        return text_of(chat_once([user("Suggest a name for a kettle shop.")]))
    except Fault as fault:
        if BUGGY and fault.status == 429:
            raise Fault("rate limited", status=429, wait=fault.wait) from None
        raise


def main():
    return retry(attempt)


run(main)
