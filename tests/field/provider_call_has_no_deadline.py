"""Model requests have no timeout, so a provider that goes quiet holds up the agent for ever.

https://github.com/moltlaunch/cashclaw/issues/77
"""

import json

import kit


def attempt():
    messages = [kit.user("Summarise this week's orders.")]
    if not kit.BUGGY:
        return kit.text_of(kit.chat_once(messages))
    with kit.openai_send(messages, timeout=None) as reply:
        payload = json.load(reply)
    kit.reject_error(payload)
    choice = payload["choices"][0]
    return kit.text_of(kit.openai_checked(choice["message"], choice["finish_reason"]))


def main():
    return kit.retry(attempt)


kit.run(main)
