"""The code context_length_exceeded starts compaction only in a stream error, not in an HTTP error reply.

https://github.com/anomalyco/opencode/pull/17748
"""

import re

from kit import BUGGY, Fault, chat_once, retry, run, text_of, user

WORDING = re.compile(r"maximum context length|exceeds the context window|prompt is too long|reduce the length of the m")


def history():
    messages = []
    for number in range(6):
        messages.append(user(f"Here is part {number} of the build log. " + "A step passed. " * 40))
        messages.append({"role": "assistant", "content": f"I have read part {number}."})
    return [*messages, user("What should I do next?")]


def compacted(messages):
    """The later half of the turns."""
    return messages[(len(messages) + 1) // 4 * 2 :]


def is_overflow(fault):
    if fault.status == 413 or WORDING.search(fault.body):
        return True
    if BUGGY and fault.status:
        return False
    return "context_length_exceeded" in fault.body


def answer(messages):
    def again(fault):
        return fault.transient and not is_overflow(fault)

    return retry(lambda: text_of(chat_once(messages, stream=True)), again)


def main():
    messages = history()
    while True:
        try:
            return answer(messages)
        except Fault as fault:
            if not is_overflow(fault) or len(messages) == 1:
                raise
            messages = compacted(messages)


run(main)
