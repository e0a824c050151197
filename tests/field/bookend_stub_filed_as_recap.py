"""When the recap call fails, the flag that marks the fallback stub is discarded, so the stub is stored and passed on as
a real summary.

https://github.com/tinyhumansai/openhuman/issues/6156
"""

import kit

TURNS = ["Hello, I need help.", "Order 7 came broken.", "Please refund it to my card.", "Thanks, goodbye."]


def summarise(turns):
    """The summary, and the fault if it is only a stub."""
    prompt = "Recap this conversation:\n" + "\n".join(turns)
    attempts = 1 if kit.BUGGY else kit.ATTEMPTS
    try:
        return kit.retry(lambda: kit.text_of(kit.chat_once([kit.user(prompt)])), attempts=attempts), None
    except kit.Fault as fault:
        return f"{turns[0]} ... {turns[-1]} ({len(turns)} turns)", fault


def main():
    summary, fault = summarise(TURNS)
    if fault and not kit.BUGGY:
        raise kit.Fault(f"no recap is available, so the segment stays open: {fault}")
    goals = kit.ask(f"List the customer's goals, given this recap: {summary}")
    return f"Recap: {summary}\nGoals: {goals}"


kit.run(main)
