"""A second early `length` stop is reported as a context overflow, though the context is nowhere near full.

https://github.com/earendil-works/pi/issues/8130
"""

import kit

MAX_TOKENS = 1024
NOTES = " ".join(f"Order {number} was one kettle, delivered on time." for number in range(1, 21))
QUESTION = "Draft a line for the weekly report."


def attempt(notes):
    """The answer, or None if it stopped for length before it reached the output limit."""
    payload = kit.read_json(kit.openai_send([kit.user(f"{notes}\n\n{QUESTION}")], max_tokens=MAX_TOKENS))
    kit.reject_error(payload)
    choice = payload["choices"][0]
    if choice["finish_reason"] == "length":
        used = (payload.get("usage") or {}).get("completion_tokens") or 0
        if used < MAX_TOKENS:
            return None
    return kit.text_of(kit.openai_checked(choice["message"], choice["finish_reason"]))


def main():
    answer = kit.retry(lambda: attempt(NOTES))
    if answer is None:
        compacted = NOTES[len(NOTES) // 2 :]
        answer = kit.retry(lambda: attempt(compacted))
    if answer is not None:
        return answer
    if kit.BUGGY:
        raise kit.Fault("the context overflowed even after compaction; use a model with a larger window")
    raise kit.Fault("the answer was cut off twice (finish reason: length)")


kit.run(main)
