"""A stop reason that is not in the table counts as a normal end, so a paused or cut-off answer passes as whole.

https://github.com/tetsuo-ai/agenc-core/issues/2111
"""

import kit

LISTED = ("end_turn", "stop_sequence", "max_tokens", "tool_use", "refusal")


def attempt():
    reply = kit.anthropic_send([kit.user("Explain the returns policy.")], stream=True)
    text, stop = kit.anthropic_assemble(kit.events(reply))
    if kit.BUGGY and stop is not None and stop not in LISTED:
        stop = "end_turn"
    return kit.anthropic_checked(text, stop)


def main():
    return kit.retry(attempt)


kit.run(main)
