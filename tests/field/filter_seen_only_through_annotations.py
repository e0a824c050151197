"""The connector surfaces filter annotations but not a content_filter finish reason, so a filtered reply passes as
whole.

https://github.com/microsoft/semantic-kernel/issues/5240
"""

import kit


def complete(prompt):
    payload = kit.read_json(kit.openai_send([kit.user(prompt)]))
    kit.reject_error(payload)
    choice = payload["choices"][0]
    annotations = choice.get("content_filter_results") or {}
    if any(category.get("filtered") for category in annotations.values()):
        raise kit.Fault("the content filter stopped the answer", transient=False)
    if kit.BUGGY and choice["finish_reason"] == "content_filter":
        return choice["message"].get("content") or ""
    return kit.text_of(kit.openai_checked(choice["message"], choice["finish_reason"]))


def main():
    return kit.retry(lambda: complete("Describe our returns policy."))


kit.run(main)
