"""A reply with reasoning but no content is accepted as a turn, which then breaks the history and the scoring code.

https://github.com/PrimeIntellect-ai/verifiers/pull/1537
"""

import kit


def once(messages):
    message, finish = kit.openai_whole(kit.openai_send(messages))
    reasoned = message.get("reasoning_content") or message.get("reasoning")
    said = message.get("content") or message.get("tool_calls") or message.get("refusal")
    if kit.BUGGY and reasoned and not said and finish in ("stop", "length"):
        return {"role": "assistant", "content": message.get("content")}
    return {"role": "assistant", "content": kit.text_of(kit.openai_checked(message, finish))}


def main():
    trajectory = []
    for prompt in ("How long does a 2 kW kettle take to boil a litre?", "Check that, and give your final answer."):
        trajectory.append(kit.user(prompt))
        trajectory.append(kit.retry(lambda: once(trajectory)))
    return trajectory[-1]["content"].strip()


kit.run(main)
