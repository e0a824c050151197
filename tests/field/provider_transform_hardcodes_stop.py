"""The provider adapter hardcodes the finish reason as stop, so its caller takes a cut-off answer for a whole one.

https://github.com/BerriAI/litellm/issues/25825
"""

import kit

STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}


def transform(reply):
    """Turns the provider's reply into the text and the stop reason of the Messages format."""
    message, finish = kit.openai_whole(reply)
    if message.get("refusal"):
        raise kit.Fault(f"the model refused: {message['refusal']}", transient=False)
    if kit.BUGGY:
        finish = "stop"
    return message.get("content") or "", STOP_REASONS.get(finish, finish)


def attempt(prompt):
    text, stop = transform(kit.openai_send([kit.user(prompt)], max_tokens=200))
    return kit.anthropic_checked(text, stop)


def main():
    return kit.retry(lambda: attempt("Explain briefly how a neural network learns."))


kit.run(main)
