"""Jobs that meet an overload are put back after a flat cooldown again and again, with no growing wait or breaker.

https://github.com/electricsheephq/evaos-code-review-bot-neondiff/issues/166
"""

import collections
import time

import kit

COOLDOWN = 0.5
CHANGES = ("rename the price field", "add an index on orders")


def overloaded(fault):
    return fault.transient and (fault.status in (503, 529) or "overloaded" in fault.body.lower())


def review(change):
    messages = [kit.user(f"Review this change in one sentence: {change}.")]
    return kit.retry(
        lambda: kit.text_of(kit.chat_once(messages)), lambda fault: fault.transient and not overloaded(fault)
    )


def main():
    queue = collections.deque(CHANGES)
    reviews = []
    streak = 0
    while queue:
        change = queue.popleft()
        try:
            reviews.append(f"{change}: {review(change)}")
            streak = 0
        except kit.Fault as fault:
            if not overloaded(fault):
                raise
            queue.append(change)
            streak += 1
            if kit.BUGGY:
                time.sleep(max(COOLDOWN, fault.wait))
            elif streak == kit.ATTEMPTS:
                raise kit.Fault(f"the provider is overloaded, with {len(queue)} reviews left: {fault}") from fault
            else:
                kit.pause(fault, streak - 1)
    return "\n".join(reviews)


kit.run(main)
