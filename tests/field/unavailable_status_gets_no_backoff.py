"""A 503, which some providers send when throttling, does not get the back-off and retry that a 429 gets.

https://github.com/braintrustdata/braintrust-proxy/pull/165
"""

import kit


def worth_waiting(fault):
    if kit.BUGGY and fault.status == 503:
        return False
    return fault.transient


def main():
    messages = [kit.user("Write a short greeting for a new customer.")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), worth_waiting)


kit.run(main)
