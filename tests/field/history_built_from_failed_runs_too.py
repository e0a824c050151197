"""The history is built from all runs whatever their outcome, so a retry sends the failed run's question ahead of its
own copy.

https://github.com/oneprolabs/sourcelens/issues/207
"""

from dataclasses import dataclass

import kit

QUESTIONS = ["Where is the payment code?", "Which tests cover it?"]


@dataclass
class Run:
    question: str
    answer: str = ""
    outcome: str = "failed"


def history_of(runs):
    messages = []
    for run in runs:
        if run.outcome != "completed" and not kit.BUGGY:
            continue
        messages.append(kit.user(run.question))
        if run.answer:
            messages.append({"role": "assistant", "content": run.answer})
    return messages


def start_run(runs, question):
    messages = [*history_of(runs), kit.user(question)]
    run = Run(question)
    runs.append(run)
    run.answer = kit.text_of(kit.chat_once(messages))
    run.outcome = "completed"
    return run.answer


def main():
    runs = []
    answers = [kit.retry(lambda question=question: start_run(runs, question)) for question in QUESTIONS]
    return "\n".join(answers)


kit.run(main)
