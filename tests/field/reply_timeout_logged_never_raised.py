"""The framework only logs a timeout in generate_reply, so the application's handler never runs and the turn ends as if
it had been spoken.

https://github.com/livekit/agents/issues/6224
"""

import sys

import kit


def timed_out(fault):
    cause = fault.__cause__
    return isinstance(getattr(cause, "reason", cause), TimeoutError) or "stalled" in str(fault)


def worth_retrying(fault):
    if kit.BUGGY and timed_out(fault):
        return False
    return fault.transient


def generate_reply(instructions, speak):
    messages = [kit.user(instructions)]
    try:
        text = kit.retry(lambda: kit.text_of(kit.chat_once(messages, stream=True)), worth_retrying)
    except kit.Fault as fault:
        if kit.BUGGY and timed_out(fault):
            print("failed to generate a reply: timed out", file=sys.stderr)
            return
        raise
    speak(text)


def main():
    try:
        generate_reply("Greet the caller.", print)
    except kit.Fault:
        print("Sorry, I could not get a reply. Please try again.")
        raise


kit.run(main)
