"""Only paired think tags are stripped, so reasoning before a lone closing tag enters the answer and the history.

https://github.com/amd/gaia/issues/3945
"""

import re

import kit

QUESTIONS = ("What is in config.py?", "What should I do next?")


def without_reasoning(text: str) -> str:
    text = re.sub(r"<think>.*?</think>", "", text, flags=re.DOTALL)
    if not kit.BUGGY:
        text = text.rpartition("</think>")[2]
    return text.strip()


def turn(history: list[dict]) -> str:
    answer = without_reasoning(kit.text_of(kit.chat_once(history)))
    if not answer or answer.startswith("<think>"):
        raise kit.Fault("the reply has reasoning but no answer")
    return answer


def main() -> str:
    history: list[dict] = []
    answers = []
    for question in QUESTIONS:
        history.append(kit.user(question))
        answer = kit.retry(lambda: turn(history))
        history.append({"role": "assistant", "content": answer})
        answers.append(answer)
    return "\n".join(answers)


kit.run(main)
