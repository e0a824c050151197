"""A reply without choices fails the run with only the name of the missing key as the error.

https://github.com/langgenius/dify/issues/9249
"""

import kit


def llm_node():
    reply = kit.openai_send([kit.user("Classify this ticket: my parcel is late.")])
    payload = kit.read_json(reply)
    if not kit.BUGGY:
        kit.reject_error(payload)
    try:
        choices = payload["choices"]
    except KeyError as error:
        if kit.BUGGY:
            raise kit.Fault(f"the run failed: {error}", transient=False) from None
        raise kit.Fault("the provider's reply has no choices") from error
    message = kit.openai_checked(choices[0]["message"], choices[0]["finish_reason"])
    return kit.text_of(message)


def main():
    return kit.retry(llm_node)


kit.run(main)
