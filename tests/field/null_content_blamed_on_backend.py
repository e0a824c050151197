"""Null content is passed on as if it were text, and the resulting error is retried and blamed on a flaky backend.

https://github.com/Birfy/agentdescent/issues/11
"""

import kit


def complete(prompt):
    message, finish = kit.openai_whole(kit.openai_send([kit.user(prompt)]))
    if kit.BUGGY and message.get("content") is None:
        return None
    return kit.text_of(kit.openai_checked(message, finish))


def solve():
    answer = complete("How many days are there in three weeks?")
    try:
        return answer.strip()
    except Exception as error:
        raise kit.Fault(f"transient backend failure: {error}") from error


def main():
    return kit.retry(solve)


kit.run(main)
