"""A length stop counts as truncation only if it has tool calls, so one with no output completes the job as a success.

https://github.com/wippyai/framework/pull/115
"""

import kit

GUIDANCE = "Your last reply hit the output limit. Try again, more briefly."


def truncated(message, finish):
    if finish != "length":
        return False
    if kit.BUGGY:
        return bool(message.get("tool_calls"))
    return True


def attempt(messages, **options):
    message, finish = kit.openai_whole(kit.openai_send(messages, **options))
    if truncated(message, finish):
        messages.append(kit.user(GUIDANCE))
        raise kit.Fault("the answer was cut off by the output limit")
    if finish == "length":
        return {"role": "assistant", "content": message.get("content") or ""}
    return kit.openai_checked(message, finish)


def chat(messages, **options):
    return kit.retry(lambda: attempt(messages, **options))


def main():
    result = kit.converse("Write a knowledge base entry on our lamps.", [kit.SEARCH], chat=chat)
    return f"Import completed.\n{result}"


kit.run(main)
