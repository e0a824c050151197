"""A reply with no visible text becomes an internal placeholder, which is sent to the user as the answer.

https://github.com/NousResearch/hermes-agent/issues/11539
"""

import kit

PLACEHOLDER = "(empty)"


def respond():
    reply = kit.openai_send([kit.user("What should I cook tonight?")])
    message, finish = kit.openai_whole(reply)
    if kit.BUGGY and not (message.get("content") or "").strip():
        message["content"] = PLACEHOLDER
    checked = kit.openai_checked(message, finish)
    return kit.text_of(checked)


def main():
    return kit.retry(respond)


kit.run(main)
