"""Compaction discards the history even if its summary failed or was cut off, and the turn goes on without it.

https://github.com/yc-software/qm/pull/1430
"""

import sys

import kit

HISTORY = [
    kit.user("Order 7 must go to the Basel office, and the refund may not exceed 40 EUR."),
    {"role": "assistant", "content": "Noted: Basel, and a refund of at most 40 EUR."},
    kit.user("The customer's reference is KT-4471."),
    {"role": "assistant", "content": "I will quote KT-4471."},
]


def summarise():
    transcript = "\n".join(f"{message['role']}: {message['content']}" for message in HISTORY)
    message, finish = kit.openai_whole(kit.openai_send([kit.user(f"Summarise this conversation.\n{transcript}")]))
    if kit.BUGGY and finish == "length":
        return message.get("content") or ""
    return kit.text_of(kit.openai_checked(message, finish))


def compacted():
    try:
        return [kit.user(f"A summary of the conversation so far: {kit.retry(summarise)}")]
    except kit.Fault as fault:
        print(f"warning: compaction failed: {fault}", file=sys.stderr)
        if fault.wait:
            kit.pause(fault, 0)
        if not fault.transient and fault.status in (401, 402, 403, 429):
            raise
        return [] if kit.BUGGY else HISTORY


def main():
    messages = [*compacted(), kit.user("Draft the confirmation for the customer.")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)))


kit.run(main)
