"""A 400 that gives no reason is sent three times unchanged, with no trimming and no advice to the user.

https://github.com/can1357/oh-my-pi/issues/1251
"""

import json
import sys

import kit


def unexplained(fault):
    if fault.status != 400:
        return False
    try:
        return not isinstance(json.loads(fault.body)["error"], dict)
    except (ValueError, LookupError, TypeError):
        return True


def again(fault):
    return fault.transient or (kit.BUGGY and unexplained(fault))


def pause(fault, attempt):
    print(f"warning: {fault}", file=sys.stderr)
    kit.pause(fault, attempt)


def main():
    messages = []
    for order in range(1, 21):
        messages += [kit.user(f"Note order {order}."), {"role": "assistant", "content": f"Order {order} is noted."}]
    messages.append(kit.user("Summarise these orders."))
    try:
        return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), again, pause, attempts=3)
    except kit.Fault as fault:
        if not kit.BUGGY and unexplained(fault):
            raise kit.Fault(f"{fault} (the conversation may be too long: shorten it or start a new one)") from fault
        raise


kit.run(main)
