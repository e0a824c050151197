"""A summariser reply with no text block gives an empty string, which passes the test of being shorter and replaces the
earlier summary.

https://github.com/skorokithakis/stavrobot/issues/28
"""

import kit

EARLIER_SUMMARY = "The customer is Dana, who is allergic to nickel and lives in Leeds."
MESSAGES = ["user: I ordered a kettle, order 7.", "assistant: Order 7 ships on Friday."]


def summarise_once(source):
    text, stop = kit.anthropic_whole(kit.anthropic_send([kit.user(f"Summarise this:\n{source}")]))
    if kit.BUGGY and not text:
        return text
    return kit.anthropic_checked(text, stop)


def main():
    source = "\n".join([EARLIER_SUMMARY, *MESSAGES])
    summary = kit.retry(lambda: summarise_once(source))
    memory = summary if len(summary) < len(source) else source
    return kit.claude(f"What you remember:\n{memory}\n\nWhen does my order ship?")


kit.run(main)
