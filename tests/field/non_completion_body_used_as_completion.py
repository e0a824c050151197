"""A 200 body that is not a chat completion object is used as one and crashes, instead of counting as a server error.

https://github.com/UKGovernmentBEIS/inspect_ai/pull/3687
"""

import json

import kit


def attempt():
    body = kit.read_text(kit.openai_send([kit.user("What is the capital of Portugal?")]))
    try:
        completion = json.loads(body)
    except ValueError:
        completion = body
    if isinstance(completion, dict):
        kit.reject_error(completion)
        choice = completion["choices"][0]
        kit.text_of(kit.openai_checked(choice["message"], choice["finish_reason"]))
    elif not kit.BUGGY:
        raise kit.Fault(f"server error: the reply is not a chat completion: {body[:200]!r}")
    return completion


def main():
    return kit.retry(attempt)["choices"][0]["message"]["content"]


kit.run(main)
