"""The client demands the object field of a completion, which it never uses, and so throws away a good answer.

https://github.com/64bit/async-openai/pull/403
"""

import kit


def attempt():
    payload = kit.read_json(kit.openai_send([kit.user("Give one tip for brewing tea.")]))
    kit.reject_error(payload)
    choice = payload["choices"][0]
    if kit.BUGGY and not isinstance(payload.get("object"), str):
        raise kit.Fault("could not deserialise the completion: it has no field named object", transient=False)
    return kit.text_of(kit.openai_checked(choice["message"], choice["finish_reason"]))


def main():
    return kit.retry(attempt)


kit.run(main)
