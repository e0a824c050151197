"""The model client is built with no timeout, so a stalled call never returns and the retry loop around it never runs.

https://github.com/virattt/ai-hedge-fund/pull/684
"""

import json

import kit

MESSAGES = [kit.user("Is a firm with rising revenue and no debt bullish, bearish or neutral?")]
MAX_RETRIES = 3


def invoke_without_timeout() -> dict:
    with kit.openai_send(MESSAGES, timeout=None) as reply:
        payload = json.load(reply)
    kit.reject_error(payload)
    choice = payload["choices"][0]
    return kit.openai_checked(choice["message"], choice["finish_reason"])


def invoke() -> str:
    message = invoke_without_timeout() if kit.BUGGY else kit.chat_once(MESSAGES)
    return kit.text_of(message)


def main() -> str:
    return kit.retry(invoke, attempts=MAX_RETRIES)


kit.run(main)
