"""When input plus max_tokens exceeds the context limit, neither is reduced, and the session cannot go on.

https://github.com/anomalyco/opencode/issues/798
"""

import re

from kit import BUGGY, Fault, anthropic_assemble, anthropic_checked, anthropic_send, events, retry, run, user

RESERVE = re.compile(r"exceed context limit: (\d+) \+ \d+ (?:>|\\u003e) (\d+)")


def history():
    messages = []
    for number in range(6):
        messages.append(user(f"Here is part {number} of the build log. " + "A step passed. " * 40))
        messages.append({"role": "assistant", "content": f"I have read part {number}."})
    return [*messages, user("What should I do next?")]


def compacted(messages):
    """The later half of the turns."""
    return messages[(len(messages) + 1) // 4 * 2 :]


def attempt(messages, limit):
    reply = anthropic_send(messages, stream=True, max_tokens=limit)
    return anthropic_checked(*anthropic_assemble(events(reply)))


def answer(messages, limit):
    return retry(lambda: attempt(messages, limit))


def main():
    messages, limit = history(), 64000
    while True:
        try:
            return answer(messages, limit)
        except Fault as fault:
            sizes = None if BUGGY else RESERVE.search(fault.body)
            room = int(sizes[2]) - int(sizes[1]) if sizes else 0
            if 1024 <= room < limit:
                limit = room
            elif len(messages) > 1 and (sizes or fault.status == 413 or "prompt is too long" in fault.body):
                messages = compacted(messages)
            else:
                raise


run(main)
