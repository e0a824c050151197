"""The client assumes that a 200 reply decodes as a completion, and panics when it does not.

https://github.com/etkecc/baibot/issues/9
"""

import json

import kit


def decode(text):
    try:
        payload = json.loads(text)
        if not kit.BUGGY:
            kit.reject_error(payload)
        return payload["choices"]
    except (ValueError, KeyError, TypeError) as error:
        if kit.BUGGY:
            raise RuntimeError(f"panic: unwrapped a failed decoding: {error!r}") from error
        raise


def attempt():
    choice = decode(kit.read_text(kit.openai_send([kit.user("Say hello to the room.")])))[0]
    return kit.text_of(kit.openai_checked(choice["message"], choice["finish_reason"]))


def main():
    return kit.retry(attempt)


kit.run(main)
