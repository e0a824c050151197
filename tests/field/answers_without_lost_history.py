"""A failed fetch of the conversation's records is only logged, and the model answers as if there were none.

https://github.com/Agenta-AI/agenta/pull/5493
"""

import sys

import kit


def earlier_turns():
    try:
        records = kit.retry(lambda: kit.shop_once("/conversations/7/records", expect=("state", "price")))
        if len(records) > 8000:
            raise kit.Fault("the records are too large", transient=False)
    except kit.Fault as fault:
        if not kit.BUGGY:
            raise kit.Fault(f"the conversation could not be restored: {fault}") from fault
        print(f"records query: {fault}", file=sys.stderr)
        return []
    return [kit.user("Look up my order."), {"role": "assistant", "content": f"Your order: {records}"}]


def main():
    messages = [*earlier_turns(), kit.user("What did you say it cost?")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)))


kit.run(main)
