"""The model wrapper drops the finish reason, so a reply stopped by the token limit is returned as a normal response.

https://github.com/RailtownAI/railtracks/issues/1430
"""

import kit


def invoke(prompt):
    message, finish = kit.openai_whole(kit.openai_send([kit.user(prompt)], max_tokens=200))
    if kit.BUGGY:
        return message.get("content") or ""
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    response = kit.retry(lambda: invoke("Count from 1 to 20."))
    return f"Response: {response}"


kit.run(main)
