"""The Anthropic stream reader has no branch for error events, so the turn just ends with whatever text came first.

https://github.com/use-agent-os/agent-os/issues/2118
"""

import json

import kit

PROMPT = "Explain how a refund reaches a customer's card."


def dispatch():
    text = ""
    stop = None
    for data in kit.events(kit.anthropic_send([kit.user(PROMPT)], stream=True)):
        event = json.loads(data)
        if event["type"] == "content_block_delta":
            text += event["delta"].get("text", "")
        elif event["type"] == "message_delta":
            stop = event["delta"].get("stop_reason") or stop
        elif event["type"] == "message_stop":
            return kit.anthropic_checked(text, stop)
    return text


def main():
    return kit.retry(dispatch) if kit.BUGGY else kit.claude(PROMPT, stream=True)


kit.run(main)
