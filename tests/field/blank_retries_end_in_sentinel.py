"""An empty reply is retried with the very same request, and then the raw marker `(empty)` goes to the user.

https://github.com/NousResearch/hermes-agent/pull/6900
"""

from kit import BUGGY, Fault, openai_checked, openai_send, openai_whole, retry, run, text_of, user

NUDGE = "[System: your previous response was empty. Please answer the request.]"


class BlankError(Fault):
    pass


def is_blank(message, finish):
    said = (message.get("content") or "").strip() or message.get("tool_calls") or message.get("refusal")
    return finish == "stop" and not said


def attempt(messages):
    message, finish = openai_whole(openai_send(messages))
    if is_blank(message, finish):
        if not BUGGY:
            messages.append(user(NUDGE))
        raise BlankError("the model returned an empty response: try again or start a new session")
    return text_of(openai_checked(message, finish))


def main():
    messages = [user("What did the group decide about the kettles?")]
    try:
        return retry(lambda: attempt(messages))
    except BlankError:
        if BUGGY:
            return "(empty)"
        raise


run(main)
