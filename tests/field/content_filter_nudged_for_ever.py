"""An empty turn stopped by the content filter is taken for a stall, so the agent nudges the model without end.

https://github.com/getkimchi/kimchi/issues/971
"""

import kit

NUDGE = "You said nothing. Please carry on with the task."


def complete(messages):
    """The answer, or None if the model seems to have stalled."""
    reply = kit.openai_send(messages, stream=True)
    message, finish = kit.openai_assemble(kit.events(reply))
    if kit.BUGGY and finish == "content_filter" and not message["content"]:
        return None
    checked = kit.openai_checked(message, finish)
    return kit.text_of(checked)


def main():
    messages = [kit.user("Review the login module.")]
    while True:
        answer = kit.retry(lambda: complete(messages))
        if answer is not None:
            return answer
        messages.append(kit.user(NUDGE))


kit.run(main)
